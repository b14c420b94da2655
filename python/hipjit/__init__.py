"""One line of maths in, a GPU kernel out, for PyTorch, CuPy and NumPy arrays."""

from hipjit._core import Kernel
from hipjit._core import version as __version__
from hipjit._errors import (
    ArgumentError,
    CompileError,
    DeviceError,
    Error,
    KernelError,
    NotCachedError,
)

__all__ = [
    "ArgumentError",
    "CompileError",
    "DeviceError",
    "Error",
    "Kernel",
    "KernelError",
    "NotCachedError",
    "__version__",
    "define",
    "unary",
]


def unary(expression: str, dtype: str | None = None) -> Kernel:
    """An expression of `x` and the scalars `alpha` and `beta`, in the type of each call's array."""
    return Kernel(expression, True, dtype)


def define(definition: str) -> Kernel:
    """A kernel such as "scale(a: f16, b: f16; s: f32) -> f16 { a * b * s }"."""
    return Kernel(definition, False)
