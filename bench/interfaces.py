"""Each feature through each interface, on the CPU back end, at three sizes drawn at random.

"C" and "daemon" call libhipjit through ctypes, which adds about a microsecond. "CLI" is a whole
process, which reads and writes .npy files in the temporary folder; the kernel is in its cache.
"""

import ctypes
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import hipjit
from common import BUILD, median_seconds, table

Array = Any
# Each takes a maker of contiguous arrays, and the rows and columns of the result.
FEATURES: dict[str, tuple[str, Callable[..., list[Array]]]] = {
    "f32 SiLU": ("f(x: f32) -> f32 { x/(1+expf(-x)) }", lambda new, r, c: [new("f4", r, c)]),
    "f16 heavy (table)": (
        "f(x: f16) -> f16 { pow(abs(x),1.7)*sin(x)+erf(x)*log1p(x*x) }",
        lambda new, r, c: [new("f2", r, c)],
    ),
    "f32 backward": (
        "backward f(x: f32) -> f32 { gelu(x) }",
        lambda new, r, c: [new("f4", r, c), new("f4", r, c)],
    ),
    "f16 bias (rows)": (
        "f(x: f16, b: f16) -> f16 { gelu(x + b) }",
        lambda new, r, c: [new("f2", r, c), new("f2", c)],
    ),
    "f32 transposed (tile)": (
        "f(x: f32) -> f32 { relu(x) }",
        lambda new, r, c: [new("f4", c, r).T],
    ),
    "f32 stride 2 (strided)": (
        "f(g: f32, u: f32) -> f32 { silu(g)*u }",
        lambda new, r, c: list(np.moveaxis(new("f4", r, c, 2), 2, 0)),
    ),
    "f32 RMSNorm": (
        "f(x: f32, w: f32 per column) { rms_norm(x, 1e-5)*w }",
        lambda new, r, c: [new("f4", r, c), new("f4", c)],
    ),
    "f32 RMSNorm backward": (
        "backward[x] f(x: f32, w: f32 per column) { rms_norm(x, 1e-5)*w }",
        lambda new, r, c: [new("f4", r, c), new("f4", r, c), new("f4", c)],
    ),
    "f16 softmax": ("f(x: f16) { softmax(x) }", lambda new, r, c: [new("f2", r, c)]),
    "f32 through f8, per 128": (
        "f(x: f32) { s = max(abs(x), per 128)/448; f8e4m3(x/s)*s }",
        lambda new, r, c: [new("f4", r, c)],
    ),
    "i32 hash": (
        "f(x: i32) -> i32 { (x ^ x >> 7)*40503 % 1009 }",
        lambda new, r, c: [new("i4", r, c)],
    ),
}


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    ]


class Call(ctypes.Structure):
    _fields_ = [
        ("version", c_uint),
        ("inputs", POINTER(Tensor)),
        ("input_count", c_size_t),
        ("outputs", POINTER(Tensor)),
        ("output_count", c_size_t),
        ("scalars", c_void_p),
        ("scalar_count", c_size_t),
        ("stream", c_void_p),
    ]


library = ctypes.CDLL(str(BUILD / "libhipjit.so"))
library.jit_last_error.restype = c_char_p
for function in (library.jit_context_create, library.jit_define_in, library.jit_alloc_in):
    function.restype = c_void_p


def open_context(device: str) -> c_void_p:
    os.environ["HIPJIT_DEVICE"] = device
    return c_void_p(library.jit_context_create(None))


def tensor(array: Array) -> Tensor:
    axes = c_int64 * array.ndim
    strides = axes(*(stride // array.itemsize for stride in array.strides))
    dtype = library.jit_dtype_named(array.dtype.name.encode())
    return Tensor(array.ctypes.data, dtype, array.ndim, axes(*array.shape), strides)


def through_c(
    context: c_void_p, definition: str, inputs: list[Array], output: Array
) -> Callable[[], None]:
    kernel = c_void_p(library.jit_define_in(context, definition.encode()))
    call = Call(
        0,
        (Tensor * len(inputs))(*map(tensor, inputs)),
        len(inputs),
        (Tensor * 1)(tensor(output)),
        1,
    )

    def launch() -> None:
        if library.jit_launch(kernel, ctypes.byref(call)):
            raise SystemExit(library.jit_last_error().decode())

    return launch


def through_cli(folder: Path, definition: str, inputs: list[Array]) -> Callable[[], object]:
    paths = [folder / f"in{i}.npy" for i in range(len(inputs))]
    for path, array in zip(paths, inputs, strict=True):
        np.save(path, array)
    command = [
        BUILD / "hipjit",
        "run",
        definition,
        *paths,
        "-o",
        folder / "out.npy",
        "--device",
        "cpu",
    ]
    return partial(subprocess.check_call, command)  # type: ignore[arg-type]


def measure(
    name: str, rows: int, columns: int, folder: Path, contexts: list[c_void_p]
) -> list[str]:
    """All four use the same arrays, in memory that the daemon shares."""
    definition, make_inputs = FEATURES[name]
    allocations = []

    def new(dtype: str, *shape: int) -> Array:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        allocations.append(c_void_p(library.jit_alloc_in(contexts[1], c_size_t(size))))
        array = np.frombuffer(
            memoryview((ctypes.c_char * size).from_address(allocations[-1].value or 0)), dtype
        )
        array[:] = np.resize(np.random.default_rng(1).normal(0, 3, 100003), array.size)
        return array.reshape(shape)

    inputs = make_inputs(new, rows, columns)
    output = new(inputs[0].dtype.str, rows, columns)
    times = median_seconds(
        through_c(contexts[0], definition, inputs, output),
        partial(hipjit.define(definition), *inputs, out=output),
        through_c(contexts[1], definition, inputs, output),
        through_cli(folder, definition, inputs),
        rounds=3,
    )
    np.testing.assert_array_equal(np.load(folder / "out.npy"), output)
    moved = sum(array.nbytes for array in (*inputs, output))
    for memory in allocations:
        library.jit_free_in(contexts[1], memory)
    cells = [f"{seconds * 1e6:,.{int(seconds < 1e-4)}f}" for seconds in times]
    return [name, f"{rows}x{columns}", *cells, f"{moved / times[0] / 1e9:.1f}"]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hipjit-bench-") as folder:
        os.environ.update(
            HIPJIT_CACHE_DIR=folder, HIPJIT_SOCKET=f"{folder}/socket", HIPJIT_DEVICE="cpu"
        )
        with subprocess.Popen([BUILD / "hipjit", "serve"], stderr=subprocess.DEVNULL) as daemon:
            try:
                while daemon.poll() is None and not Path(folder, "socket").exists():
                    time.sleep(0.01)
                contexts = [open_context("cpu"), open_context("daemon")]
                rows = [
                    measure(
                        name,
                        round(side * random.uniform(0.9, 1.1)),
                        round(side * random.uniform(0.9, 1.1)),
                        Path(folder),
                        contexts,
                    )
                    for name in FEATURES
                    for side in (40, 2200, 7000)
                ]
            finally:
                daemon.terminate()
    print(table(["Microseconds", "shape", "C", "Python", "daemon", "CLI", "GB/s in C"], rows))


main()
