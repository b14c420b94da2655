"""Times kernels with reductions on the CPU, beside eager PyTorch."""

import argparse
import math
import random

import torch

from common import median_seconds, table
from gpu.row_cases import HEADLINE, OPS, drawn
from gpu.row_ops import Shape, operands
from gpu.row_work import checked_bytes, own_work, work_of

# The cases are cut to this many elements, and timed in f32, in which PyTorch is quickest.
MOST_ELEMENTS = 2**23


def row(name: str, shape: Shape) -> list[str]:
    shape = (max(shape[0] // math.ceil(math.prod(shape) / MOST_ELEMENTS), 1), *shape[1:])
    op = OPS[name]
    tensors = operands(op, shape, "cpu", torch.float32)
    moved = checked_bytes(op, tensors)
    ours, eager = median_seconds(own_work(op, tensors), work_of(op, op.torch, tensors))
    cells = f"{ours * 1e6:.1f}", f"{eager * 1e6:.1f}", f"{moved / ours / 1e9:.1f}"
    return [f"{name}, {'x'.join(map(str, shape))}", *cells, f"{eager / ours:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the shapes")
    parser.add_argument("--draws", type=int, default=24, help="how many shapes to draw")
    options = parser.parse_args()
    print(f"PyTorch {torch.__version__}; seed {options.seed}\n")
    for cases in (HEADLINE, drawn(options.seed, options.draws)):
        header = ["Microseconds", "hipjit", "eager", "hipjit's GB/s", "lead"]
        print(table(header, [row(*case) for case in cases]), flush=True)


main()
