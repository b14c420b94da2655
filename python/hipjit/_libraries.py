"""Joins the module to whichever array libraries the program imports, and imports none itself."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from hipjit import _arrays, _core


def _kind_of(array_type: type) -> _arrays.Kind | None:
    if sys.modules.get("torch"):
        from hipjit._torch import tensors

        if kind := tensors.kind_of(array_type):
            return kind
    return _arrays.kind_of(array_type)


def _register_operator() -> None:
    """A saved program names the operator, and may be loaded before any kernel is called."""
    importlib.import_module("hipjit._torch.op")


class _AfterTorch:
    """An import hook that registers the operator when PyTorch has been imported."""

    searching = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "torch" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                del spec.loader.exec_module
                execute(module)
                _register_operator()

            spec.loader.exec_module = execute_and_register
        return spec  # type: ignore[no-any-return]


def connect() -> None:
    _core.set_kind_finder(_kind_of)
    if sys.modules.get("torch"):
        _register_operator()
    else:
        sys.meta_path.insert(0, _AfterTorch())
