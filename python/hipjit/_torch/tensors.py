"""What the C module is told about PyTorch's tensors."""

import ctypes
from typing import Any

import torch
import torch.utils.dlpack
from torch import Tensor
from torch.autograd import forward_ad

from hipjit._arrays import Dispatcher, Kind
from hipjit._core import TYPES
from hipjit._torch.dispatch import dispatch, function_modes_are_harmless, is_plain
from hipjit._torch.gradients import record
from hipjit._torch.modes import WATCHERS
from hipjit._torch.shapes import DTYPES


def _empty(like: Tensor, shape: tuple[int, ...], name: str) -> Tensor:
    return like.new_empty(shape, dtype=DTYPES[name])


# It is in the stable C interface from PyTorch 2.10 on.
_PARALLEL_FOR = getattr(ctypes.CDLL(torch._C.__file__), "torch_parallel_for", 0)
_PLAIN = Dispatcher(
    wraps=False,
    parallel_for=ctypes.cast(_PARALLEL_FOR, ctypes.c_void_p).value or 0,
    watchers=WATCHERS,
    recording=torch.is_grad_enabled,
    record=record,
    dispatch=dispatch,
    # What Inductor's programs use. They skip the dispatcher, and take half the time of empty_like.
    empty_on_cpu=torch._C._dynamo.guards._empty_strided_cpu,
    empty_on_gpu=torch._C._dynamo.guards._empty_strided_cuda,
    current_gpu=getattr(torch._C, "_cuda_getDevice", None),
    dtypes=tuple(DTYPES[name] for name in TYPES),
    is_neg=Tensor.is_neg,
    storage_offset=Tensor.storage_offset,
    untyped_storage=Tensor.untyped_storage,
    nbytes=torch._C.StorageBase.nbytes,
)
_PLAIN_KIND = Kind(
    exchange=getattr(Tensor, "__dlpack_c_exchange_api__", None),
    export=torch.utils.dlpack.to_dlpack,
    empty_like=torch.empty_like,
    empty=_empty,
    # What Triton uses too. torch.cuda.current_stream() would double the cost of a call.
    stream=getattr(torch._C, "_cuda_getCurrentRawStream", None),
    written=torch._C._increment_version,
    dispatcher=_PLAIN,
)
_WRAPPER_KIND = _PLAIN_KIND._replace(dispatcher=_PLAIN._replace(wraps=True))


def kind_of(array_type: Any) -> Kind | None:
    if not issubclass(array_type, Tensor | torch.fx.Proxy):
        return None
    return _PLAIN_KIND if is_plain(array_type) else _WRAPPER_KIND


def check_unwatched(arguments: tuple[Any, ...]) -> None:
    """PyTorch cannot know what users' own source does, so it must not need to."""
    traced = (
        torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or not function_modes_are_harmless()
    )
    for x in arguments:
        if isinstance(x, Tensor) and (
            traced
            or kind_of(type(x)) is _WRAPPER_KIND
            or (x.requires_grad and torch.is_grad_enabled())
            or forward_ad.unpack_dual(x).tangent is not None
        ):
            raise TypeError(
                "HIP source cannot be traced or differentiated, and takes only plain tensors: "
                "call it inside a torch.library.custom_op or an autograd.Function"
            )
