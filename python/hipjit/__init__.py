"""One line of maths in, a GPU kernel out, for PyTorch, CuPy and NumPy arrays."""

from hipjit import _libraries
from hipjit._core import (
    ArgumentError,
    CompileError,
    DeviceError,
    Error,
    KernelError,
    NotCachedError,
)
from hipjit._core import version as __version__
from hipjit._donation import donate
from hipjit._kernel import Kernel, define, unary
from hipjit._source import Function, source

__all__ = [
    "ArgumentError",
    "CompileError",
    "DeviceError",
    "Error",
    "Function",
    "Kernel",
    "KernelError",
    "NotCachedError",
    "__version__",
    "define",
    "donate",
    "source",
    "unary",
]

_libraries.connect()
