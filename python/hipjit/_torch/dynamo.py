"""torch.compile imports this when it meets a kernel. Others are spared the import of Dynamo."""

import torch

from hipjit._torch.dispatch import call_operator

call_in_graph = torch.compiler.allow_in_graph(call_operator)
