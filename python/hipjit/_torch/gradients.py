"""Both modes of autograd, through the generated backward kernels."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hipjit._core import MAX_TENSORS, ArgumentError, Kernel, KernelError, NotCachedError
from hipjit._donation import MARK, owns_its_memory
from hipjit._rewrite import derived, is_narrow_float, widened, with_levels
from hipjit._signature import Identity, kernel_of, signature_of, traits_of, with_gradients
from hipjit._torch.modes import is_watched
from hipjit._torch.shapes import DTYPES, Shape, job_of, padded, same_shape, type_names

Scalars = tuple[int | float, ...]


class _Unread(NamedTuple):
    """What is kept of an input whose values no gradient needs."""

    shape: Shape
    dtype: torch.dtype


class _Step(NamedTuple):
    """One launch of a backward kernel."""

    kernel: Kernel
    positions: tuple[int, ...]  # of the inputs whose gradients it gives
    types: tuple[str, ...]  # of its operands
    dtypes: list[torch.dtype]  # the same, but uint8 for bytes that stand for a narrow type
    scalar_names: list[str]
    reads: int  # a bit for each input of the forward kernel


class _Plan(NamedTuple):
    identity: Identity  # the forward kernel, as changed for the sums that are wanted
    steps: list[_Step]
    levels: dict[int, str]  # given to inputs that were broadcast, so that the kernel sums for them


def _batches(positions: tuple[int, ...], other_tensors: int) -> list[tuple[int, ...]]:
    """With no room even for one, the library is left to say so."""
    room = max(MAX_TENSORS - other_tensors, 1)
    return [positions[i : i + room] for i in range(0, len(positions), room)]


@lru_cache(4096)
def _steps(
    identity: Identity, types: tuple[str, ...], wanted: tuple[int, ...], saved: tuple[str, ...] = ()
) -> list[_Step]:
    """`saved` are the types of the values that value_and_saved gave, if they are to be used."""
    forward = signature_of(identity, types)
    seeds = tuple(str(y.dtype) for y in forward.outputs if y.is_float)
    if "f4e2m1" in (*seeds, *(types[i] for i in wanted)):
        raise KernelError(
            "autograd gives a gradient its tensor's type, and f4e2m1 cannot hold one; "
            "call kernel.backward, whose gradients are bf16"
        )
    steps, seeds = [], seeds + saved
    for batch in _batches(wanted, len(seeds) + len(types)):
        chosen = None if batch == with_gradients(forward.inputs) else batch
        backward = derived(identity, "backward_from_saved" if saved else "backward", chosen)
        _, inputs, _, scalars = signature_of(backward, seeds + types)
        declared, names = tuple(str(x.dtype) for x in inputs), [s.name for s in scalars]
        reads = traits_of(backward, seeds + types).reads >> len(seeds)
        pairs = zip(seeds + types, declared, strict=True)
        dtypes = [DTYPES[given if given == "u8" else name] for given, name in pairs]
        steps.append(_Step(kernel_of(backward), batch, declared, dtypes, names, reads))
    return steps


def _positions(needed: Sequence[bool]) -> tuple[int, ...]:
    return tuple(i for i, need in enumerate(needed) if need)


def _level_for(shape: Shape, whole: Shape) -> str | None:
    ones = (1,) * len(whole)
    if same_shape(padded(shape, len(whole)), ones):
        return "per tensor"
    return "per column" if same_shape(padded(shape, len(whole)), (*ones[1:], whole[-1])) else None


@lru_cache(4096)
def _plan(
    identity: Identity,
    forms: tuple[tuple[Shape, torch.dtype], ...],
    needed: tuple[bool, ...],
    may_add_levels: bool,
) -> _Plan:
    shapes, types = [shape for shape, _ in forms], type_names([_Unread(*x) for x in forms])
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
    if may_add_levels and not traits_of(identity, types).has_levels:
        levels = {i: level for i in summed if (level := _level_for(shapes[i], wholes[i]))}
        marked = with_levels(identity, types, levels) if levels else None
        identity, levels = (marked, levels) if marked else (identity, {})
    # A gradient has its input's type, and the terms of a sum must not be rounded to a narrow one.
    if narrow := [i for i in summed if i not in levels and is_narrow_float(types[i])]:
        identity = widened(identity, types, narrow)
    return _Plan(identity, _steps(identity, types, wanted), levels)


def _plan_for(
    identity: Identity, inputs: Sequence[Any], needed: tuple[bool, ...], dy: Any
) -> _Plan:
    forms = tuple([(x.shape, x.dtype) for x in inputs])
    # Sums across rows would keep vmap from one launch, and DTensor from shards of columns.
    is_split = torch._C._are_functorch_transforms_active() or hasattr(dy, "placements")
    try:
        return _plan(identity, forms, needed, not is_split)
    except TypeError:  # A symbolic shape has no hash.
        return _plan.__wrapped__(identity, forms, needed, not is_split)


def _operands(given: Sequence[Any], dtypes: list[torch.dtype]) -> list[Tensor]:
    operands: list[Tensor] = []
    for x, dtype in zip(given, dtypes, strict=True):
        if type(x) is _Unread:
            # One that is at hand has the usual strides, and so leaves the launch its best variant.
            alike = [y for y in operands if y.dtype == dtype and same_shape(y.shape, x.shape)]
            x = alike[0] if alike else given[0].new_empty((), dtype=dtype).expand(x.shape)
        operands.append(x if x.dtype == dtype else x.to(dtype))
    return operands


def _gradients(
    steps: list[_Step], scalars: Scalars, operands: Sequence[Any], out: Any = None
) -> dict[int, Tensor]:
    gradients: dict[int, Tensor] = {}
    for kernel, positions, _, dtypes, names, _ in steps:
        operands = _operands(operands, dtypes)
        keywords = dict(zip(names, scalars, strict=True)) if names else {}
        result = kernel(*operands, **keywords, out=out) if out else kernel(*operands, **keywords)
        for i, dx in enumerate(result if len(positions) > 1 else (result,)):
            gradients[positions[i]] = dx
    return gradients


def _take_donated(ctx: Any, inputs: list[Any], seeds: Sequence[Tensor]) -> list[int]:
    """The positions of the donated inputs that nothing else holds, once the graph has let go."""
    donated = [i for i, x in enumerate(inputs) if hasattr(x, MARK) and type(x) is Tensor]
    if not donated or torch.compiler.is_compiling() or is_watched():
        return []
    if not all(type(dy) is Tensor and torch._C._has_storage(dy) for dy in seeds):
        return []
    for i in donated:
        inputs[i] = inputs[i].data
    ctx.maybe_clear_saved_tensors()
    return [i for i in donated if owns_its_memory(inputs[i])]


def _with_shortcuts(
    ctx: Any, plan: _Plan, seeds: list[Tensor], operands: list[Any], spare: list[int]
) -> dict[int, Tensor]:
    """From the saved values, and over the spare inputs. It is empty if that cannot be done."""
    identity, scalars, _, saved = ctx.call
    saved = saved if plan.identity == identity else ()
    if len(plan.steps) > 1:
        return {}
    steps, wanted = plan.steps, plan.steps[0].positions
    out = [operands[i] if i in spare else None for i in wanted] if spare else None
    # A gradient may not fit its input, and a pack or a capture may have only the plain kernel.
    with suppress(ArgumentError, NotCachedError):
        if saved:
            steps = _steps(identity, type_names(operands), wanted, type_names(saved))
        return _gradients(steps, scalars, [*seeds, *saved, *operands], out)
    return {}


def _input_gradients(ctx: Any, incoming: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Autograd then sums each to its input's shape and, after that, rounds it to its type."""
    identity, scalars, forms, saved = ctx.call
    inputs = list(ctx.saved_tensors)
    if forms:
        inputs = [_Unread(*forms[i]) if x is None else x for i, x in enumerate(inputs)]
    seeds = [
        dy if dy.layout == torch.strided else dy.to_dense()
        for dy in incoming
        if dy is not None and dy.is_floating_point()
    ]
    _, steps, levels = plan = _plan_for(identity, inputs, ctx.needs_input_grad[1:], seeds[0])
    # A gradient that will itself be differentiated must follow from the inputs alone.
    is_last = not torch.is_grad_enabled()
    spare = _take_donated(ctx, inputs, seeds) if is_last else []
    operands = list(inputs)
    for i, level in levels.items():
        x, shape = inputs[i], inputs[i].shape[-1:] if level == "per column" else ()
        operands[i] = x._replace(shape=shape) if isinstance(x, _Unread) else x.reshape(shape)
    gradients: list[Tensor | None] = [None] * len(inputs)
    found = is_last and (saved or spare) and _with_shortcuts(ctx, plan, seeds, operands, spare)
    for i, dx in (found or _gradients(steps, scalars, seeds + operands)).items():
        shape = inputs[i].shape
        # An input that is per row or per tensor may have been given with a last axis.
        gradients[i] = (
            dx.reshape(shape) if i in levels else dx.unsqueeze(-1) if dx.dim() < len(shape) else dx
        )
    return gradients


def prepare(identity: Identity, types: tuple[str, ...], tensors: Sequence[Tensor]) -> None:
    """Loads what autograd would launch for these inputs. One tensor may stand for them all."""
    try:
        if len(tensors) == len(types):
            needed = tuple(x.requires_grad for x in tensors)
            steps = _plan_for(identity, tensors, needed, None).steps
        else:
            steps = _steps(identity, types, with_gradients(signature_of(identity, types).inputs))
    except KernelError:  # There is no such gradient, which need not stop the forward pass.
        return
    for step in steps:
        step.kernel._prepare(step.types, tensors[0])
    with suppress(NotCachedError):  # The plain kernels then serve.
        if steps and (saved := kernel_of(identity)._prepare_saving(types, tensors[0])):
            (step,) = _steps(identity, types, steps[0].positions, saved)
            step.kernel._prepare(step.types, tensors[0])


@lru_cache(4096)
def unread_inputs(
    identity: Identity, types: tuple[str, ...], needed: tuple[bool, ...]
) -> tuple[int, ...]:
    try:
        steps = _steps(identity, types, _positions(needed))
    except KernelError:  # It is raised again if a gradient is ever asked for.
        return ()
    return tuple(i for i in range(len(types)) if not any(step.reads >> i & 1 for step in steps))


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
    for batch in _batches(tuple(tangents), 2 * len(seeds) + len(inputs)) if seeds else ():
        backward = derived(identity, "backward", batch)
        steps = _steps(backward, type_names([*seeds, *inputs]), of_seeds)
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
