"""Users' own HIP source."""

import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from hipjit import _core

Extents = int | Sequence[int]


def _extents(given: Extents) -> tuple[int, ...]:
    extents = tuple(given) if isinstance(given, Sequence) else (given,)
    if not 1 <= len(extents) <= 3:
        raise _core.ArgumentError(f"a grid or block has 1 to 3 dimensions, not {len(extents)}")
    return extents + (1,) * (3 - len(extents))


def _argument(value: Any) -> Any:
    if hasattr(value, "__dlpack__"):
        return value
    try:
        return memoryview(value).tobytes()
    except TypeError:
        raise TypeError(
            f"the size of a {type(value).__name__} in C is unknown: pass an array, or a value "
            "such as ctypes.c_int(n) or numpy.float32(x)"
        ) from None


class Function:
    """An entry of HIP source. Made by hipjit.source."""

    __module__ = "hipjit"

    def __init__(self, code: tuple[str, str, tuple[str, ...], tuple[str, ...]]) -> None:
        self._code = code
        self._loaded: dict[int, int] = {}

    def __call__(
        self, *arguments: Any, grid: Extents, block: Extents, shared_bytes: int = 0
    ) -> None:
        """Queues it where the arrays are, and passes the address of each one's first element."""
        sizes = *_extents(grid), *_extents(block), shared_bytes
        if not all(0 <= size < 2**32 for size in sizes):
            raise _core.ArgumentError("grid, block and shared_bytes must be from 0 to 2**32 - 1")
        if sys.modules.get("torch"):
            from hipjit._torch.tensors import check_unwatched

            check_unwatched(arguments)
        _core.launch_source(self._code, self._loaded, tuple(map(_argument, arguments)), sizes)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Function, (self._code,)

    def __repr__(self) -> str:
        return f"<hipjit.Function {self._code[1]}>"


def source(
    text: str, entry: str, options: Sequence[str] = (), headers: Mapping[str, str] | None = None
) -> Function:
    """The extern "C" __global__ function named `entry`, which is compiled at its first call."""
    if isinstance(options, str):
        raise TypeError("options is a list of strings, not one")
    return Function((text, entry, tuple(options), tuple(chain(*(headers or {}).items()))))
