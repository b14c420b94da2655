"""Turns a call that the direct path cannot take into a call of the operator."""

import importlib
import json
import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._device import DeviceContext

from hipjit._arrays import HELD_AS_BYTES
from hipjit._core import ArgumentError, KernelError, as_number
from hipjit._rewrite import with_more_inputs
from hipjit._signature import Identity, Parameter, kernel_of, signature_of, traits_of
from hipjit._torch.modes import TRANSFORMS, is_watched
from hipjit._torch.op import OP, STORE
from hipjit._torch.shapes import DTYPES, check_one_device, empty_outputs, type_names

_AUTOCAST_TYPES = {"f16", "bf16", "f32"}
# Scalars of these types have no value yet, or may have a gradient.
_VARIABLE = (Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


def is_plain(array_type: Any) -> bool:
    return array_type is Tensor or (
        issubclass(array_type, Tensor)
        and array_type.__torch_function__ is torch.nn.Parameter.__torch_function__
        and array_type.__torch_dispatch__ is Tensor.__torch_dispatch__
    )


def _is_as_declared(given: str, parameter: Parameter) -> bool:
    return given == parameter.dtype or (given == "u8" and parameter.dtype in HELD_AS_BYTES)


def _wrong_type(parameter: Parameter, given: str) -> ArgumentError:
    return ArgumentError(f"'{parameter.name}' must be {parameter.dtype}, not {given}")


def _as_declared(x: Tensor, given: str, parameter: Parameter) -> Tensor:
    if _is_as_declared(given, parameter):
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
    return value.reshape(()).to(device, dtype, copy=torch.is_grad_enabled())


def _check_outputs(outputs: Sequence[Tensor | None], parameters: Sequence[Parameter]) -> None:
    if len(outputs) != len(parameters):
        raise ArgumentError(f"out has {len(outputs)} tensors for {len(parameters)} outputs")
    for y, parameter in zip(outputs, parameters, strict=True):
        if y is not None and not _is_as_declared(given := type_names([y])[0], parameter):
            raise _wrong_type(parameter, given)


def _stores_in_place(has_levels: bool, tensors: Sequence[Tensor]) -> bool:
    """A copy of the result serves every transform, but with levels `out` may shape the job."""
    if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        raise ValueError("out= cannot be differentiated: drop it, or use torch.no_grad()")
    if not has_levels:
        return not is_watched() and all(is_plain(type(x)) and not x.is_neg() for x in tensors)
    if any(ask() for ask in TRANSFORMS) or any(hasattr(x, "placements") for x in tensors):
        raise ValueError(
            "a kernel with levels takes no out= under torch.func, torch.jit.trace or the forward "
            "mode, or with a DTensor"
        )
    return True


def _can_be_read(value: Any) -> bool:
    return (
        is_plain(type(value))
        and not (value.requires_grad and torch.is_grad_enabled())
        and not is_watched()
    )


def call_operator(identity: Identity, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    out = keywords.get("out")
    outputs = () if out is None else out if isinstance(out, tuple | list) else (out,)
    operands = [*inputs, *(y for y in outputs if y is not None)]
    for x in operands:
        if not isinstance(x, Tensor):
            raise TypeError(
                "to be differentiated or traced, every operand must be a torch.Tensor, "
                f"not {type(x).__name__}; scalars go by keyword"
            )
    if not inputs and (not outputs or len(operands) < len(outputs)):
        raise TypeError("the kernel needs its inputs or, if it has none, out=")
    if "torch.distributed.tensor" in sys.modules:
        importlib.import_module("hipjit._torch.dtensor")

    identity, types = tuple(identity), type_names(inputs)  # type: ignore[assignment]
    signature, device = signature_of(identity, types), operands[0].device
    if out is not None:
        _check_outputs(outputs, signature.outputs)
        check_one_device(operands)
    tensors = list(map(_as_declared, inputs, types, signature.inputs))
    scalars = kernel_of(identity)._bind(types, dict(keywords))
    variable = tuple(i for i, value in enumerate(scalars) if isinstance(value, _VARIABLE))
    numbers = [as_number(value) for i, value in enumerate(scalars) if i not in variable]
    try:
        added = [_as_input(scalars[i], signature.scalars[i], device) for i in variable]
        identity = with_more_inputs(identity, types, variable) if variable else identity
    except (ArgumentError, KernelError):  # The host can still read what cannot become an input.
        if not all(_can_be_read(scalars[i]) for i in variable):
            raise
        read = {s.name: as_number(x) for s, x in zip(signature.scalars, scalars, strict=True)}
        return kernel_of(identity)(*inputs, out=out, **read)
    tensors += added
    has_levels = traits_of(identity, type_names(tensors)).has_levels
    in_place = bool(outputs) and _stores_in_place(has_levels, operands + added)
    if not tensors and not in_place:  # The dispatcher finds the device by a tensor.
        identity = with_more_inputs(identity, types, ())
        tensors.append(torch.zeros((), dtype=torch.bool, device=device))
    numbers += [0] * (len(signature_of(identity, type_names(tensors)).scalars) - len(numbers))
    if in_place:
        lacks_some = any(y is None for y in outputs)
        results = empty_outputs(identity, tensors, outputs) if lacks_some else list(outputs)
        STORE(*identity, json.dumps(numbers), tensors, results)
    else:
        results = OP(*identity, json.dumps(numbers), tensors)
        for i, given in enumerate(outputs):
            results[i] = results[i] if given is None else given.copy_(results[i])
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
