"""What a kernel takes and gives."""

from functools import lru_cache
from typing import NamedTuple

from hipjit import _core

# A kernel's text, whether that is a bare expression, and the type given for one.
Identity = tuple[str, bool, str | None]


class Parameter(NamedTuple):
    name: str
    dtype: str

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith(("f", "bf"))

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}"


class Signature(NamedTuple):
    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    scalars: tuple[Parameter, ...]

    def __str__(self) -> str:
        inputs, scalars = (", ".join(map(str, each)) for each in (self.inputs, self.scalars))
        outputs = ", ".join(y.dtype for y in self.outputs)
        outputs = outputs if len(self.outputs) == 1 else f"({outputs})"
        return f"{self.name}({inputs}{'; ' if scalars else ''}{scalars}) -> {outputs}"


@lru_cache(4096)
def kernel_of(identity: Identity) -> _core.Kernel:
    return _core.Kernel(*identity)


@lru_cache(4096)
def signature_of(identity: Identity, input_types: tuple[str, ...] | None = None) -> Signature:
    (name, *lists), _ = kernel_of(identity)._describe(input_types)
    return Signature(name, *(tuple(map(Parameter._make, each)) for each in lists))


def float_positions(parameters: tuple[Parameter, ...]) -> tuple[int, ...]:
    return tuple(i for i, parameter in enumerate(parameters) if parameter.is_float)
