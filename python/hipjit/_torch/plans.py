"""Which backward kernels give the gradients that autograd wants."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hipjit._core import MAX_TENSORS, Kernel, KernelError, NotCachedError
from hipjit._rewrite import derived, is_narrow_float, widened, with_levels
from hipjit._signature import Identity, Traits, kernel_of, signature_of, traits_of, with_gradients
from hipjit._torch.shapes import DTYPES, Shape, job_of, padded, same_shape, type_names


class Unread(NamedTuple):
    """What is kept of an input whose values no gradient needs."""

    shape: Shape
    dtype: torch.dtype


class Step(NamedTuple):
    """One launch of a backward kernel."""

    kernel: Kernel
    positions: tuple[int, ...]  # of the inputs whose gradients it gives
    types: tuple[str, ...]  # of its operands
    dtypes: list[torch.dtype]  # the same, but uint8 for bytes that stand for a narrow type
    scalar_names: list[str]
    reads: int  # a bit for each input of the forward kernel
    copies: dict[int, int]  # of the positions, those whose gradient is an earlier one's


class Plan(NamedTuple):
    identity: Identity  # the forward kernel, as changed for the sums that are wanted
    steps: list[Step]
    levels: dict[int, str]  # given to inputs that were broadcast, so that the kernel sums for them


def batches(positions: tuple[int, ...], other_tensors: int) -> list[tuple[int, ...]]:
    """With no room even for one, the library is left to say so."""
    room = max(MAX_TENSORS - other_tensors, 1)
    return [positions[i : i + room] for i in range(0, len(positions), room)]


@lru_cache(4096)
def steps_for(
    identity: Identity, types: tuple[str, ...], wanted: tuple[int, ...], saved: tuple[str, ...] = ()
) -> list[Step]:
    """`saved` are the types of the values that value_and_saved gave, if they are to be used."""
    forward = signature_of(identity, types)
    seeds = tuple(str(y.dtype) for y in forward.outputs if y.is_float)
    if "f4e2m1" in (*seeds, *(types[i] for i in wanted)):
        raise KernelError(
            "autograd gives a gradient its tensor's type, and f4e2m1 cannot hold one; "
            "call kernel.backward, whose gradients are bf16"
        )
    steps, seeds = [], seeds + saved
    for batch in batches(wanted, len(seeds) + len(types)):
        chosen = None if batch == with_gradients(forward.inputs) else batch
        backward = derived(identity, "backward_from_saved" if saved else "backward", chosen)
        _, inputs, _, scalars = signature_of(backward, seeds + types)
        declared, names = tuple(str(x.dtype) for x in inputs), [s.name for s in scalars]
        traits = traits_of(backward, seeds + types)
        reads = traits.reads >> len(seeds)
        copies = {batch[i]: batch[first] for i, first in enumerate(traits.first_equal) if first < i}
        pairs = zip(seeds + types, declared, strict=True)
        dtypes = [DTYPES[given if given == "u8" else name] for given, name in pairs]
        steps.append(Step(kernel_of(backward), batch, declared, dtypes, names, reads, copies))
    return steps


def shortcut(
    identity: Identity, types: tuple[str, ...], step: Step, saved: tuple[str, ...]
) -> Step:
    """The step without its copies, and from these saved values."""
    wanted = tuple(i for i in step.positions if i not in step.copies)
    return steps_for(identity, types, wanted, saved)[0]


def _positions(needed: Sequence[bool]) -> tuple[int, ...]:
    return tuple(i for i, need in enumerate(needed) if need)


def _level_for(shape: Shape, whole: Shape, traits: Traits) -> str | None:
    """A reduction counts the values that its operand has, so a level must not drop any of those."""
    ones = (1,) * len(whole)
    if same_shape(padded(shape, len(whole)), ones):
        return None if traits.has_levels else "per tensor"
    is_one_row = same_shape(padded(shape, len(whole)), (*ones[1:], whole[-1]))
    return "per column" if is_one_row and traits.summed_outputs == 0 else None


@lru_cache(4096)
def _plan(
    identity: Identity,
    forms: tuple[tuple[Shape, torch.dtype], ...],
    needed: tuple[bool, ...],
    may_add_levels: bool,
) -> Plan:
    shapes, types = [shape for shape, _ in forms], type_names([Unread(*x) for x in forms])
    wanted = _positions(needed)
    signature = signature_of(identity, types)
    job = job_of(signature, shapes)
    wholes = {i: job.shape_of(signature.inputs[i]) for i in wanted if signature.inputs[i].has_rows}
    summed = [
        i
        for i, whole in wholes.items()
        if not same_shape(padded(shapes[i], len(whole))[: len(whole)], whole)
    ]
    levels = {}
    if may_add_levels:
        traits = traits_of(identity, types)
        unmarked = [i for i in summed if not signature.inputs[i].level]
        levels = {i: level for i in unmarked if (level := _level_for(shapes[i], wholes[i], traits))}
        marked = with_levels(identity, types, levels) if levels else None
        identity, levels = (marked, levels) if marked else (identity, {})
    # A gradient has its input's type, and the terms of a sum must not be rounded to a narrow one.
    if narrow := [i for i in summed if i not in levels and is_narrow_float(types[i])]:
        identity = widened(identity, types, narrow)
    return Plan(identity, steps_for(identity, types, wanted), levels)


def plan_for(identity: Identity, inputs: Sequence[Any], needed: tuple[bool, ...], dy: Any) -> Plan:
    forms = tuple([(x.shape, x.dtype) for x in inputs])
    # Sums across rows would keep vmap from one launch, and DTensor from shards of columns.
    is_split = torch._C._are_functorch_transforms_active() or hasattr(dy, "placements")
    try:
        return _plan(identity, forms, needed, not is_split)
    except TypeError:  # A symbolic shape has no hash.
        return _plan.__wrapped__(identity, forms, needed, not is_split)


def prepare(identity: Identity, types: tuple[str, ...], tensors: Sequence[Tensor]) -> None:
    """Loads what autograd would launch for these inputs. One tensor may stand for them all."""
    planned = identity
    try:
        if len(tensors) == len(types):
            needed = tuple(x.requires_grad for x in tensors)
            planned, steps, _ = plan_for(identity, tensors, needed, None)
        else:
            steps = steps_for(identity, types, with_gradients(signature_of(identity, types).inputs))
    except KernelError:  # There is no such gradient, which need not stop the forward pass.
        return
    for step in steps:
        step.kernel._prepare(step.types, tensors[0])
    with suppress(NotCachedError):  # The plain kernels then serve.
        saved = kernel_of(identity)._prepare_saving(types, tensors[0]) if steps else ()
        if len(steps) != 1:
            return
        for values in ((), saved) if saved and planned == identity else ((),):
            step = shortcut(planned, types, steps[0], values)
            step.kernel._prepare(step.types, tensors[0])


@lru_cache(4096)
def unread_inputs(
    identity: Identity, types: tuple[str, ...], needed: tuple[bool, ...]
) -> tuple[int, ...]:
    try:
        steps = steps_for(identity, types, _positions(needed))
    except KernelError:  # It is raised again if a gradient is ever asked for.
        return ()
    return tuple(i for i in range(len(types)) if not any(step.reads >> i & 1 for step in steps))
