"""Both modes of autograd, through the generated backward kernels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hipjit._core import MAX_TENSORS, Kernel
from hipjit._rewrite import derived, is_narrow_float, widened
from hipjit._signature import Identity, float_positions, kernel_of, signature_of
from hipjit._torch.shapes import DTYPES, same_shape, type_names

Scalars = tuple[int | float, ...]


class _Step(NamedTuple):
    """One launch of a backward kernel."""

    kernel: Kernel
    positions: tuple[int, ...]  # of the inputs whose gradients it gives
    dtypes: list[torch.dtype]  # of its operands
    scalar_names: list[str]


def _batches(positions: tuple[int, ...], other_tensors: int) -> list[tuple[int, ...]]:
    """With no room even for one, the library is left to say so."""
    room = max(MAX_TENSORS - other_tensors, 1)
    return [positions[i : i + room] for i in range(0, len(positions), room)]


@lru_cache(4096)
def _steps(
    identity: Identity, types: tuple[str, ...], wanted: tuple[int, ...], summed: tuple[int, ...]
) -> list[_Step]:
    # A gradient has its input's type, and the terms of a sum must not be rounded to a narrow one.
    if narrow := [i for i in summed if is_narrow_float(types[i])]:
        identity = widened(identity, types, narrow)
    forward = signature_of(identity, types)
    seeds = tuple(y.dtype for y in forward.outputs if y.is_float)
    steps = []
    for batch in _batches(wanted, len(seeds) + len(types)):
        chosen = None if batch == float_positions(forward.inputs) else batch
        backward = derived(identity, "backward", chosen)
        _, inputs, _, scalars = signature_of(backward, seeds + types)
        dtypes = [DTYPES[x.dtype] for x in inputs]
        steps.append(_Step(kernel_of(backward), batch, dtypes, [s.name for s in scalars]))
    return steps


def _gradients(
    identity: Identity,
    scalars: Scalars,
    seeds: Sequence[Tensor],
    inputs: Sequence[Tensor],
    wanted: tuple[int, ...],
    summed: tuple[int, ...],
) -> list[Tensor | None]:
    gradients: list[Tensor | None] = [None] * len(inputs)
    operands = [dy if dy.layout == torch.strided else dy.to_dense() for dy in seeds]
    operands += inputs
    for kernel, positions, dtypes, names in _steps(identity, type_names(inputs), wanted, summed):
        operands = [x if x.dtype == t else x.to(t) for x, t in zip(operands, dtypes, strict=True)]
        result = kernel(*operands, **dict(zip(names, scalars, strict=True)))
        for i, dx in zip(positions, result if len(positions) > 1 else (result,), strict=True):
            gradients[i] = dx
    return gradients


def input_gradients(
    identity: Identity,
    scalars: Scalars,
    incoming: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    needed: Sequence[bool],
) -> list[Tensor | None]:
    """Autograd then sums each to its input's shape and, after that, rounds it to its type."""
    seeds = [dy for dy in incoming if dy is not None and dy.is_floating_point()]
    wanted = tuple([i for i, need in enumerate(needed) if need])
    summed = tuple(
        [
            i
            for i in wanted
            if inputs[i].itemsize < 4 and not same_shape(inputs[i].shape, seeds[0].shape)
        ]
    )
    return _gradients(identity, scalars, seeds, inputs, wanted, summed)


def output_tangents(
    identity: Identity,
    scalars: Scalars,
    inputs: Sequence[Tensor],
    tangents: dict[int, Tensor],
    outputs: Sequence[Tensor],
) -> list[Tensor | None]:
    """The backward kernel is linear in its seeds, so its gradient for them is the forward mode."""
    seeds = [torch.ones_like(y) for y in outputs if y.is_floating_point()]
    of_seeds = tuple(range(len(seeds)))
    totals: list[Any] = []
    for batch in _batches(tuple(tangents), 2 * len(seeds) + len(inputs)) if seeds else ():
        backward = derived(identity, "backward", batch)
        moved = [tangents[i] for i in batch]
        terms = _gradients(backward, scalars, moved, [*seeds, *inputs], of_seeds, ())[: len(seeds)]
        totals = [a + b for a, b in zip(totals, terms, strict=True)] if totals else terms
    return [totals.pop(0).to(y.dtype) if y.is_floating_point() else None for y in outputs]


class KernelFunction(torch.autograd.Function):  # type: ignore[misc]
    """Records a call on plain tensors."""

    @staticmethod
    def forward(ctx: Any, kernel: Kernel, scalars: Scalars, *inputs: Tensor) -> Any:
        ctx.call = kernel._identity, scalars
        ctx.save_for_backward(*inputs)
        return kernel._launch(scalars, inputs)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor | None, ...]:
        identity, scalars = ctx.call
        needed = ctx.needs_input_grad[2:]
        return None, None, *input_gradients(identity, scalars, incoming, ctx.saved_tensors, needed)


# Function.apply only adds what torch.func needs, and its transforms never come this way.
record = super(torch.autograd.Function, KernelFunction).apply
