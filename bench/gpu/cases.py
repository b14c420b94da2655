"""What is measured: each op as every library spells it, and the operands' layouts."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

Tensor = Any
F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
F8 = torch.float8_e4m3fn
TYPE_NAMES = {F16: "f16", BF16: "bf16", F32: "f32", F64: "f64", F8: "f8e4m3"}


@dataclass(frozen=True)
class Op:
    inputs: str
    hipjit: str
    torch: Callable[..., Tensor]
    cuda: str  # C++, for jiterator and CuPy, with the inputs in the compute type T
    torch_out: Callable[..., Tensor] | None = None  # where eager can write to a given output
    backward: bool = False


def _heavy(x: Tensor) -> Tensor:
    return x.abs().pow(1.7) * x.sin() + x.erf() * (x * x).log1p()


def _gelu(x: Tensor) -> Tensor:
    return F.gelu(x.half()).to(F8) if x.dtype == F8 else F.gelu(x)


SILU = Op("x", "x/(1+expf(-x))", F.silu, "x / (T(1) + ::exp(-x))", torch.ops.aten.silu.out)
GELU = Op("x", "gelu(x)", _gelu, "T(0.5) * x * (T(1) + ::erf(x * T(0.7071067811865476)))")
MISH = Op("x", "mish(x)", F.mish, "x * ::tanh(::log1p(::exp(x)))")
HEAVY = Op(
    "x",
    "pow(abs(x),1.7)*sin(x)+erf(x)*log1p(x*x)",
    _heavy,
    "::pow(::fabs(x), T(1.7)) * ::sin(x) + ::erf(x) * ::log1p(x * x)",
)
SWIGLU = Op("x u", "silu(x)*u", lambda x, u: F.silu(x) * u, "x / (T(1) + ::exp(-x)) * u")
BIAS_GELU = Op(
    "x b",
    "gelu(x + b)",
    lambda x, b: F.gelu(x + b),
    "T(0.5) * (x + b) * (T(1) + ::erf((x + b) * T(0.7071067811865476)))",
)
MISH_BACKWARD = Op(
    "g x",
    "mish(x)",
    torch.ops.aten.mish_backward,
    "g * (::tanh(::log1p(::exp(x))) + x / (T(1) + ::exp(-x)) *"
    " (T(1) - ::tanh(::log1p(::exp(x))) * ::tanh(::log1p(::exp(x)))))",
    backward=True,
)

# Each takes a number K, so that no library has seen it before.
NEW_EXPRESSIONS = [
    Op(
        "x",
        "x/(1+expf(-K*x))",
        lambda x, k: x / (1 + (-k * x).exp()),
        "x / (T(1) + ::exp(-T(K) * x))",
    ),
    Op("x", "K*tanh(x/K)", lambda x, k: k * (x / k).tanh(), "T(K) * ::tanh(x / T(K))"),
    Op("x", "K*x*x + x", lambda x, k: k * x * x + x, "T(K) * x * x + x"),
    Op("x", "log1p(exp(K*x))", lambda x, k: (k * x).exp().log1p(), "::log1p(::exp(T(K) * x))"),
    Op(
        "x",
        "x + sinf(K*x)*sinf(K*x)/K",
        lambda x, k: x + (k * x).sin() ** 2 / k,
        "x + ::sin(T(K) * x) * ::sin(T(K) * x) / T(K)",
    ),
]


def scaled(op: Op, k: float) -> Op:
    return Op(
        op.inputs,
        op.hipjit.replace("K", str(k)),
        lambda x: op.torch(x, k),
        op.cuda.replace("K", str(k)),
    )


# Given a function that makes a random contiguous tensor of a shape, the inputs.
Layout = Callable[[Callable[..., Tensor]], tuple[Tensor, ...]]


@dataclass(frozen=True)
class Case:
    name: str
    op: Op
    layout: Layout
    dtype: Any = F16


def dense(*shape: int, inputs: int = 1) -> Layout:
    return lambda new: tuple(new(*shape) for _ in range(inputs))


def permuted(shape: tuple[int, ...], *order: int) -> Layout:
    return lambda new: (new(*shape).permute(*order),)


def transposed(rows: int, columns: int) -> Layout:
    return permuted((rows, columns), 1, 0)


def one_transposed(rows: int, width: int) -> Layout:
    return lambda new: (new(width, rows).t(), new(rows, width))


def first_half(rows: int, width: int) -> Layout:
    return lambda new: (new(rows, 2 * width)[:, :width],)


def halves(rows: int, width: int) -> Layout:
    return lambda new: tuple(new(rows, 2 * width).chunk(2, dim=1))


def interleaved(rows: int, width: int) -> Layout:
    return lambda new: tuple(new(rows, width, 2).unbind(2))


def row_bias(rows: int, width: int) -> Layout:
    return lambda new: (new(rows, width), new(width))


def column_bias(rows: int, width: int) -> Layout:
    return lambda new: (new(rows, width), new(rows, 1))


def off_by_one(count: int) -> Layout:
    return lambda new: (new(count + 1)[1:],)


def headline() -> list[Case]:
    """2^28 elements each. Every output is contiguous."""
    count, side = 2**28, 2**14
    return [
        Case("SiLU", SILU, dense(count)),
        Case("GELU (erf)", GELU, dense(count)),
        Case("Mish", MISH, dense(count)),
        Case("heavy expression", HEAVY, dense(count)),
        Case("SiLU, transposed input", SILU, transposed(side, side)),
        Case("SiLU, NCHW to NHWC", SILU, permuted((256, 256, 64, 64), 0, 2, 3, 1)),
        Case("SiLU, BSHD to BHSD", SILU, permuted((16, 4096, 32, 128), 0, 2, 1, 3)),
        Case("SiLU, half of each row", SILU, first_half(side, side)),
        Case("SiLU, input off by one", SILU, off_by_one(count)),
        Case("SwiGLU on two halves", SWIGLU, halves(side, side)),
        Case("bias + GELU", BIAS_GELU, row_bias(side, side)),
        Case("Mish backward", MISH_BACKWARD, dense(count, inputs=2)),
        Case("GELU, f8 to f8", GELU, dense(count), F8),
    ]


def drawn(seed: int) -> list[Case]:
    draw = random.Random(seed)
    cases = []
    for op, layout in [
        (SILU, dense),
        (SILU, transposed),
        (SILU, first_half),
        (SWIGLU, halves),
        (SWIGLU, interleaved),
        (SWIGLU, one_transposed),
        (BIAS_GELU, row_bias),
        (BIAS_GELU, column_bias),
    ]:
        width = round(2 ** draw.uniform(3, 14))
        rows = max(2, round(2 ** draw.uniform(16, 26)) // width)
        name = f"drawn: {layout.__name__.replace('_', ' ')} {rows}x{width}"
        dtype = draw.choice([F16, BF16, F32])
        cases.append(Case(name, op, layout(rows, width), dtype))  # type: ignore[operator]
    return cases


def sweep(seed: int) -> list[Case]:
    """Other types, sizes and shapes, to find cliffs."""
    large = 2**26
    cases = [Case(f"SiLU 2^{n}", SILU, dense(2**n)) for n in range(10, 27, 4)]
    cases += [Case(f"heavy 2^{n}", HEAVY, dense(2**n)) for n in (12, 18, 21, 24)]
    for dtype in (BF16, F32, F64):
        cases += [
            Case("SiLU 2^26", SILU, dense(large), dtype),
            Case("GELU 2^26", GELU, dense(large), dtype),
            Case("Mish backward 2^26", MISH_BACKWARD, dense(large, inputs=2), dtype),
            Case("transposed 8192x8192", SILU, transposed(8192, 8192), dtype),
        ]
    for rows in (1, 8, 64):
        cases += [
            Case(f"SwiGLU {rows}x11008", SWIGLU, halves(rows, 11008), BF16),
            Case(f"bias + GELU {rows}x3420", BIAS_GELU, row_bias(rows, 3420)),
        ]
    for width in (3, 3420, 11008):
        cases += [
            Case(f"SwiGLU, width {width}", SWIGLU, halves(large // width, width)),
            Case(f"bias + GELU, width {width}", BIAS_GELU, row_bias(large // width, width)),
        ]
    for side in (4, 9, 12, 36):
        cases += [
            Case(f"one transposed, {side} rows", SWIGLU, one_transposed(side, 2**24 // side | 1)),
            Case(f"one transposed, width {side}", SWIGLU, one_transposed(2**24 // side | 1, side)),
        ]
    return cases + [
        Case("one transposed 107x12160", SWIGLU, one_transposed(107, 12160)),
        Case("interleaved gates 4096x11008", SWIGLU, interleaved(4096, 11008)),
        Case("column broadcast 8192x8192", BIAS_GELU, column_bias(8192, 8192)),
        Case("transposed 8191x8193", SILU, transposed(8191, 8193)),
        Case("transposed 3420x11008", SILU, transposed(3420, 11008)),
        Case("transposed 257x1001", SILU, transposed(257, 1001)),
        Case("transposed 778x137", SILU, transposed(778, 137), BF16),
        Case("transposed 1001x1031", SILU, transposed(1001, 1031)),
        Case("column broadcast 690x846", BIAS_GELU, column_bias(690, 846)),
        Case("SwiGLU 301x2222", SWIGLU, halves(301, 2222)),
        Case("NCHW to NHWC, 3 channels", SILU, permuted((256, 3, 224, 224), 0, 2, 3, 1)),
        Case("NHWC to NCHW, 3 channels", SILU, permuted((256, 224, 224, 3), 0, 3, 1, 2)),
        Case("NCHW to NHWC, 49 pixels", SILU, permuted((512, 2048, 7, 7), 0, 2, 3, 1)),
        *drawn(seed),
    ]
