"""What the tests in Python share: the build, and a private cache and socket."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "build" / "python"))


@pytest.fixture(scope="session")
def root() -> Path:
    return ROOT


@pytest.fixture(scope="session")
def build() -> Path:
    return ROOT / "build"


@pytest.fixture(scope="session", autouse=True)
def private_storage() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="hipjit-test-") as folder:
        for name in ("PACKS", "COMPILE", "RECORD", "LOG", "TABLES", "WORKER", "CACHE_LIMIT"):
            os.environ.pop(f"HIPJIT_{name}", None)
        os.environ["HIPJIT_CACHE_DIR"] = f"{folder}/cache"
        os.environ["HIPJIT_SOCKET"] = f"{folder}/socket"
        yield
