"""What a kernel takes and gives."""

from functools import lru_cache
from typing import NamedTuple

from hipjit import _core

# A kernel's text, whether that is a bare expression, and the type given for one.
Identity = tuple[str, bool, str | None]


class Parameter(NamedTuple):
    name: str
    dtype: str | None  # None if it follows from an open type
    level: str = ""  # such as "per row" or "per 128"; nothing for each element, and for a scalar
    is_table: bool = False
    is_long: bool = False  # the kernel has rows of two lengths, and this has the longer

    @property
    def is_float(self) -> bool:
        return (self.dtype or "").startswith(("f", "bf"))

    @property
    def has_columns(self) -> bool:
        return self.level not in ("per row", "per tensor")

    @property
    def has_rows(self) -> bool:
        return self.level not in ("per column", "per tensor") and not self.is_table

    @property
    def group(self) -> int:
        """How many columns one element of its array stands for."""
        count = self.level.removeprefix("per ")
        return int(count) if count.isdigit() else 2 if self.dtype in ("f4e2m1", "i4", "u4") else 1

    def _form(self) -> str:
        level = "" if self.is_table and self.level == "per tensor" else self.level
        return f"{'[]' if self.is_table else ''} {level}".rstrip()

    def __str__(self) -> str:
        return f"{self.name}{f': {self.dtype}' if self.dtype else ''}{self._form()}"


class Traits(NamedTuple):
    """What the library knows of a kernel's code."""

    canonical: str
    has_levels: bool
    has_row_structure: bool  # or else its last axis is like any other
    reads: int  # a bit for each input whose values it needs
    # If its rows can be dealt out to several calls, a bit for each output that is then their sum.
    summed_outputs: int | None
    first_equal: tuple[int, ...]  # for each output, the first that always has the same values


class Signature(NamedTuple):
    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    scalars: tuple[Parameter, ...]

    def __str__(self) -> str:
        inputs, scalars = (", ".join(map(str, each)) for each in (self.inputs, self.scalars))
        outputs = ", ".join((y.dtype or "?") + y._form() for y in self.outputs)
        outputs = outputs if len(self.outputs) == 1 else f"({outputs})"
        return f"{self.name}({inputs}{'; ' if scalars else ''}{scalars}) -> {outputs}"


@lru_cache(4096)
def kernel_of(identity: Identity) -> _core.Kernel:
    return _core.Kernel(*identity)


@lru_cache(4096)
def signature_of(identity: Identity, input_types: tuple[str, ...] | None = None) -> Signature:
    (name, *lists), _ = kernel_of(identity)._describe(input_types)
    return Signature(name, *(tuple(Parameter(*x) for x in each) for each in lists))


@lru_cache(4096)
def traits_of(identity: Identity, input_types: tuple[str, ...] | None = None) -> Traits:
    return Traits(*kernel_of(identity)._describe(input_types)[1])


def with_gradients(parameters: tuple[Parameter, ...]) -> tuple[int, ...]:
    """The positions of the inputs whose gradients a plain `backward` gives."""
    return tuple(i for i, x in enumerate(parameters) if x.is_float and not x.is_table)
