"""torch.ops.hipjit.call, the operator that stands for every kernel, and `store`, for out=.

The arguments say all that is done, so a saved or cached program means the same in any process.
The scalars are a JSON list: every format that stores programs can hold a string, and no number
loses a bit in it.
"""

import json
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from hipjit._signature import Identity, kernel_of
from hipjit._torch import gradients, plans, shapes

_library = torch.library.Library("hipjit", "DEF")
_library.define(
    "call(str text, bool bare, str? dtype, str scalars, Tensor[] inputs) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag,),
)
_library.define(
    "store(str text, bool bare, str? dtype, str scalars, Tensor[] inputs, Tensor(a!)[] out) -> ()",
    tags=(torch.Tag.pt2_compliant_tag,),
)
OP, STORE = torch.ops.hipjit.call.default, torch.ops.hipjit.store.default
_OLDER_VMAP_LEVELS = 64


@lru_cache(4096)
def _numbers(scalars: str) -> gradients.Scalars:
    return tuple(json.loads(scalars))


def _launch(
    text: str, bare: bool, dtype: str | None, scalars: str, inputs: list[Tensor]
) -> list[Tensor]:
    result = kernel_of((text, bare, dtype))._launch(_numbers(scalars), tuple(inputs))
    return list(result) if isinstance(result, tuple) else [result]


def _fake(
    text: str, bare: bool, dtype: str | None, scalars: str, inputs: list[Tensor]
) -> list[Tensor]:
    return shapes.empty_outputs((text, bare, dtype), inputs)


def _store(*arguments: Any) -> None:
    scalars, inputs, outputs = arguments[3:]
    kernel_of(arguments[:3])._launch(_numbers(scalars), tuple(inputs), tuple(outputs))


def _fake_store(*arguments: Any) -> None:
    inputs, outputs = arguments[4:]
    given = [x.shape for x in (*inputs, *outputs)]
    shapes.check_shapes(arguments[:3], shapes.type_names(inputs), given)


def _vmap(_: object, axes: Any, *arguments: Any) -> tuple[list[Tensor], list[int]]:
    *call, inputs = arguments
    pairs = list(zip(inputs, axes[-1], strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    if together := shapes.with_batch_first(arguments[:3], inputs, axes[-1]):
        results = zip(OP(*call, together[0]), together[1], strict=True)
        outputs = [y if y.dim() == len(shape) + 1 else y.squeeze(-1) for y, shape in results]
    elif size == 0:
        raise ValueError("this kernel is launched once for each sample, and the batch is empty")
    else:
        samples = [
            OP(*call, [x if axis is None else x.select(axis, i) for x, axis in pairs])
            for i in range(size)
        ]
        outputs = list(map(torch.stack, zip(*samples, strict=True)))
    return outputs, [0] * len(outputs)


def _older_vmap(*arguments: Any) -> list[Tensor]:
    """For is_grads_batched and vectorize=True, whose tensors cannot be asked for their levels."""
    *call, inputs = arguments
    for level in range(_OLDER_VMAP_LEVELS):
        # A tensor that lacks the level comes back with a batch of the size given.
        opened = [torch._remove_batch_dim(x, level, 0, 0) for x in inputs]
        axes = [0 if len(x) else None for x in opened]
        if 0 in axes:
            tensors = [x if len(x) else given for x, given in zip(opened, inputs, strict=True)]
            return [
                torch._add_batch_dim(y, 0, level) for y in _vmap(None, [axes], *call, tensors)[0]
            ]
    raise ValueError("the batch of gradients is empty")


class Call(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """Records one level of autograd, as a built-in op does, and leaves the rest to the dispatcher.

    torch.library.register_autograd would serve neither torch.func nor the forward mode.
    """

    @staticmethod
    def forward(ctx: Any, call: tuple[Identity, str, Any, bool, bool], *inputs: Tensor) -> Any:
        identity, scalars, keys, backward_mode, forward_mode = call
        # PyTorch has turned both modes off, but the outer levels of torch.func need them.
        with (
            torch.set_grad_enabled(backward_mode),
            forward_ad._set_fwd_grad_enabled(forward_mode),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            outputs = OP.redispatch(keys, *identity, scalars, list(inputs))
        needed = ctx.needs_input_grad[1:]
        unread = plans.unread_inputs(identity, shapes.type_names(inputs), needed)
        gradients.save(ctx, identity, _numbers(scalars), inputs, unread)
        ctx.save_for_forward(*inputs, *outputs)
        return tuple(outputs)

    backward = staticmethod(gradients.KernelFunction.backward)

    @staticmethod
    def jvp(ctx: Any, _call: None, *given: Tensor | None) -> Any:
        identity, scalars, *_ = ctx.call
        saved = ctx.saved_tensors
        with forward_ad._set_fwd_grad_enabled(True):
            duals = [forward_ad.unpack_dual(x, level=0) for x in saved[: len(given)]]
            inputs = [x.primal for x in duals]
            tangents = {i: x.tangent for i, x in enumerate(duals) if x.tangent is not None}
            outputs = saved[len(given) :]
            return tuple(gradients.output_tangents(identity, scalars, inputs, tangents, outputs))


def _autograd(
    keys: Any, text: str, bare: bool, dtype: str | None, scalars: str, inputs: list[Tensor]
) -> list[Tensor]:
    below = keys & torch._C._after_autograd_keyset
    state = below, torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    # Only apply() can tell if there is a tangent: compiled code does not announce its dual levels.
    with enable_single_level_autograd_function():
        return list(Call.apply(((text, bare, dtype), scalars, *state), *inputs))


_library.impl("call", _launch, "CPU")
_library.impl("call", _launch, "CUDA")
_library.impl("call", _older_vmap, "Batched")
_library.impl("call", _autograd, "Autograd", with_keyset=True)
_library.impl("store", _store, "CPU")
_library.impl("store", _store, "CUDA")
torch.library.register_fake(STORE, _fake_store, lib=_library)
torch.library.register_fake(OP, _fake, lib=_library)
torch.library.register_vmap(OP, _vmap, lib=_library)
