"""How a kernel's outputs follow from its inputs: their types, their shapes and their axes.

Shapes may be symbolic, which the library's own rule in src/plan/shapes.c cannot take. So this says
what shapes come of a sound call, and leaves it to the library to find fault with any other.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hipjit._arrays import HELD_AS_BYTES, TYPE_NAMES
from hipjit._core import ArgumentError
from hipjit._signature import Identity, Parameter, Signature, kernel_of, signature_of, traits_of

_NAMES = {getattr(torch, theirs): name for name, theirs in TYPE_NAMES.items()}
DTYPES: dict[Any, Any] = dict.fromkeys(HELD_AS_BYTES, torch.uint8)
DTYPES |= {name: dtype for dtype, name in _NAMES.items()}

Shape = Sequence[int]


def type_names(tensors: Sequence[Any]) -> tuple[str, ...]:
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


def padded(shape: Shape, rank: int) -> tuple[int, ...]:
    return (1,) * (rank - len(shape)) + tuple(shape)


class Job(NamedTuple):
    leading: Shape  # the axes that count rows
    columns: int  # of the shorter row
    has_last_axis: bool

    def shape_of(self, operand: Parameter) -> Shape:
        """Where it is not broadcast."""
        shape = tuple(self.leading) if operand.has_rows else ()
        if not operand.has_columns or (operand.has_rows and not self.has_last_axis):
            return shape
        length, group = self.columns * (1 + operand.is_long), operand.group
        return (*shape, length if group == 1 else (length + group - 1) // group)


def _leading_part(x: Parameter, shape: Shape, rank: int) -> Shape:
    return () if not x.has_rows else shape[:-1] if x.has_columns else shape[:rank]


def _leading_rank(inputs: list[tuple[Parameter, Shape]]) -> int:
    rank = max([len(shape) for x, shape in inputs if x.has_rows and x.has_columns], default=0)
    if rank > 1:
        return rank - 1
    per_row = [shape for x, shape in inputs if x.level == "per row"]
    return max([len(s) for s in per_row if not (rank and same_shape(s, (1,)))], default=0)


def job_of(signature: Signature, shapes: Sequence[Shape]) -> Job:
    inputs = list(zip(signature.inputs, shapes, strict=True))
    rank = _leading_rank(inputs)
    try:
        leading = torch.broadcast_shapes(*(_leading_part(x, shape, rank) for x, shape in inputs))
    except RuntimeError as error:
        raise ArgumentError(f"the inputs do not broadcast: {error}") from error

    def doubt(teller: tuple[Parameter, int]) -> tuple[bool, int]:
        x, length = teller
        return not x.level and x.group == 1 and _is_known(length == 1), x.group

    tellers = [(x, shape[-1]) for x, shape in inputs if x.has_columns and len(shape)]
    if not tellers:
        operands = signature.inputs + signature.outputs
        needs_axis = any(x.is_long or (x.has_columns and not x.has_rows) for x in operands)
        return Job(leading, 1, bool(rank) or needs_axis)
    x, length = min(tellers, key=doubt)
    return Job(leading, length * x.group // 2 if x.is_long else length * x.group, True)


def check_shapes(identity: Identity, types: tuple[str, ...], shapes: Sequence[Shape]) -> None:
    """Symbolic ones are checked at the launch."""
    if all(type(extent) is int for shape in shapes for extent in shape):
        kernel_of(identity)._check_shapes(types, tuple(map(tuple, shapes)))


def output_shapes(
    identity: Identity, types: tuple[str, ...], shapes: Sequence[Shape]
) -> list[Shape]:
    signature = signature_of(identity, types)
    if traits_of(identity, types).has_levels:
        check_shapes(identity, types, shapes)
        return list(map(job_of(signature, shapes).shape_of, signature.outputs))
    try:
        return [torch.broadcast_shapes(*shapes)] * len(signature.outputs)
    except RuntimeError as error:
        raise ArgumentError(f"the inputs do not broadcast: {error}") from error


def check_one_device(tensors: Sequence[Tensor]) -> None:
    if len({x.device for x in tensors}) > 1:
        raise ValueError("the arrays are on different devices")


def empty_outputs(
    identity: Identity, inputs: Sequence[Tensor], given: Sequence[Tensor | None] = ()
) -> list[Tensor]:
    """Every output, but for those that are given."""
    check_one_device(inputs)
    types = type_names(inputs)

    def empty(y: Parameter, shape: Shape) -> Tensor:
        if y.is_table:
            raise ArgumentError(f"'{y.name}' is a table, so it must be given in out=")
        for x, name in zip(inputs, types, strict=True):
            if name == y.dtype and same_shape(x.shape, shape):
                return torch.empty_like(x)
        return inputs[0].new_empty(shape, dtype=DTYPES[y.dtype])

    outputs = signature_of(identity, types).outputs
    shapes = output_shapes(identity, types, [x.shape for x in inputs])
    return [
        empty(y, shape) if out is None else out
        for y, shape, out in zip(outputs, shapes, given or [None] * len(outputs), strict=True)
    ]


def with_batch_first(
    identity: Identity, inputs: Sequence[Tensor], batch_axes: Sequence[int | None]
) -> tuple[list[Tensor], list[Shape]] | None:
    """The rule for vmap: inputs for one call with the batch as more rows, and a sample's outputs.

    It is None if the samples would then mix, or if one would have to be at two levels.
    """
    types = type_names(inputs)
    signature = signature_of(identity, types)
    batched = [x for x, axis in zip(signature.inputs, batch_axes, strict=True) if axis is not None]
    if traits_of(identity, types).summed_outputs != 0 or not all(
        x.has_rows for x in (*batched, *signature.outputs)
    ):
        return None
    pairs = list(zip(inputs, batch_axes, strict=True))
    tensors = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in pairs]
    samples = [x.shape[1:] for x in tensors]
    outputs = output_shapes(identity, types, samples)
    rank = _leading_rank(list(zip(signature.inputs, samples, strict=True)))
    last_axes = int(traits_of(identity, types).has_levels or len(outputs[0]) > 0)

    def aligned(about: Parameter, x: Tensor) -> Tensor:
        x = x if about.has_columns or x.dim() <= rank + 1 else x.squeeze(-1)
        missing = rank + 1 + about.has_columns * last_axes - x.dim()
        return x[(slice(None),) + (None,) * missing] if missing else x

    return [
        aligned(about, x) if about.has_rows else given
        for about, x, given in zip(signature.inputs, tensors, inputs, strict=True)
    ], outputs


class Split(NamedTuple):
    """For each tensor, the axis along which it is cut, or None if every piece has its shape."""

    outputs: list[int | None]
    inputs: list[int | None]


def splits(identity: Identity, types: tuple[str, ...], shapes: Sequence[Shape]) -> list[Split]:
    """The rule for DTensor: each way to cut a call into pieces that need nothing of each other."""
    signature, traits = signature_of(identity, types), traits_of(identity, types)
    job = job_of(signature, shapes)
    rank, inputs = len(job.leading), list(zip(signature.inputs, shapes, strict=True))
    ranks = [len(shape) for x, shape in inputs if x.has_rows and x.has_columns]
    # Beside a lone row, a piece of an input that is per row might be taken for that row's value.
    if traits.summed_outputs is None or (rank and max(ranks, default=0) == 1):
        return []
    whole = (*job.leading, job.columns)

    def own_axis(x: Parameter, shape: Shape, axis: int) -> int | None:
        own = axis - rank + len(_leading_part(x, shape, rank))
        is_there = x.has_rows and 0 <= own < len(shape)
        return own if is_there and _is_known(shape[own] == whole[axis]) else None

    every = [
        Split(
            [axis if y.has_rows else None for y in signature.outputs],
            [own_axis(x, shape, axis) for x, shape in inputs],
        )
        for axis in range(rank + (job.has_last_axis and not traits.has_row_structure))
    ]
    return [split for split in every if any(axis is not None for axis in split.inputs)]
