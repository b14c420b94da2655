"""`hipjit run` on files that NumPy itself writes and reads."""

import subprocess

import ml_dtypes
import numpy as np
import pytest
from numpy.lib import format as npy


@pytest.fixture
def run(build, tmp_path):
    def run(kernel, *arrays, options=(), version=None):
        paths = [tmp_path / f"in{i}.npy" for i in range(len(arrays))]
        for path, array in zip(paths, arrays, strict=True):
            with open(path, "wb") as file:
                if isinstance(array, bytes):
                    file.write(array)
                else:
                    npy.write_array(file, array, version=version)
        out = tmp_path / "out.npy"
        command = [build / "hipjit", "run", kernel, *paths, "-o", out, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        return np.load(out) if done.returncode == 0 else done.stderr

    return run


def assert_same(got, expected):
    assert not isinstance(got, str), got
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_versions_and_orders(run, version, order, byte_order):
    x = np.arange(24).reshape(2, 3, 4).astype(byte_order + "f2", order=order)
    assert_same(run("x*2", x, version=version), x * 2)


@pytest.mark.parametrize(
    "code", ["f4", "f8", "i1", "i2", ">i4", "i8", "u1", "u2", "u4", ">u8", "b1"]
)
def test_the_type_comes_from_the_file(run, code):
    x = np.array([0, 1, 100, -3]).astype(code)
    assert_same(run("x", x), x.astype(x.dtype.newbyteorder("=")))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 40])
def test_odd_shapes(run, shape):
    assert_same(run("x + 1", np.ones(shape, "f4")), np.full(shape, 2, "f4"))


def test_files_broadcast(run):
    a, b = np.arange(6, dtype="f4").reshape(2, 3), np.array([[10], [20]], "i1")
    assert_same(run("f(a: f32, b: i8) -> f32 { a + b }", a, b), a + b)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("bf16", ml_dtypes.bfloat16),
        ("f8e4m3", ml_dtypes.float8_e4m3fn),
        ("f8e5m2", ml_dtypes.float8_e5m2),
    ],
)
def test_types_that_numpy_lacks(run, name, dtype):
    x = np.array([0.1, -3, 17], "f4")
    expected = x.astype(dtype) * dtype(2)
    assert_same(run("x*2", x, options=["--dtype", name]), expected.astype("f4"))
    assert_same(run("x*2", x.astype(dtype), options=["--dtype", name]).view(dtype), expected)
    assert "--dtype" in run("x*2", x.astype(dtype))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}], object), "pickled Python objects"),
        (np.zeros(2, "c8"), "unsupported type '<c8'"),
        (np.array(["text"]), "unsupported type"),
        (np.zeros(2, [("a", "f4")]), "records"),
        (b"PK\3\4" + bytes(40), ".npz archive"),
        (b"1,2,3\n4,5,6\n7,8,9\n", "not a .npy file"),
        (b"\x93NUMPY\4\0" + bytes(40), "version 4"),
    ],
)
def test_refusals(run, array, message):
    assert message in run("x", array)


def test_open_types_and_shapes_come_from_the_files(run):
    x, w = np.arange(24, dtype="f2").reshape(2, 3, 4), np.array([1, -1, 2, 0], "i1")
    dot = "dot(x, w per column) { sum(x*w) }"
    assert_same(run(dot, np.asfortranarray(x), w), x @ w)
    dy = np.arange(6, dtype="f2").reshape(2, 3)
    assert_same(run(dot, dy, x, w, options=["--backward"]), dy[..., None] * w)
    assert "holds i8, but 'b' is f16" in run("f(a: T, b: T) { a + b }", x, w)
    assert "--dtype" in run(dot, x.astype(ml_dtypes.bfloat16), w)


def test_a_table_keeps_its_other_rows(run, tmp_path):
    table, x = np.arange(8, dtype="f4").reshape(4, 2), np.array([[-1, -2], [-3, -4]], "f4")
    np.save(tmp_path / "table.npy", table)
    write = "write(x: T, slot per row) -> T[slot] { x }"
    table[2] = x[0]
    assert_same(run(write, x, np.array([2, 9]), options=["--table", tmp_path / "table.npy"]), table)


def test_four_bit_files_hold_two_values_in_a_byte(run):
    x, packed = np.array([[0.5, -6], [1.5, 0]], "f4"), np.array([[0xF1], [0x03]], "u1")
    assert_same(run("f(x) -> f4e2m1 { x }", x), packed)
    assert_same(run("f(x: f4e2m1) -> f32 { x }", packed), x)
    assert "must hold u8" in run("f(x: i4) -> f32 { x }", x)


def test_a_file_of_another_type_is_not_converted(run):
    assert "holds f64, but 'x' is f16" in run("x", np.ones(3), options=["--dtype", "f16"])


def test_a_cut_file_is_refused_and_the_old_output_kept(run, tmp_path):
    x = np.arange(8, dtype="f4")
    assert_same(run("x", x), x)
    whole = (tmp_path / "in0.npy").read_bytes()
    for size in (20, 127, len(whole) - 1):
        assert "cut short" in run("x + 1", whole[:size])
    assert "cut short" in run(
        "x", whole.replace(b"(8,), }" + b" " * 19, b"(9223372036854775807,), } ")
    )
    assert_same(np.load(tmp_path / "out.npy"), x)
