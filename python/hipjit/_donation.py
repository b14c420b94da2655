"""hipjit.donate, and the test of whether a donated tensor is free to be written over."""

import sys
from typing import Any, TypeVar

MARK = "_hipjit_donated"
T = TypeVar("T")


def donate(tensor: T) -> T:
    """Lets autograd write a kernel's gradient over this input, if nothing else holds it by then."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(tensor, torch.Tensor):
        raise TypeError(f"only a torch.Tensor can be donated, not {type(tensor).__name__}")
    if not torch.compiler.is_compiling():
        setattr(tensor, MARK, True)
    return tensor


def owns_its_memory(x: Any) -> bool:
    """Memory that came from elsewhere, as from NumPy, cannot be resized."""
    storage = x.untyped_storage()
    holders = sys.modules["torch"]._C._storage_Use_Count(storage._cdata)
    is_whole = x.is_contiguous() and x.nbytes == storage.nbytes()
    return bool(holders == len((x, storage)) and is_whole and storage.resizable())
