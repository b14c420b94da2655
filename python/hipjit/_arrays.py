"""How each library's arrays are exported, made and queued. None is imported until it is used."""

import sys
from collections.abc import Callable
from functools import cache
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, NoReturn

# The libraries all use these names, where they have the type.
TYPE_NAMES = {
    "bool": "bool",
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


class Kind(NamedTuple):
    """The C module reads these by position: see kind_field in arrays.h."""

    exchange: object  # DLPack's table of C functions, or None
    export: Callable[[Any], object]  # to a DLPack capsule, without waiting for the device
    is_negated: Callable[[Any], bool] | None  # lazily, which DLPack cannot say
    empty_like: Callable[[Any], Any]
    empty: Callable[[Any, tuple[int, ...], str], Any]  # on the device of the first argument
    stream: Callable[[int], int] | None = None  # a device's current one
    address: Callable[[Any], tuple[int, int]] | None = None  # and device, if exporting is slow
    written: Callable[[Any], None] | None = None  # told of each array given as `out`
    recording: Callable[[], bool] | None = None  # whether autograd is on
    differentiate: Callable[..., Any] | None = None


def _element_type(library: Any, name: str) -> Any:
    if name != "bool" and not hasattr(library, TYPE_NAMES[name]):
        raise TypeError(f"{library.__name__} has no type for the kernel's {name} output")
    return library.dtype(TYPE_NAMES[name])


def _numpy_kind(numpy: Any) -> Kind:
    # Only DLPack 1, which came with NumPy 2.1, can export a read-only array.
    versioned = numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"
    return Kind(
        exchange=None,
        export=methodcaller("__dlpack__", **({"max_version": (1, 0)} if versioned else {})),
        is_negated=None,
        empty_like=lambda like: numpy.empty_like(like, subok=False),
        empty=lambda _, shape, name: numpy.empty(shape, _element_type(numpy, name)),
    )


@cache
def _cupy_kind(cupy: Any) -> Kind:
    current_stream, ndarray = cupy.cuda.get_current_stream, cupy.ndarray

    def empty_like(like: Any) -> Any:
        # The constructor is quicker, where there is no layout to keep.
        return ndarray(like.shape, like.dtype) if like._c_contiguous else cupy.empty_like(like)

    def empty(like: Any, shape: tuple[int, ...], name: str) -> Any:
        with like.device:
            return cupy.empty(shape, _element_type(cupy, name))

    return Kind(
        exchange=None,
        export=lambda array: array.__dlpack__(stream=-1),
        is_negated=None,
        empty_like=empty_like,
        empty=empty,
        stream=lambda device: current_stream(device).ptr,
        address=attrgetter("data.ptr", "data.device_id"),
    )


def _cannot_make(like: Any, *_: object) -> NoReturn:
    raise TypeError(f"hipjit cannot make a {type(like).__name__}: pass the result's array as out=")


def kind_of(array_type: type) -> Kind:
    """Called once for each type of operand."""
    torch, cupy, numpy = (sys.modules.get(name) for name in ("torch", "cupy", "numpy"))
    if torch and issubclass(array_type, torch.Tensor):
        from hipjit._torch import KIND

        return KIND
    if cupy and issubclass(array_type, cupy.ndarray):
        return _cupy_kind(cupy)
    if numpy and issubclass(array_type, numpy.ndarray):
        return _numpy_kind(numpy)
    if not hasattr(array_type, "__dlpack__"):
        raise TypeError(f"expected an array, not {array_type.__name__}; scalars go by keyword")
    # With no stream named, an exporter makes the default stream wait for the array.
    return Kind(None, methodcaller("__dlpack__"), None, _cannot_make, _cannot_make)
