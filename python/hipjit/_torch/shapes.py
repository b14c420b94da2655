"""How a kernel's outputs follow from its inputs: their types, their shapes and their axes.

Shapes may be symbolic. The C module has the same rule for real arrays, in add_new_outputs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hipjit._arrays import TYPE_NAMES
from hipjit._core import ArgumentError
from hipjit._signature import Signature

DTYPES = {name: getattr(torch, theirs) for name, theirs in TYPE_NAMES.items()}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def type_names(tensors: Sequence[Tensor]) -> tuple[str, ...]:
    try:
        return tuple([_NAMES[x.dtype] for x in tensors])
    except KeyError as error:
        raise TypeError(f"the element type {error} is not one of {', '.join(DTYPES)}") from None


def _is_known(condition: Any) -> bool:
    """False also if it depends on the data in a tensor that is being traced."""
    if isinstance(condition, bool):
        return condition
    from torch.fx.experimental.symbolic_shapes import guard_or_false

    return bool(guard_or_false(condition))


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    return len(a) == len(b) and all(_is_known(m == n) for m, n in zip(a, b, strict=True))


def output_shapes(signature: Signature, shapes: Sequence[Sequence[int]]) -> list[Sequence[int]]:
    try:
        return [torch.broadcast_shapes(*shapes)] * len(signature.outputs)
    except RuntimeError as error:
        raise ArgumentError(f"the inputs do not broadcast: {error}") from error


def check_one_device(tensors: Sequence[Tensor]) -> None:
    if len({x.device for x in tensors}) > 1:
        raise ValueError("the arrays are on different devices")


def empty_outputs(signature: Signature, inputs: Sequence[Tensor]) -> list[Tensor]:
    check_one_device(inputs)

    def empty(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        for x in inputs:
            if x.dtype == dtype and same_shape(x.shape, shape):
                return torch.empty_like(x)
        return inputs[0].new_empty(shape, dtype=dtype)

    shapes = output_shapes(signature, [x.shape for x in inputs])
    return [
        empty(shape, DTYPES[y.dtype]) for shape, y in zip(shapes, signature.outputs, strict=True)
    ]


def with_batch_first(
    signature: Signature, inputs: Sequence[Tensor], batch_axes: Sequence[int | None]
) -> list[Tensor]:
    """The rule for vmap: inputs for one call whose outputs have the batch as their first axis."""
    pairs = list(zip(inputs, batch_axes, strict=True))
    rank = max(x.dim() - (axis is not None) for x, axis in pairs)
    return [
        x if axis is None else x.movedim(axis, 0)[(slice(None),) + (None,) * (rank + 1 - x.dim())]
        for x, axis in pairs
    ]


class Split(NamedTuple):
    """For each tensor, the axis along which it is cut, or None if every piece needs all of it."""

    outputs: list[int | None]
    inputs: list[int | None]


def splits(signature: Signature, shapes: Sequence[Sequence[int]]) -> list[Split]:
    """The rule for DTensor: each way to cut a call into pieces that need nothing of each other."""
    whole = output_shapes(signature, shapes)[0]

    def own_axis(shape: Sequence[int], axis: int) -> int | None:
        own = axis - len(whole) + len(shape)
        return own if own >= 0 and _is_known(shape[own] == whole[axis]) else None

    return [
        Split([axis] * len(signature.outputs), [own_axis(shape, axis) for shape in shapes])
        for axis in range(len(whole))
    ]
