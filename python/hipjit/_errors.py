"""An exception for each of the library's statuses."""


class Error(RuntimeError):
    """Any failure of hipjit."""


class ArgumentError(Error, ValueError):
    """A bad operand, scalar or setting."""


class KernelError(Error, ValueError):
    """Bad kernel text. The message shows the line, with a caret."""


class CompileError(Error):
    """The compiler is missing, failed or crashed."""


class NotCachedError(Error):
    """Compiling is forbidden, and nothing stored serves."""


class DeviceError(Error):
    """The device or its runtime is missing or failed."""
