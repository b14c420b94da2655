"""The module with NumPy arrays, which run on the CPU."""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from processes import run_python

import hipjit


def test_an_expression_takes_its_type_from_the_array() -> None:
    silu = hipjit.unary("x/(1+expf(-x))")
    exact = np.linspace(-8, 8, 1001)
    for dtype in (np.float16, np.float32, np.float64):
        x = exact.astype(dtype)
        y = silu(x)
        assert type(y) is np.ndarray and y.dtype == dtype
        wide = x.astype(np.longdouble)
        np.testing.assert_allclose(
            y, wide / (1 + np.exp(-wide)), rtol=12 * float(np.finfo(dtype).eps)
        )


def test_scalars_outputs_and_broadcasting() -> None:
    kernel = hipjit.define("f(a: f32, b: i8; s: f32, n: u64) -> (f32, u64) { (a*s + b, n + b) }")
    a, b = np.arange(6, dtype="f4").reshape(2, 3), np.array([[1], [2]], "i1")
    total, large = kernel(a, b, n=2**64 - 3, s=np.float32(0.5))
    np.testing.assert_array_equal(total, a / 2 + b, strict=True)
    assert large.tolist() == [[2**64 - 2] * 3, [2**64 - 1] * 3]


def test_alpha_is_also_spelt_scalar() -> None:
    assert hipjit.unary("x*scalar + beta")(np.ones(1), scalar=3, beta=1).tolist() == [4]
    with pytest.raises(TypeError, match="no scalar named 'scalar'"):
        hipjit.define("f(x: f64; alpha: f64) -> f64 { x*alpha }")(np.ones(1), scalar=3)


def test_views_are_used_in_place() -> None:
    x = np.arange(24, dtype="i4").reshape(4, 6)
    expected = x.copy()
    expected[::-1, 1::2] = expected[:, ::2] * 2
    out = x[::-1, 1::2]
    assert hipjit.unary("x*2")(x[:, ::2], out=out) is out
    np.testing.assert_array_equal(x, expected)


def test_a_new_result_keeps_its_inputs_layout() -> None:
    x = np.arange(12.0).reshape(3, 4).T
    y = hipjit.unary("-x")(x)
    assert y.strides == x.strides and (y == -x).all()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_odd_shapes(shape: tuple[int, ...]) -> None:
    np.testing.assert_array_equal(
        hipjit.unary("x + 1")(np.ones(shape)), np.full(shape, 2.0), strict=True
    )


def test_a_read_only_array_is_read_and_never_written() -> None:
    x = np.broadcast_to(np.float32(3), (4,))
    assert hipjit.unary("x*x")(x).tolist() == [9] * 4
    with pytest.raises(ValueError, match="read-only"):
        hipjit.unary("x")(np.ones(4, "f4"), out=x)


def test_a_masked_array_is_refused():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    with pytest.raises(TypeError, match="masked array"):
        hipjit.unary("x*x")(masked)
    with pytest.raises(TypeError, match="masked array"):
        hipjit.unary("x*x")(np.ones(2), out=masked)


class Foreign:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class ForeignBeforeVersion1(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def test_arrays_of_other_libraries():
    square, out = hipjit.unary("x*x"), np.zeros(2)
    read_only = Foreign(np.broadcast_to(3.0, (2,)))
    square(read_only, out=ForeignBeforeVersion1(out))
    assert out.tolist() == [9, 9]
    with pytest.raises(ValueError, match="read-only"):
        square(out, out=read_only)
    with pytest.raises(TypeError, match="cannot make a Foreign"):
        square(read_only)


def test_named_gradients():
    kernel = hipjit.define("f(x: f64, n: i64, w: f64) -> f64 { x*x*w*n }")
    operands = np.ones(1), np.array([3.0]), np.array([2]), np.array([5.0])
    assert [dx[0] for dx in kernel.backward_for("w", "x")(*operands)] == [18, 60]
    assert kernel.backward_for(2)(*operands).tolist() == [18]
    with pytest.raises(hipjit.KernelError, match="'v'"):
        kernel.backward_for("v")
    with pytest.raises(hipjit.ArgumentError, match="not the name"):
        kernel.backward_for("x] backward[x")


@pytest.mark.parametrize("dtype", ["half", np.float16, np.dtype("f2")])
def test_a_type_may_be_numpys(dtype):
    assert repr(hipjit.unary("x*x", dtype)) == "hipjit.unary('x*x', dtype='f16')"


def test_a_kernel_describes_itself():
    text = "f(a: half, b: i8; s: f32) -> (f16, bool) { a*s, b > 0 }"
    kernel = hipjit.define(text)
    assert repr(kernel) == f"hipjit.define({text!r})"
    assert str(kernel.signature) == "f(a: f16, b: i8; s: f32) -> (f16, bool)"
    assert [x.name for x in kernel.backward.signature.inputs] == ["dy0", "a", "b"]
    assert kernel.__call__(np.ones(1, "f2"), np.ones(1, "i1"), s=3)[0] == 3


def test_the_module_runs_the_command():
    program = """
import runpy, sys
sys.argv[1:] = ["run", "x*x", "--dtype", "f32", "--values", "3", "--device", "cpu"]
runpy.run_module("hipjit", run_name="__main__")
"""
    assert run_python(program) == "9\n"


def test_derived_kernels() -> None:
    x, dy = np.array([3.0, -1.0]), np.array([2.0, 5.0])
    cube = hipjit.unary("alpha*x**3")
    assert cube.backward(dy, x, alpha=2).tolist() == [108, 30]
    assert [y.tolist() for y in cube.value_and_grad(dy, x, alpha=1)] == [[27, -1], [54, 15]]
    assert hipjit.unary("sigmoid(x)").backward_from_output(dy, np.full(2, 0.25))[0] == 0.375


def test_a_kernel_with_no_input_fills_its_output() -> None:
    assert hipjit.define("fill(; v: i32) -> i16 { v }")(out=np.zeros(2, "i2"), v=7).tolist() == [
        7,
        7,
    ]


def test_bad_text_raises_at_once_with_a_caret() -> None:
    with pytest.raises(hipjit.KernelError) as error:
        hipjit.unary("x/(1+expp(-x))")
    assert str(error.value).endswith("did you mean 'exp'?\n  x/(1+expp(-x))\n       ^")
    assert hipjit.unary("x & 1")(np.array([3])).tolist() == [1]
    with pytest.raises(hipjit.KernelError, match="takes integers"):
        hipjit.unary("x & 1")(np.ones(1))


X = np.ones(3, "f4")


@pytest.mark.parametrize(
    ("inputs", "keywords", "error", "message"),
    [
        ((X, X), {}, TypeError, "'s' is missing"),
        ((X, X), {"s": 1, "t": 1}, TypeError, "no scalar named 't'"),
        ((X, X), {"s": "1"}, TypeError, "real number"),
        ((X,), {"s": 1}, TypeError, "takes 2 inputs, not 1"),
        ((X,) * 30, {}, TypeError, "at most 24"),
        ((X, 2.0), {"s": 1}, TypeError, "expected an array, not float"),
        ((X, np.ones(3)), {"s": 1}, hipjit.ArgumentError, "'b' must be f32, not f64"),
        ((X, np.ones(3, "c8")), {"s": 1}, TypeError, "element type"),
        ((X, X[:2]), {"s": 1}, hipjit.ArgumentError, "do not broadcast"),
        ((X, X), {"s": 1, "out": X[::-1]}, hipjit.ArgumentError, "overlaps"),
        ((X, X), {"s": 1, "out": (X, X)}, hipjit.ArgumentError, "1 output"),
    ],
)
def test_bad_calls(
    inputs: tuple[Any, ...], keywords: dict[str, Any], error: type[Exception], message: str
) -> None:
    references = sys.getrefcount(X)
    with pytest.raises(error, match=message):
        hipjit.define("f(a: f32, b: f32; s: f32) -> f32 { a*s + b }")(*inputs, **keywords)
    assert sys.getrefcount(X) == references


def test_an_output_type_that_numpy_lacks() -> None:
    with pytest.raises(TypeError, match="no type for the kernel's f8e5m2fnuz"):
        hipjit.define("f(x: f32) -> f8e5m2fnuz { x }")(X)


def test_calls_keep_no_references() -> None:
    kernel, x = hipjit.unary("x + 1"), np.ones(3)
    before = sys.getrefcount(x)
    result = weakref.ref(kernel(x))
    assert sys.getrefcount(x) == before and result() is None


def test_a_kernel_can_be_pickled() -> None:
    kernel = pickle.loads(pickle.dumps(hipjit.unary("x*x", "f32").backward))
    assert kernel(X, X).tolist() == [2, 2, 2]


def test_threads_share_a_kernel() -> None:
    kernel, results = hipjit.unary("x*x + 17"), {}
    threads = [
        threading.Thread(target=lambda i=i: results.update({i: kernel(X * i)[0]})) for i in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {i: i * i + 17 for i in range(8)}


def test_compiling_releases_the_gil(tmp_path: Path) -> None:
    """The compiler waits for a Python thread, which can only run if the lock is free."""
    fifo, compiler = tmp_path / "fifo", tmp_path / "cc"
    os.mkfifo(fifo)
    compiler.write_text(f'#!/bin/sh\necho started >"{fifo}"\ncat "{fifo}"\nexec cc "$@"\n')
    compiler.chmod(0o700)
    program = f"""
import hipjit, numpy, pathlib, threading
fifo = pathlib.Path({str(fifo)!r})
threading.Thread(target=lambda: fifo.write_text(fifo.read_text())).start()
print(hipjit.unary("x + 41")(numpy.ones(1))[0])
"""
    assert run_python(program, HIPJIT_CC=str(compiler)) == "42.0\n"


def test_ctrl_c_ends_the_wait_for_a_compile(tmp_path):
    """The first compile never ends by itself, and the second is a real one."""
    started, compiler = tmp_path / "started", tmp_path / "cc"
    os.mkfifo(started)
    compiler.write_text(
        f'#!/bin/sh\nif [ -p "{started}" ]; then echo >"{started}"; exec sleep 600; fi\n'
        'exec cc "$@"\n'
    )
    compiler.chmod(0o700)
    program = f"""
import hipjit, numpy, os, pathlib, signal, threading
started, kernel = pathlib.Path({str(started)!r}), hipjit.unary("x + 43")
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    started.read_text()
    started.unlink()
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    kernel(numpy.ones(1))
except KeyboardInterrupt as error:
    print("interrupted", error.__context__)
print(kernel(numpy.ones(1))[0])
"""
    assert run_python(program, HIPJIT_CC=str(compiler)) == "interrupted None\n44.0\n"


def test_a_second_copy_of_the_library_keeps_its_own_kernels(build: Path) -> None:
    program = """
import ctypes, sys, numpy, hipjit
x, y = numpy.float32([5]), numpy.float32([0])
print(hipjit.unary("x + 1")(x)[0])
other, F32, pointer = ctypes.CDLL(sys.argv[1]), 3, ctypes.c_void_p
other.jit_unary.restype = pointer
other.jit_apply.argtypes = [pointer, pointer, pointer, ctypes.c_size_t, pointer]
other.jit_apply(other.jit_unary(b"x * 2", F32), y.ctypes.data, x.ctypes.data, 1, None)
print(y[0])
"""
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "HIPJIT_DEVICE": "cpu"}
    command = [sys.executable, "-c", program, str(build / "libhipjit.so")]
    # With both kernels cached, no worker takes a descriptor, so both load from the same number.
    for _ in range(2):
        assert subprocess.check_output(command, env=os.environ | settings) == b"6.0\n10.0\n"
