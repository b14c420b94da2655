"""Turns a call that the direct path cannot take into a call of the operator."""

import importlib
import json
import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._device import DeviceContext

from hipjit._core import ArgumentError, as_number
from hipjit._rewrite import with_more_inputs
from hipjit._signature import Identity, Parameter, kernel_of, signature_of
from hipjit._torch.op import OP
from hipjit._torch.shapes import DTYPES, check_one_device, type_names

_AUTOCAST_TYPES = {"f16", "bf16", "f32"}
# Scalars of these types have no value yet, or may have a gradient.
_VARIABLE = (Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


def _wrong_type(parameter: Parameter, given: str) -> ArgumentError:
    return ArgumentError(f"'{parameter.name}' must be {parameter.dtype}, not {given}")


def _as_declared(x: Tensor, given: str, parameter: Parameter) -> Tensor:
    if given == parameter.dtype:
        return x
    if {given, parameter.dtype} <= _AUTOCAST_TYPES and torch._C._is_any_autocast_enabled():
        return x.to(DTYPES[parameter.dtype])
    raise _wrong_type(parameter, given)


def _as_input(value: Any, parameter: Parameter, device: torch.device) -> Tensor:
    dtype = DTYPES[parameter.dtype]
    if not isinstance(value, Tensor):
        exact = torch.float64 if isinstance(value, torch.SymFloat) else torch.int64
        value = torch.scalar_tensor(value, dtype=exact, device=device)
    if value.numel() != 1:
        raise ArgumentError(f"the scalar '{parameter.name}' has {value.numel()} elements, not 1")
    if value.is_complex() or (value.is_floating_point() and not parameter.is_float):
        raise _wrong_type(parameter, str(value.dtype))
    # It is copied, as the backward kernel must see the value that it has now.
    return value.reshape(()).to(device, dtype, copy=True)


def _check_outputs(outputs: Sequence[Tensor], parameters: Sequence[Parameter]) -> None:
    if len(outputs) != len(parameters):
        raise ArgumentError(f"out has {len(outputs)} tensors for {len(parameters)} outputs")
    for given, parameter in zip(type_names(outputs), parameters, strict=True):
        if given != parameter.dtype:
            raise _wrong_type(parameter, given)


def _store(results: list[Tensor], outputs: Sequence[Tensor]) -> list[Tensor]:
    if torch.is_grad_enabled() and any(y.requires_grad for y in (*results, *outputs)):
        raise ValueError("out= cannot be differentiated: drop it, or use torch.no_grad()")
    return [out.copy_(y) for out, y in zip(outputs, results, strict=True)]


def call_operator(identity: Identity, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    out = keywords.get("out")
    outputs = () if out is None else out if isinstance(out, tuple | list) else (out,)
    for x in (*inputs, *outputs):
        if not isinstance(x, Tensor):
            raise TypeError(
                "to be differentiated or traced, every operand must be a torch.Tensor, "
                f"not {type(x).__name__}; scalars go by keyword"
            )
    if not inputs and not outputs:
        raise TypeError("the kernel needs its inputs or, if it has none, out=")
    if "torch.distributed.tensor" in sys.modules:
        importlib.import_module("hipjit._torch.dtensor")

    identity, types = tuple(identity), type_names(inputs)  # type: ignore[assignment]
    signature, device = signature_of(identity, types), (inputs or outputs)[0].device
    if out is not None:
        _check_outputs(outputs, signature.outputs)
        check_one_device([*inputs, *outputs])
    tensors = list(map(_as_declared, inputs, types, signature.inputs))
    scalars = kernel_of(identity)._bind(types, dict(keywords))
    variable = tuple(i for i, value in enumerate(scalars) if isinstance(value, _VARIABLE))
    numbers = [as_number(value) for i, value in enumerate(scalars) if i not in variable]
    if variable or not inputs:  # Tracers and the dispatcher find the device by a tensor.
        identity = with_more_inputs(identity, types, variable)
        added = [_as_input(scalars[i], signature.scalars[i], device) for i in variable]
        tensors += added or [torch.zeros((), dtype=torch.bool, device=device)]
        numbers += [0] * (len(signature_of(identity).scalars) - len(numbers))
    results = OP(*identity, json.dumps(numbers), tensors)
    results = _store(results, outputs) if outputs else results
    return results[0] if len(results) == 1 else tuple(results)


def function_modes_are_harmless() -> bool:
    """A default device is a mode too, but has no interest in a call on existing tensors."""
    modes = torch.overrides._get_current_function_mode_stack()
    return all(isinstance(mode, DeviceContext) for mode in modes)


def _only_sets_default_device(values: Sequence[Any]) -> bool:
    return (
        torch._C._is_torch_function_mode_enabled()
        and function_modes_are_harmless()
        and all(type(x) in (Tensor, torch.nn.Parameter) for x in values if isinstance(x, Tensor))
    )


def dispatch(identity: Identity, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    values = [*inputs]
    for value in keywords.values():
        values += value if isinstance(value, tuple | list) else [value]
    for x in values:
        if isinstance(x, torch.fx.Proxy):  # It has no type yet, so the whole call is recorded.
            return x.tracer.create_proxy(
                "call_function", dispatch, (identity, inputs, keywords), {}
            )
    if _only_sets_default_device(values):
        with torch._C.DisableTorchFunction():
            return kernel_of(identity)(*inputs, **keywords)
    return call_operator(identity, inputs, keywords)
