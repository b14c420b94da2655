"""PyTorch tensors, and their gradients through the generated backward kernel."""

from typing import Any

import torch
import torch.utils.dlpack

from hipjit._arrays import TYPE_NAMES, Kind
from hipjit._core import Kernel


class KernelFunction(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, kernel: Kernel, scalars: dict[str, Any], *inputs: Any) -> Any:
        result = kernel(*inputs, **scalars)
        outputs = result if isinstance(result, tuple) else (result,)
        ctx.kernel, ctx.scalars = kernel, scalars
        ctx.differentiable = [output.is_floating_point() for output in outputs]
        ctx.save_for_backward(*inputs)
        ctx.mark_non_differentiable(*(y for y in outputs if not y.is_floating_point()))
        return result

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> tuple[Any, ...]:
        # The gradient of an f8 value is bf16.
        seeds = [
            dy.bfloat16() if dy.element_size() == 1 else dy
            for dy, differentiable in zip(incoming, ctx.differentiable, strict=True)
            if differentiable
        ]
        inputs = ctx.saved_tensors
        result = ctx.kernel.backward(*seeds, *inputs, **ctx.scalars)
        gradients = iter(result if isinstance(result, tuple) else (result,))
        full = [next(gradients) if x.is_floating_point() else None for x in inputs]
        # Each comes in the output's shape, so that of a broadcast input is summed.
        return (None, None) + tuple(
            dx.sum_to_size(x.shape) if dx is not None and needed else None
            for dx, x, needed in zip(full, inputs, ctx.needs_input_grad[2:], strict=True)
        )


def _differentiate(kernel: Kernel, inputs: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
    scalars = dict(keywords or {})
    if scalars.pop("out", None) is not None:
        raise ValueError("out= cannot be differentiated: drop it, or use torch.no_grad()")
    if not all(isinstance(x, torch.Tensor) for x in inputs):
        raise TypeError("to be differentiated, every input must be a torch.Tensor")
    return KernelFunction.apply(kernel, scalars, *inputs)


def _empty(like: Any, shape: tuple[int, ...], name: str) -> Any:
    return like.new_empty(shape, dtype=getattr(torch, TYPE_NAMES[name]))


KIND = Kind(
    exchange=getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
    export=torch.utils.dlpack.to_dlpack,
    is_negated=torch.Tensor.is_neg,
    empty_like=torch.empty_like,
    empty=_empty,
    # What Triton uses too. torch.cuda.current_stream() would double the cost of a call.
    stream=getattr(torch._C, "_cuda_getCurrentRawStream", None),
    written=torch.autograd.graph.increment_version,
    recording=torch.is_grad_enabled,
    differentiate=_differentiate,
)
