"""What a case with reductions is made of: its op as each library spells it, and its operands."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

Tensor = Any
Shape = tuple[int, ...]
EPS, F8, E8M0 = 1e-5, torch.float8_e4m3fn, torch.float8_e8m0fnu
CONSTANTS = "cy"  # the kinds of float input that are given no gradient


@dataclass(frozen=True)
class RowOp:
    text: str
    inputs: str  # a letter for each: see `operands`
    torch: Callable[..., Any]
    gradients: str = ""  # "backward" or "value_and_grad"
    checked: bool = True  # false where the libraries draw different random numbers
    ties: float = 0  # the share of one-byte integers that may differ from PyTorch's
    scalars: dict[str, float] = field(default_factory=dict)
    liger: Callable[..., Any] | None = None  # takes Liger's functions first
    unread: tuple[int, ...] = ()  # inputs whose bytes need not move
    rereads: bool = False  # every output waits for a result of the whole first input
    fills_table: bool = False  # the last operand is where its result goes


def operands(op: RowOp, shape: Shape, device: str, dtype: Any) -> list[Tensor]:
    rows, n = shape[:-1], shape[-1]

    def normal(*sizes: int) -> Tensor:
        return torch.randn(sizes, device=device, dtype=dtype)

    def positive(*sizes: int) -> Tensor:
        return torch.rand(sizes, device=device) + 0.5

    def bits(*sizes: int) -> Tensor:
        return torch.randint(256, sizes, device=device, dtype=torch.uint8)

    def ggml(size: int) -> Tensor:
        return bits(*rows, 2 + size)[..., 2:]

    kinds: dict[str, Callable[[], Tensor]] = {
        "x": lambda: normal(*shape),
        "y": lambda: normal(*shape),
        "f": lambda: normal(*shape).float(),
        "v": lambda: positive(*shape),
        "q": lambda: normal(*shape).to(F8),
        "n": lambda: bits(*rows, n // 2),
        "w": lambda: normal(n),
        "m": lambda: normal(shape[0], 1, n),
        "t": lambda: torch.randint(n, rows, device=device),
        "r": lambda: positive(*rows),
        "s": lambda: positive(*rows, 1),
        "e": lambda: positive(),
        "z": lambda: torch.tensor(7, device=device).view(torch.uint64),
        "u": lambda: torch.randint(2**62, rows, device=device).view(torch.uint64),
        # RoPE's table and positions, and any order of the first axis.
        "c": lambda: normal(shape[0], n).float(),
        "p": lambda: torch.arange(shape[0], device=device)[:, None],
        "o": lambda: torch.randperm(shape[0], device=device).view(-1, *[1] * (len(rows) - 1)),
        # Scales, zeros and code books for groups.
        "g": lambda: positive(*rows, n // 128),
        "G": lambda: normal(*rows, n // 128),
        "Z": lambda: bits(*rows, n // 128) % 16,
        "L": lambda: positive(*rows, n // 64),
        "E": lambda: positive(*rows, n // 32).to(E8M0),
        "F": lambda: positive(*rows, n // 16).to(F8),
        "B": lambda: normal(16).float(),
        # The parts of ggml's blocks, and the outputs and weights of experts.
        "8": lambda: ggml(32).view(torch.int8),
        "4": lambda: ggml(16),
        "d": lambda: normal(*rows, 1 + n // 2).half()[..., 0],
        "X": lambda: normal(shape[0], n, shape[1]).transpose(1, 2),
        "W": lambda: positive(shape[0], 1, n),
    }
    return [kinds[kind]() for kind in op.inputs]
