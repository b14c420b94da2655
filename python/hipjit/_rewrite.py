"""Kernels made from others by changing their text.

A head is changed in the canonical text, whose form is fixed, and never in the user's:
`backward k(x0: f16, x1: f32; s0: f32) -> (f16) { ... }`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hipjit._signature import Identity, float_positions, kernel_of, signature_of

_CANONICAL = re.compile(r"(.*?)\bk\(([^;)]*);? ?([^)]*)\) -> \(([^)]*)\) (.*)", re.DOTALL)
_DERIVATION = re.compile(r"\w+(?:\[[^]]*\])?")
_NARROW_FLOAT = re.compile(r"\b(?:b?f16|f8\w+)\b")
_SMALL_INTEGER = re.compile(r"bool|[iu](8|16)")


class _Parts(NamedTuple):
    derivations: list[str]
    inputs: list[str]
    scalars: list[str]
    outputs: str
    body: str

    def joined(self) -> Identity:
        head = f"k({', '.join(self.inputs)}; {', '.join(self.scalars)}) -> ({self.outputs})"
        return " ".join([*self.derivations, head, self.body]), False, None


def _split(identity: Identity, input_types: tuple[str, ...]) -> _Parts:
    _, canonical = kernel_of(identity)._describe(input_types)
    derivations, inputs, scalars, outputs, body = _CANONICAL.findall(canonical)[0]
    inputs, scalars = (each.split(", ") if each else [] for each in (inputs, scalars))
    return _Parts(_DERIVATION.findall(derivations), inputs, scalars, outputs, body)


def _choosing(word: str, inputs: Iterable[int | str]) -> str:
    return f"{word}[{', '.join(map(str, inputs))}]"


def derived(identity: Identity, word: str, inputs: Iterable[int | str] | None = None) -> Identity:
    text, bare, dtype = identity
    return f"{word if inputs is None else _choosing(word, inputs)} {text}", bare, dtype


def is_narrow_float(dtype: str) -> bool:
    return bool(_NARROW_FLOAT.match(dtype))


def widened(identity: Identity, input_types: tuple[str, ...], positions: list[int]) -> Identity:
    """The kernel with these narrow inputs as f32, and perhaps with other tensors so too."""
    parts = _split(identity, input_types)
    if parts.derivations:  # The types of its inputs follow from both lists in the head.
        positions = list(range(len(parts.inputs)))
        parts = parts._replace(outputs=_NARROW_FLOAT.sub("f32", parts.outputs))
    for i in positions:
        parts.inputs[i] = _NARROW_FLOAT.sub("f32", parts.inputs[i])
    return parts.joined()


@lru_cache(4096)
def with_more_inputs(
    identity: Identity, input_types: tuple[str, ...], scalars: tuple[int, ...]
) -> Identity:
    """The kernel with these scalars as its last inputs or, given none, with an unused bool.

    It may also gain an unused last scalar.
    """
    parts = _split(identity, input_types)
    _, inputs, outputs, declared = signature_of(identity, input_types)
    # With no float operand, a tensor of 32 bits would turn the kernel's arithmetic from f32 to f64.
    if not float_positions(declared) and all(
        _SMALL_INTEGER.match(x.dtype) for x in inputs + outputs
    ):
        parts.scalars.append("real: f32")
    # A derivation that names no input would give the new ones gradients too.
    for i, word in enumerate(parts.derivations):
        if word in ("backward", "value_and_grad"):
            inner = parts._replace(derivations=parts.derivations[i + 1 :]).joined()
            parts.derivations[i] = _choosing(word, float_positions(signature_of(inner).inputs))
    return parts._replace(
        inputs=parts.inputs + ([parts.scalars[i] for i in scalars] or ["unused: bool"]),
        scalars=[scalar for i, scalar in enumerate(parts.scalars) if i not in scalars],
    ).joined()
