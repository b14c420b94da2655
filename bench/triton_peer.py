"""Compile time and instructions for gfx942, beside Triton's. Neither side needs a GPU.

    pip install triton && python3 bench/triton_peer.py

Each compile is of a kernel that is new, in a process that has compiled before: ours is the daemon.
The first compile of each process is given apart, and leaves out the time to import Triton.
The times are CPU time, so that a busy machine favours neither.

Each side is built for contiguous bf16 rows of 4,096. Triton's code serves only that length's power
of two, and ours serves every length that fits in a block's registers. The instructions are the
vector ones of the whole kernel, so they include branches that a usual launch skips.
"""

import argparse
import ctypes
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language import tensor as Value

from common import BUILD, table

COLUMNS, WAVES, WAVE = 4096, 4, 64


def silu(x: Value, y: Value, n: Value, SIZE: tl.constexpr, NEW: tl.constexpr) -> None:
    at = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    values = tl.load(x + at, at < n, 0).to(tl.float32)
    tl.store(y + at, values * tl.sigmoid(values * NEW), at < n)


def rms_norm(x: Value, y: Value, w: Value, n: Value, SIZE: tl.constexpr, NEW: tl.constexpr) -> None:
    column = tl.arange(0, SIZE)
    at = tl.program_id(0).to(tl.int64) * n + column
    values = tl.load(x + at, column < n, 0).to(tl.float32)
    weights = tl.load(w + column, column < n, 0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(values * values) / n + NEW)
    tl.store(y + at, values * scale * weights, column < n)


def softmax(x: Value, y: Value, n: Value, SIZE: tl.constexpr, NEW: tl.constexpr) -> None:
    column = tl.arange(0, SIZE)
    at = tl.program_id(0).to(tl.int64) * n + column
    values = tl.load(x + at, column < n, float("-inf")).to(tl.float32) * NEW
    powers = tl.exp(values - tl.max(values))
    tl.store(y + at, powers * (1 / tl.sum(powers)), column < n)


def quantise(x: Value, q: Value, s: Value, n: Value, SIZE: tl.constexpr, NEW: tl.constexpr) -> None:
    column = tl.arange(0, SIZE)
    at = tl.program_id(0).to(tl.int64) * n + column
    values = tl.load(x + at, column < n, 0).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values)), NEW) / 240
    tl.store(q + at, tl.clamp(values * (1 / scale), -240, 240), column < n)
    tl.store(s + tl.program_id(0), scale)


CASES: dict[str, tuple[Any, str]] = {
    "SiLU": (silu, "f(x: bf16) -> bf16 { swish(x, NEW) }"),
    "RMSNorm": (rms_norm, "f(x: bf16, w: bf16 per column) -> bf16 { rms_norm(x, NEW) * w }"),
    "softmax": (softmax, "f(x: bf16) -> bf16 { softmax(x * NEW) }"),
    "f8 by rows": (
        quantise,
        "f(x: bf16) -> (f8e4m3fnuz, f32) { s = max(max(abs(x)), NEW)/240; x/s, s }",
    ),
}
TYPES = {"x": "*bf16", "y": "*bf16", "w": "*bf16", "q": "*fp8e4b8", "s": "*fp32", "n": "i32"}


def by_triton(function: Any, new: float) -> tuple[float, bytes]:
    kernel = triton.jit(function)
    signature = {name: TYPES.get(name, "constexpr") for name in kernel.arg_names}
    # As a launch would find: the pointers and the length are multiples of 16.
    aligned = {(i,): [["tt.divisibility", 16]] for i, name in enumerate(signature) if name in TYPES}
    start = time.process_time()
    compiled = triton.compile(
        triton.compiler.ASTSource(kernel, signature, {"SIZE": COLUMNS, "NEW": new}, aligned),
        target=GPUTarget("hip", "gfx942", WAVE),
        options={"num_warps": WAVES, "enable_fp_fusion": True},
    )
    return time.process_time() - start, compiled.asm["hsaco"]


def cpu_seconds(pid: int) -> float:
    """Of the process and its children."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    lists = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return time.clock_gettime(clock.value) + sum(
        map(cpu_seconds, map(int, " ".join(lists).split()))
    )


def emit(what: str, kernel: str, new: float) -> bytes:
    text = kernel.replace("NEW", repr(new))
    command = [str(BUILD / "hipjit"), "compile", text, "--arch", "gfx942", "--emit", what]
    done = subprocess.run(command, capture_output=True)
    if done.returncode or (what == "code" and b"served by the daemon" not in done.stderr):
        raise SystemExit(done.stderr.decode())
    return done.stdout


def by_hipjit(kernel: str, new: float, daemon: int) -> tuple[float, bytes]:
    start = cpu_seconds(daemon)
    code = emit("code", kernel, new)
    return cpu_seconds(daemon) - start, code


def our_lane_elements(kernel: str) -> int:
    source = emit("source", kernel, 0.5)
    width = re.findall(rb"bf16x(\d+)", source)[0]
    vectors = re.search(rb"bf16x\d+ v\d+\[.*?(\d+)\]", source)  # only a sweep has several
    return int(width) * (int(vectors[1]) if vectors else 1)


def instructions(code: bytes, lane_elements: int) -> str:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(code)
        listing = subprocess.check_output(["llvm-objdump-22", "-d", file.name], text=True)
    return f"{len(re.findall(r'^.v_', listing, re.MULTILINE)) / lane_elements:.1f}"


@contextmanager
def empty_caches() -> Iterator[int]:
    """Gives the daemon's process ID."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("HIPJIT_SOCKET", "HIPJIT_CACHE_DIR", "TRITON_CACHE_DIR"):
            os.environ[name] = f"{folder}/{name}"
        with subprocess.Popen([BUILD / "hipjit", "serve"], stderr=subprocess.DEVNULL) as daemon:
            while daemon.poll() is None and not Path(os.environ["HIPJIT_SOCKET"]).exists():
                time.sleep(0.01)
            try:
                yield daemon.pid
            finally:
                daemon.terminate()


def compare(name: str, rounds: int, daemon: int) -> list[str]:
    function, kernel = CASES[name]
    constants = [0.3 + turn / 1000 for turn in range(rounds + 1)]
    turns = [(by_hipjit(kernel, new, daemon), by_triton(function, new)) for new in constants][1:]
    (ours, our_code), (theirs, their_code) = map(min, zip(*turns, strict=True))
    return [
        name,
        f"{ours * 1e3:.0f}",
        f"{theirs * 1e3:.0f}",
        f"{theirs / ours:.1f}x",
        instructions(our_code, our_lane_elements(kernel)),
        instructions(their_code, COLUMNS // (WAVES * WAVE)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="of which the quickest counts")
    rounds = parser.parse_args().rounds
    header = ["gfx942", "hipjit, ms", "Triton, ms", "ratio"]
    with empty_caches() as daemon:
        function, kernel = CASES["RMSNorm"]
        ours, theirs = by_hipjit(kernel, 0.2, daemon)[0], by_triton(function, 0.2)[0]
        rows = [compare(name, rounds, daemon) for name in CASES]
    print(f"Triton {triton.__version__}\n")
    print(table([*header, "hipjit, instructions an element", "Triton's"], rows))
    print(f"A process's first RMSNorm takes {ours * 1e3:.0f} ms, and {theirs * 1e3:.0f} by Triton.")


main()
