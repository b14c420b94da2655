"""Kernels with levels, tables, and narrow and open types, on NumPy arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from processes import run_python

import hipjit

random = np.random.default_rng(0)


def test_outputs_have_the_shapes_of_their_levels():
    kernel = hipjit.define(
        "f(x, w per column, g per row) { y = x*w*g; y, argmax(y), max(y, per 4), "
        "sum(y, per column), sum(y, per tensor) }"
    )
    x, w, g = random.normal(size=(10, 3, 2)).T, random.normal(size=10), random.normal(size=(3, 1))
    y = x * w * g
    groups = np.maximum.reduceat(y, [0, 4, 8], axis=-1)
    expected = y, y.argmax(-1), groups, y.sum((0, 1)), y.sum()
    for ours, theirs in zip(kernel(x, w, g[:, 0]), expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-12, strict=True)
    with pytest.raises(hipjit.ArgumentError, match=r"'w' has the shape \[9\].* \[10\]"):
        kernel(x, w[1:], g[:, 0])


def test_open_types_follow_each_call():
    kernel = hipjit.define("f(a: T, b: T, n; s) { (a + b)*n*s }")
    assert str(kernel.signature) == "f(a, b, n; s) -> ?"
    for dtype in "f2", "f8":
        x = np.ones(2, dtype)
        assert_array_equal(
            kernel(x, x, np.int8([1, 2]), s=3), np.array([6, 12], dtype), strict=True
        )
    assert [g.tolist() for g in kernel.backward_for("s", "b")(x, x, x, x, s=3)] == [4, [3, 3]]
    with pytest.raises(hipjit.ArgumentError, match="'b' must be f64, not f32"):
        kernel(x, x.astype("f4"), x, s=1)
    with pytest.raises(TypeError, match="takes 3 inputs, not 2"):
        kernel(x, x, s=1)


def test_a_table_is_given_and_other_outputs_may_be_made():
    kernel = hipjit.define(
        "f(rows: T[] per column, i: i64 per row, to: i64 per row) -> (T, T[to]) "
        "{ rows[i], -rows[i] }"
    )
    assert str(kernel.signature.inputs[0]) == "rows[] per column"
    rows, cache = random.normal(size=(4, 3)), np.zeros((5, 3))
    inputs = rows, np.array([3, 0]), np.array([1, 4])
    y, same = kernel(*inputs, out=(None, cache))
    assert same is cache and not cache[[0, 2, 3]].any()
    assert_array_equal([y, -cache[[1, 4]]], [rows[[3, 0]]] * 2)
    with pytest.raises(hipjit.ArgumentError, match="'y1' is a table, so it must be given in out="):
        kernel(*inputs)
    with pytest.raises(hipjit.ArgumentError, match="out has 1 tensors for 2 outputs"):
        kernel(*inputs, out=(None,))


def test_bytes_stand_for_narrow_types():
    kernel = hipjit.define("f(q: i4, s: f8e8m0 per row) -> (f32, u4) { q*s, q + 8 }")
    y, shifted = kernel(np.uint8([[0xF1, 0x87]]), np.uint8([128]))
    assert y.tolist() == [[2, -2, 14, -16]]
    assert_array_equal(shifted, np.uint8([[0x79, 0x0F]]), strict=True)


def test_scratch_comes_from_the_arrays_library(build):
    """Over stand-ins for CuPy and for the HIP runtime, which records a launch and runs nothing."""
    program = f"""
import contextlib, ctypes, hipjit, numpy, sys, types
runtime = ctypes.CDLL({str(build / "tests/double6/libamdhip64.so.6")!r})
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.restype, pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
made, ROCM = [], 10

class OnGpu:
    device = contextlib.nullcontext()
    def __init__(self, shape, dtype):
        self.memory = numpy.zeros(shape, dtype)
        made.append(self.memory)
    def __dlpack__(self, stream):
        capsule = self.memory.__dlpack__()
        ctypes.c_int.from_address(pointer_of(capsule, b"dltensor") + 8).value = ROCM
        return capsule

cupy = sys.modules["cupy"] = types.ModuleType("cupy")
cupy.ndarray, cupy.empty, cupy.dtype = OnGpu, OnGpu, numpy.dtype
cupy.uint8, cupy.float32 = numpy.uint8, numpy.float32
cupy.cuda = types.SimpleNamespace(get_current_stream=lambda _: types.SimpleNamespace(ptr=0))
hipjit.define("f(x) {{ sum(x, per column) }}")(OnGpu((4096, 64), "f4"))
x, y, scratch = made
print(y.shape, scratch.dtype)
"""
    assert run_python(program) == "(64,) uint8\n"
