"""The work that is timed for a case with reductions, and the check of hipjit's results."""

from collections.abc import Callable
from typing import Any

import torch
import torch._functorch.config

import hipjit
from gpu.row_ops import CONSTANTS, RowOp, Tensor

Work = Callable[[], Any]

# A backward pass is timed again and again, so it must not consume what the forward pass saved.
torch._functorch.config.donated_buffer = False


def _as_list(results: Any) -> list[Tensor]:
    return list(results) if isinstance(results, tuple | list) else [results]


def _upstream(result: Tensor) -> Tensor:
    """The same for every library, and in any type."""
    generator = torch.Generator(result.device).manual_seed(result.numel())
    drawn = torch.randn(result.shape, generator=generator, device=result.device)
    return drawn.bfloat16().to(result.dtype)


def work_of(op: RowOp, function: Callable[..., Any], tensors: list[Tensor]) -> Work:
    """For `backward`, the forward pass is not timed, and may save what it likes."""
    if not op.gradients:
        return lambda: function(*tensors)
    inputs = [
        x.detach().requires_grad_(x.is_floating_point() and kind not in CONSTANTS)
        for x, kind in zip(tensors, op.inputs, strict=True)
    ]
    wanted = [x for x in inputs if x.requires_grad]
    results = _as_list(function(*inputs))
    upstream = [_upstream(y) for y in results]
    if op.gradients == "backward":
        return lambda: torch.autograd.grad(results, wanted, upstream, retain_graph=True)
    return lambda: ((y := function(*inputs)).detach(), *torch.autograd.grad(y, wanted, upstream))


def _forward(op: RowOp) -> Callable[..., Any]:
    kernel = hipjit.define(op.text)
    if op.fills_table:
        return lambda *x: kernel(*x[:-1], out=x[-1].flatten(0, -2), **op.scalars).view_as(x[-1])
    return lambda *x: kernel(*x, **op.scalars)


def own_work(op: RowOp, tensors: list[Tensor]) -> Work:
    if op.gradients != "value_and_grad":
        return work_of(op, _forward(op), tensors)
    kernel = hipjit.define(f"value_and_grad {op.text}")
    upstream = _upstream(_forward(op)(*tensors))
    return lambda: kernel(upstream, *tensors)


def _check(op: RowOp, tensors: list[Tensor], results: list[Tensor]) -> None:
    """Stops the benchmark unless each result is within its type's rounding of PyTorch's in f32."""
    wide = [x.float() if x.dtype == torch.bfloat16 else x for x in tensors]
    rounds_midway = "T(" in op.text
    for ours, theirs in zip(results, _as_list(work_of(op, op.torch, wide)()), strict=True):
        ours = (
            ours.view(theirs.dtype)
            if ours.dtype == torch.uint8 or not theirs.is_floating_point()
            else ours
        )
        if theirs.is_floating_point():
            bound = {1: 2**-4, 2: 2**-7}.get(ours.element_size(), 2**-7 if rounds_midway else 1e-3)
            error = (ours.float() - theirs.float()).norm() / theirs.float().norm()
        else:
            # A quantiser's ratio can fall on the other side of a tie.
            bound, error = op.ties * (ours.element_size() == 1), (ours != theirs).float().mean()
        assert ours.shape == theirs.shape and error <= bound, f"{op.text}: {error}"


def checked_bytes(op: RowOp, tensors: list[Tensor]) -> int:
    """Checks hipjit's results, and gives the bytes that must move."""
    results = _as_list(own_work(op, tensors)())
    if op.checked:
        _check(op, tensors, results)
    moved = results + [x for i, x in enumerate(tensors) if i not in op.unread]
    if op.gradients:
        moved += _as_list(_forward(op)(*tensors))  # as large as their gradients
    # Autograd may give two inputs one gradient.
    once: int = sum({x.data_ptr(): x.numel() * x.element_size() for x in moved}.values())
    return once + op.rereads * int(tensors[0].nbytes)
