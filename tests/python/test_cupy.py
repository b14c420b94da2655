"""The module with CuPy arrays, which need a GPU."""

import pytest

import hipjit

cupy = pytest.importorskip("cupy")


def test_the_result_is_a_cupy_array() -> None:
    x = cupy.random.standard_normal((70, 33), dtype="f4")
    for view in (x, x.T, x[::-1, ::2], x[:0]):
        y = hipjit.unary("x/(1+expf(-x))")(view)
        assert isinstance(y, cupy.ndarray)
        cupy.testing.assert_allclose(y, view / (1 + cupy.exp(-view)), rtol=2e-6)
    mask = hipjit.define("f(a: f32, b: f32) -> bool { a > b }")(x, x[0])
    cupy.testing.assert_array_equal(mask, x > x[0])


def test_reductions_and_their_scratch() -> None:
    x = cupy.random.standard_normal((5000, 33), dtype="f4")
    rows, columns = hipjit.define("f(x) { sum(x), sum(x, per column) }")(x)
    cupy.testing.assert_allclose(rows, x.sum(1), atol=1e-4)
    cupy.testing.assert_allclose(columns, x.sum(0), atol=1e-2)


def test_work_is_queued_on_the_current_stream() -> None:
    kernel = hipjit.unary("x + 1")
    x, large = kernel(cupy.zeros(1 << 20, "f4")), cupy.ones((8192, 8192), "f4")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for _ in range(200):
            large += 1
        x.fill(5)
        y = kernel(x)
    stream.synchronize()
    assert (y == 6).all()
