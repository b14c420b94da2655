"""Kernels made from others by changing their text.

A head is changed in the canonical text, whose form is fixed, and never in the user's:
`backward k(x0: f16, x1: f32; s0: f32) -> (f16) { ... }`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hipjit._core import ArgumentError, KernelError
from hipjit._signature import Identity, signature_of, traits_of, with_gradients

_CANONICAL = re.compile(r"(.*?)\bk\(([^;)]*);? ?([^)]*)\) -> \(([^)]*)\) (.*)", re.DOTALL)
_DERIVATION = re.compile(r"\w+(?:\[[^]]*\])?")
_NARROW_FLOAT = re.compile(r"\b(?:b?f16|f8e[45]\w+)\b")
_SMALL_INTEGER = re.compile(r"bool|[iu](4|8|16)")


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
    canonical = traits_of(identity, input_types).canonical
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


def _keeps_outputs(changed: Identity, identity: Identity, input_types: tuple[str, ...]) -> bool:
    """An output has the level of its value, so that of an input may change it."""
    before, after = signature_of(identity, input_types), signature_of(changed)
    return [y[1:] for y in before.outputs] == [y[1:] for y in after.outputs]


def with_levels(
    identity: Identity, input_types: tuple[str, ...], levels: dict[int, str]
) -> Identity | None:
    """The kernel with these inputs marked, if that leaves its outputs as they are."""
    parts = _split(identity, input_types)
    if parts.derivations:
        return None
    for i, level in levels.items():
        parts.inputs[i] += f" {level}"
    try:
        return parts.joined() if _keeps_outputs(parts.joined(), identity, input_types) else None
    except KernelError:  # such as a reduction that would have nothing left to run over
        return None


def _renumbered(parts: _Parts, moved: tuple[int, ...]) -> list[str]:
    """The derivations, each naming what it did, for when these scalars follow the inputs."""
    order = [*moved, *(i for i in range(len(parts.scalars)) if i not in moved)]
    words = []
    for at, word in enumerate(parts.derivations):
        inner = signature_of(parts._replace(derivations=parts.derivations[at + 1 :]).joined())
        count, name = len(inner.inputs), word.partition("[")[0]
        named = list(map(int, re.findall(r"\d+", word))) or with_gradients(inner.inputs)
        positions = [i if i < count else count + order.index(i - count) for i in named]
        takes_list = name not in ("backward_from_output", "value_and_saved")
        words.append(_choosing(name, positions) if takes_list else word)
    return words


@lru_cache(4096)
def with_more_inputs(
    identity: Identity, input_types: tuple[str, ...], scalars: tuple[int, ...]
) -> Identity:
    """The kernel with these scalars as its last inputs or, given none, with an unused bool.

    It may also gain an unused last scalar.
    """
    parts = _split(identity, input_types)
    _, inputs, outputs, declared = signature_of(identity, input_types)
    kept = [scalar for i, scalar in enumerate(parts.scalars) if i not in scalars]
    # With no float operand, a tensor of 32 bits would turn the kernel's arithmetic from f32 to f64.
    if not any(s.is_float for s in declared) and all(
        _SMALL_INTEGER.match(str(x.dtype)) for x in inputs + outputs
    ):
        kept.append("real: f32")
    # An elementwise kernel stays so, since those compile soonest and take any layout at full speed.
    level = " per tensor" if traits_of(identity, input_types).has_levels else ""
    added = [parts.scalars[i] + level for i in scalars] or ["unused: bool"]
    changed = parts._replace(
        derivations=_renumbered(parts, scalars), inputs=parts.inputs + added, scalars=kept
    ).joined()
    if not _keeps_outputs(changed, identity, input_types):
        raise ArgumentError(
            "an output of this kernel depends on scalars and on no input, so those scalars must "
            "be plain numbers; or declare them as inputs that are 'per tensor'"
        )
    return changed
