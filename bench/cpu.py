"""The CPU back end beside NumPy, on fused activations. Both are given their output's array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import hipjit
from common import median_seconds, table

ACTIVATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "relu(x)": lambda x, y: np.maximum(x, 0, out=y),
    "tanh(x)": lambda x, y: np.tanh(x, out=y),
    "sigmoid(x)": lambda x, y: np.divide(1, 1 + np.exp(-x), out=y),
    "x/(1+expf(-x))": lambda x, y: np.divide(x, 1 + np.exp(-x), out=y),
    "softplus(x)": lambda x, y: np.log1p(np.exp(x), out=y),
    "mish(x)": lambda x, y: np.multiply(x, np.tanh(np.log1p(np.exp(x))), out=y),
    "gelu_tanh(x)": lambda x, y: np.multiply(
        0.5 * x, 1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)), out=y
    ),
    "elu(x)": lambda x, y: np.add(np.maximum(x, 0), np.expm1(np.minimum(x, 0)), out=y),
    "hardswish(x)": lambda x, y: np.multiply(x, np.clip(x / 6 + 0.5, 0, 1), out=y),
}
SIZES = [(dtype, power) for dtype in ("f2", "f4") for power in (12, 17, 24)]


def lead(expression: str, dtype: str, power: int) -> str:
    x = np.random.default_rng(1).uniform(-6, 6, 2**power).astype(dtype)
    ours, theirs = np.empty_like(x), np.empty_like(x)
    times = median_seconds(
        partial(hipjit.unary(expression), x, out=ours), partial(ACTIVATIONS[expression], x, theirs)
    )
    np.testing.assert_allclose(ours, theirs, atol=50 * np.finfo(x.dtype).eps)
    return f"{times[1] / times[0]:.1f}x"


header = [f"Lead over NumPy {np.__version__}"] + [
    f"f{8 * int(dtype[1])}, 2^{power}" for dtype, power in SIZES
]
print(
    table(header, ([f"`{name}`", *(lead(name, *size) for size in SIZES)] for name in ACTIVATIONS))
)
