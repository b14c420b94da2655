"""hipjit.Kernel, and the two functions that make one."""

import sys
from typing import Any, cast

from hipjit import _core
from hipjit._rewrite import derived
from hipjit._signature import Identity, Signature, kernel_of, signature_of


class _Methods:
    _identity: Identity

    @property
    def signature(self) -> Signature:
        """Its name, inputs, outputs and scalars."""
        return signature_of(self._identity)

    @property
    def backward(self) -> "Kernel":
        """(dy..., inputs...) -> a gradient for each float input"""
        return _make(derived(self._identity, "backward"))

    def backward_for(self, *inputs: str | int) -> "Kernel":
        """(dy..., inputs...) -> the gradients of these inputs and scalars, by name or position"""
        for each in inputs:
            if not (isinstance(each, int) or isinstance(each, str) and each.isidentifier()):
                raise _core.ArgumentError(f"{each!r} is not the name or position of an input")
        return _make(derived(self._identity, "backward", inputs))

    @property
    def backward_from_output(self) -> "Kernel":
        """(dy, y) -> dx"""
        return _make(derived(self._identity, "backward_from_output"))

    @property
    def value_and_grad(self) -> "Kernel":
        """(dy..., inputs...) -> (outputs..., gradients...)"""
        return _make(derived(self._identity, "value_and_grad"))

    def prepare(self, *arrays: Any) -> None:
        """Loads every variant, as capturing a graph needs, and those of the gradients required.

        It takes a call's inputs, or one array that gives the device and every open type.
        """
        if not arrays:
            raise TypeError("prepare takes a call's inputs, or one array")
        types, identity = tuple(map(_core.type_of, arrays)), self._identity
        if len(arrays) == 1:
            takes_any = identity[1] and not identity[2]
            declared = [None if takes_any else x.dtype for x in self.signature.inputs]
            types = tuple(dtype or types[0] for dtype in declared)
        kernel_of(identity)._prepare(types, arrays[0])
        if any(getattr(x, "requires_grad", False) for x in arrays):
            from hipjit._torch import plans

            plans.prepare(identity, types, arrays)

    def __reduce__(self) -> tuple[type, Identity]:
        return Kernel, self._identity

    def __repr__(self) -> str:
        text, bare, dtype = self._identity
        given = f", dtype={dtype!r}" if dtype else ""
        return f"hipjit.{'unary' if bare else 'define'}({text!r}{given})"


class Kernel(_core.Kernel, _Methods):
    """kernel(*inputs, out=None, **scalars). Made by hipjit.unary and hipjit.define."""

    __module__ = "hipjit"


def _is_compiling() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


class _TracedKernel(_Methods):
    """A kernel as torch.compile follows it, and makes it, since it cannot read C."""

    def __init__(self, identity: Identity) -> None:
        self._identity = identity

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        if _is_compiling():
            from hipjit._torch.dynamo import call_in_graph

            if all(isinstance(x, sys.modules["torch"].Tensor) for x in inputs):
                return call_in_graph(self._identity, inputs, keywords)
        return _core.Kernel(*self._identity)(*inputs, **keywords)


_core.show_call(Kernel, _TracedKernel.__call__)


def _make(identity: Identity) -> Kernel:
    return cast(Kernel, _TracedKernel(identity)) if _is_compiling() else Kernel(*identity)


def _type_name(dtype: object) -> str | None:
    if dtype is None or isinstance(dtype, str):
        return dtype
    if isinstance(dtype, type):  # such as numpy.float16
        return str(sys.modules["numpy"].dtype(dtype)) if "numpy" in sys.modules else dtype.__name__
    return str(dtype).removeprefix("torch.")


def unary(expression: str, dtype: object = None) -> Kernel:
    """An expression of `x` and the scalars `alpha` and `beta`, in the type of each call's array.

    `dtype` fixes the type: a name such as "f16", or a type of PyTorch or NumPy.
    """
    return _make((expression, True, _type_name(dtype)))


def define(definition: str) -> Kernel:
    """A kernel such as "scale(a: f16, b: f16; s: f32) -> f16 { a * b * s }"."""
    return _make((definition, False, None))
