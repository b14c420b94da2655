from collections.abc import Callable
from typing import Any, Self

version: str
MAX_TENSORS: int

class Error(RuntimeError): ...
class ArgumentError(Error, ValueError): ...
class KernelError(Error, ValueError): ...
class CompileError(Error): ...
class NotCachedError(Error): ...
class DeviceError(Error): ...

_Parameters = tuple[tuple[str, str], ...]

class Kernel:
    _identity: tuple[str, bool, str | None]  # the arguments that make this kernel again
    def __new__(cls, text: str, bare: bool, dtype: str | None = None) -> Self: ...
    def __call__(self, /, *inputs: Any, out: Any = None, **scalars: Any) -> Any: ...
    def prepare(self, like: Any, /) -> None: ...
    def _describe(
        self, input_types: tuple[str, ...] | None, /
    ) -> tuple[tuple[str, _Parameters, _Parameters, _Parameters], str]:
        """Its name, inputs, outputs and scalars; and its canonical text."""

    def _bind(self, input_types: tuple[str, ...], keywords: dict[str, Any], /) -> tuple[Any, ...]:
        """The scalars among a call's keywords, in the signature's order."""

    def _launch(self, scalars: tuple[Any, ...], inputs: tuple[Any, ...], /) -> Any:
        """Runs on the arrays' memory, unseen by PyTorch's modes and autograd."""

def set_kind_finder(finder: Callable[[type], object], /) -> None:
    """It is asked once for each type of argument, and gives a Kind or None."""

def show_call(kernel_class: type, function: Callable[..., Any], /) -> None:
    """Makes the function the class's `__call__` for those who look, while calls stay in C."""

def as_number(value: Any, /) -> int | float: ...
def launch_source(
    code: tuple[str, str, tuple[str, ...], tuple[str, ...]],
    loaded: dict[int, int],
    arguments: tuple[Any, ...],
    sizes: tuple[int, ...],
    /,
) -> None:
    """`code` is the text, the entry, the options, and each header's name and text in turn.

    `loaded` starts empty, and is kept with it. An argument is an array or the bytes of a value.
    `sizes` are the grid's three, the block's three and that of the shared memory.
    """
