"""Whether anything in PyTorch wants to see this thread's calls."""

import operator
from functools import partial

import torch
from torch.autograd import forward_ad

# Every call asks these, so none of them runs any Python.
TRANSFORMS = (
    torch._C._are_functorch_transforms_active,
    torch._C._is_tracing,
    partial(operator.contains, vars(forward_ad).items(), ("_current_level", 0)),
)
WATCHERS = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    *TRANSFORMS,
)


def is_watched() -> bool:
    return any(ask() for ask in WATCHERS)
