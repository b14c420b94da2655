"""Both modes of autograd, through the generated backward kernels."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from hipjit._core import ArgumentError, NotCachedError
from hipjit._donation import MARK, owns_its_memory
from hipjit._rewrite import derived
from hipjit._signature import Identity
from hipjit._torch.modes import is_watched
from hipjit._torch.plans import (
    Plan,
    Step,
    Unread,
    batches,
    plan_for,
    shortcut,
    steps_for,
    unread_inputs,
)
from hipjit._torch.shapes import same_shape, type_names

Scalars = tuple[int | float, ...]


def _operands(given: Sequence[Any], dtypes: list[torch.dtype]) -> list[Tensor]:
    operands: list[Tensor] = []
    for x, dtype in zip(given, dtypes, strict=True):
        if type(x) is Unread:
            # One that is at hand has the usual strides, and so leaves the launch its best variant.
            alike = [y for y in operands if y.dtype == dtype and same_shape(y.shape, x.shape)]
            x = alike[0] if alike else given[0].new_empty((), dtype=dtype).expand(x.shape)
        operands.append(x if x.dtype == dtype else x.to(dtype))
    return operands


def _gradients(
    steps: list[Step], scalars: Scalars, operands: Sequence[Any], out: Any = None
) -> dict[int, Tensor]:
    gradients: dict[int, Tensor] = {}
    for kernel, positions, _, dtypes, names, _, _ in steps:
        operands = _operands(operands, dtypes)
        keywords = dict(zip(names, scalars, strict=True)) if names else {}
        result = kernel(*operands, **keywords, out=out) if out else kernel(*operands, **keywords)
        for i, dx in enumerate(result if len(positions) > 1 else (result,)):
            gradients[positions[i]] = dx
    return gradients


def _is_eager(seeds: Sequence[Tensor]) -> bool:
    if torch.compiler.is_compiling() or is_watched():
        return False
    return all(type(dy) is Tensor and torch._C._has_storage(dy) for dy in seeds)


def _take_donated(ctx: Any, inputs: list[Any], seeds: Sequence[Tensor]) -> list[int]:
    """The positions of the donated inputs that nothing else holds, once the graph has let go."""
    donated = [i for i, x in enumerate(inputs) if hasattr(x, MARK) and type(x) is Tensor]
    if not donated or not _is_eager(seeds):
        return []
    for i in donated:
        inputs[i] = inputs[i].data
    ctx.maybe_clear_saved_tensors()
    return [i for i in donated if owns_its_memory(inputs[i])]


def _with_shortcuts(
    ctx: Any, plan: Plan, seeds: list[Tensor], operands: list[Any], spare: list[int]
) -> dict[int, Tensor]:
    """From the saved values, over the spare inputs, and with equal gradients as one tensor. It is
    empty if that cannot be done."""
    identity, scalars, _, saved = ctx.call
    if len(plan.steps) > 1:
        return {}
    (step,) = plan.steps
    saved = saved if plan.identity == identity else ()
    copies = step.copies
    # A gradient may not fit its input, and a pack or a capture may have only the plain kernel.
    with suppress(ArgumentError, NotCachedError):
        if saved or copies:
            step = shortcut(plan.identity, type_names(operands), step, type_names(saved))
        out = [operands[i] if i in spare else None for i in step.positions] if spare else None
        found = _gradients([step], scalars, [*seeds, *saved, *operands], out)
        return found | {i: found[first] for i, first in copies.items()}
    return {}


def _input_gradients(ctx: Any, incoming: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Autograd then sums each to its input's shape and, after that, rounds it to its type."""
    identity, scalars, forms, saved = ctx.call
    inputs = list(ctx.saved_tensors)
    if forms:
        inputs = [Unread(*forms[i]) if x is None else x for i, x in enumerate(inputs)]
    seeds = [
        dy if dy.layout == torch.strided else dy.to_dense()
        for dy in incoming
        if dy is not None and dy.is_floating_point()
    ]
    _, steps, levels = plan = plan_for(identity, inputs, ctx.needs_input_grad[1:], seeds[0])
    # A gradient that will itself be differentiated must follow from the inputs alone.
    is_last = not torch.is_grad_enabled()
    spare = _take_donated(ctx, inputs, seeds) if is_last else []
    operands = list(inputs)
    for i, level in levels.items():
        x, shape = inputs[i], inputs[i].shape[-1:] if level == "per column" else ()
        operands[i] = x._replace(shape=shape) if isinstance(x, Unread) else x.reshape(shape)
    gradients: list[Tensor | None] = [None] * len(inputs)
    shares = steps[0].copies and _is_eager(seeds)
    found = (
        is_last
        and (saved or spare or shares)
        and _with_shortcuts(ctx, plan, seeds, operands, spare)
    )
    for i, dx in (found or _gradients(steps, scalars, seeds + operands)).items():
        shape = inputs[i].shape
        # An input that is per row or per tensor may have been given with a last axis.
        gradients[i] = (
            dx.reshape(shape) if i in levels else dx.unsqueeze(-1) if dx.dim() < len(shape) else dx
        )
    return gradients


def save(
    ctx: Any,
    identity: Identity,
    scalars: Scalars,
    inputs: Sequence[Any],
    unread: tuple[int, ...],
    per_row: tuple[Tensor, ...] = (),
) -> None:
    """What is per row is kept apart, as checkpointing needs the operator to save the same list."""
    forms = None
    if unread:
        forms, inputs = {}, list(inputs)
        for i in unread:
            forms[i], inputs[i] = (inputs[i].shape, inputs[i].dtype), None
    ctx.call = identity, scalars, forms, per_row
    ctx.save_for_backward(*inputs)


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
    for batch in batches(tuple(tangents), 2 * len(seeds) + len(inputs)) if seeds else ():
        backward = derived(identity, "backward", batch)
        steps = steps_for(backward, type_names([*seeds, *inputs]), of_seeds)
        terms = _gradients(
            steps, scalars, [*(tangents[i] for i in batch), *seeds, *inputs]
        ).values()
        totals = [a + b for a, b in zip(totals, terms, strict=True)] if totals else list(terms)
    return [totals.pop(0).to(y.dtype) if y.is_floating_point() else None for y in outputs]


# By the address of the library's kernel, which says the types too, and by what needs a gradient.
_UNREAD: dict[tuple[int, tuple[bool, ...]], tuple[int, ...]] = {}


class KernelFunction(torch.autograd.Function):  # type: ignore[misc]
    """Records a call on plain tensors, which has been launched already."""

    @staticmethod
    def forward(ctx: Any, done: tuple[Identity, int, Scalars, Any, Any], *inputs: Tensor) -> Any:
        identity, address, scalars, result, per_row = done
        key = address, ctx.needs_input_grad
        unread = _UNREAD.get(key)
        if unread is None:
            unread = _UNREAD[key] = unread_inputs(identity, type_names(inputs), key[1][1:])
        save(ctx, identity, scalars, inputs, unread, per_row)
        return result

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, *_input_gradients(ctx, incoming)


# Function.apply only adds what torch.func needs, and its transforms never come this way.
record = super(torch.autograd.Function, KernelFunction).apply
