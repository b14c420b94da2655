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
    "f8e8m0": "float8_e8m0fnu",
    "f4e2m1": "float4_e2m1fn_x2",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
# An array of uint8 may stand for any of these, and does where its library has no such type.
HELD_AS_BYTES = ("f8e8m0", "f4e2m1", "i4", "u4")


class Dispatcher(NamedTuple):
    """How a call goes through PyTorch. The C module reads these by position: see torch.c."""

    wraps: bool  # whether tensors of this type have behaviour of their own
    parallel_for: int  # the address of the C function that lends PyTorch's threads, or 0
    recording: Callable[[], bool]  # whether autograd is on
    record: Callable[..., Any]  # (what was launched, *inputs), for plain tensors
    dispatch: Callable[..., Any]  # (identity, inputs, keywords), for anything
    empty_on_cpu: Callable[..., Any]  # (shape, strides, dtype)
    empty_on_gpu: Callable[..., Any]  # on the current one
    current_gpu: Callable[[], int] | None
    dtypes: tuple[Any, ...]  # for each of _core.TYPES
    is_neg: Callable[[Any], bool]
    storage_offset: Callable[[Any], int]
    untyped_storage: Callable[[Any], Any]
    nbytes: Callable[[Any], int]  # of a storage
    watchers: tuple[Callable[[], object], ...]  # each says if a mode or tracer may be active


class Kind(NamedTuple):
    """The C module reads these by position: see kinds.h."""

    exchange: object  # DLPack's table of C functions, or None
    export: Callable[[Any], object]  # to a DLPack capsule, without waiting for the device
    empty_like: Callable[[Any], Any]
    empty: Callable[[Any, tuple[int, ...], str], Any]  # on the device of the first argument
    stream: Callable[[int], int] | None = None  # a device's current one
    address: Callable[[Any], tuple[int, int]] | None = None  # and device, if exporting is slow
    written: Callable[[tuple[Any]], None] | None = None  # told of each array given as `out`
    dispatcher: Dispatcher | None = None


def _element_type(library: Any, name: str) -> Any:
    if name in HELD_AS_BYTES:
        return library.uint8
    if name != "bool" and not hasattr(library, TYPE_NAMES[name]):
        raise TypeError(f"{library.__name__} has no type for the kernel's {name} output")
    return library.dtype(TYPE_NAMES[name])


@cache
def _numpy_kind(numpy: Any) -> Kind:
    # Only DLPack 1, which came with NumPy 2.1, can export a read-only array.
    versioned = numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"
    return Kind(
        exchange=None,
        export=methodcaller("__dlpack__", **({"max_version": (1, 0)} if versioned else {})),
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
        empty_like=empty_like,
        empty=empty,
        stream=lambda device: current_stream(device).ptr,
        address=attrgetter("data.ptr", "data.device_id"),
    )


def _cannot_make(like: Any, *_: object) -> NoReturn:
    raise TypeError(f"hipjit cannot make a {type(like).__name__}: pass the result's array as out=")


def _export_foreign(array: Any) -> object:
    """With no stream named, an exporter makes the default stream wait for the array."""
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:  # DLPack's way to find an exporter from before version 1
        return array.__dlpack__()


def kind_of(array_type: type) -> Kind | None:
    """For every library but PyTorch. It is None for what is not an array."""
    cupy, numpy, masked = (sys.modules.get(name) for name in ("cupy", "numpy", "numpy.ma"))
    if cupy and issubclass(array_type, cupy.ndarray):
        return _cupy_kind(cupy)
    if masked and issubclass(array_type, masked.MaskedArray):
        raise TypeError("a kernel cannot keep the mask of a masked array: pass its filled()")
    if numpy and issubclass(array_type, numpy.ndarray):
        return _numpy_kind(numpy)
    if hasattr(array_type, "__dlpack__"):
        return Kind(None, _export_foreign, _cannot_make, _cannot_make)
    return None
