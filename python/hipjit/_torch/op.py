"""torch.ops.hipjit.call, the one operator that stands for every kernel.

Its arguments say all that it does, so a saved or cached program means the same in any process.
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

from hipjit._signature import Identity, kernel_of, signature_of
from hipjit._torch import gradients, shapes

_library = torch.library.Library("hipjit", "DEF")
_library.define(
    "call(str text, bool bare, str? dtype, str scalars, Tensor[] inputs) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag,),
)
OP = torch.ops.hipjit.call.default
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
    signature = signature_of((text, bare, dtype), shapes.type_names(inputs))
    return shapes.empty_outputs(signature, inputs)


def _vmap(_: object, axes: Any, *arguments: Any) -> tuple[list[Tensor], list[int]]:
    *call, inputs = arguments
    signature = signature_of(arguments[:3], shapes.type_names(inputs))
    outputs = OP(*call, shapes.with_batch_first(signature, inputs, axes[-1]))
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
    def forward(ctx: Any, state: Any, call: tuple[Identity, str], *inputs: Tensor) -> Any:
        identity, scalars = call
        keys, backward_mode, forward_mode = state
        # PyTorch has turned both modes off, but the outer levels of torch.func need them.
        with (
            torch.set_grad_enabled(backward_mode),
            forward_ad._set_fwd_grad_enabled(forward_mode),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            outputs = OP.redispatch(keys, *identity, scalars, list(inputs))
        ctx.call = identity, _numbers(scalars)
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs, *outputs)
        return tuple(outputs)

    backward = staticmethod(gradients.KernelFunction.backward)

    @staticmethod
    def jvp(ctx: Any, _state: None, _call: None, *given: Tensor | None) -> Any:
        identity, scalars = ctx.call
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
        return list(Call.apply(state, ((text, bare, dtype), scalars), *inputs))


_library.impl("call", _launch, "CPU")
_library.impl("call", _launch, "CUDA")
_library.impl("call", _older_vmap, "Batched")
_library.impl("call", _autograd, "Autograd", with_keyset=True)
torch.library.register_fake(OP, _fake, lib=_library)
torch.library.register_vmap(OP, _vmap, lib=_library)
