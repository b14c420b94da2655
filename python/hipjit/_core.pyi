from collections.abc import Callable
from typing import Any, Self

version: str
MAX_TENSORS: int
TYPES: tuple[str, ...]

class Error(RuntimeError): ...
class ArgumentError(Error, ValueError): ...
class KernelError(Error, ValueError): ...
class CompileError(Error): ...
class NotCachedError(Error): ...
class DeviceError(Error): ...

class Kernel:
    _identity: tuple[str, bool, str | None]  # the arguments that make this kernel again
    def __new__(cls, text: str, bare: bool, dtype: str | None = None) -> Self: ...
    def __call__(self, /, *inputs: Any, out: Any = None, **scalars: Any) -> Any: ...
    def _prepare(self, input_types: tuple[str, ...], like: Any, /) -> None:
        """Loads every variant for these types, on the array's device."""

    def _prepare_saving(self, input_types: tuple[str, ...], like: Any, /) -> tuple[str, ...]:
        """The same for its value_and_saved, if that saves any values. It gives their types."""

    def _describe(self, input_types: tuple[str, ...] | None, /) -> tuple[Any, Any]:
        """The fields of its Signature, and those of its Traits."""

    def _check_shapes(self, input_types: tuple[str, ...], shapes: tuple[Any, ...], /) -> None:
        """Raises as a launch would. The outputs' shapes may follow the inputs'."""

    def _bind(self, input_types: tuple[str, ...], keywords: dict[str, Any], /) -> tuple[Any, ...]:
        """The scalars among a call's keywords, in the signature's order."""

    def _launch(
        self, scalars: tuple[Any, ...], inputs: tuple[Any, ...], outputs: tuple[Any, ...] = ..., /
    ) -> Any:
        """Runs on the arrays' memory, unseen by PyTorch's modes and autograd."""

def set_kind_finder(finder: Callable[[type], object], /) -> None:
    """It is asked once for each type of argument, and gives a Kind or None."""

def show_call(kernel_class: type, function: Callable[..., Any], /) -> None:
    """Makes the function the class's `__call__` for those who look, while calls stay in C."""

def type_of(array: Any, /) -> str: ...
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
