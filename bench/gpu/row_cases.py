"""The headline kernels with reductions, views and tables, and their shapes."""

import random

import torch
import torch.nn.functional as F

from gpu import spellings as sp
from gpu.row_ops import RowOp, Shape

_RMS = "f(x, w per column) { x * rsqrt(mean(x*x) + 1e-5) * w }"
_LAYER = "f(x, w per column, b per column) { layer_norm(x, 1e-5)*w + b }"
_LOSS = "f(x, t: i64 per row) -> f32 { cross_entropy(x, t) }"
_SCALED = "s = max(max(abs(y){}), 1e-10)/448"
_TABLE = "cache: f32[] per column, at: i64 per row"
_TURNED = "c, s = halves(cache[at]); concat(a*c - b*s, b*c + a*s)"

OPS = {
    "RMSNorm": RowOp(_RMS, "xw", sp.rms, liger=sp.liger_rms),
    "LayerNorm": RowOp(_LAYER, "xww", sp.layer, liger=sp.liger_layer),
    "add, RMSNorm, f8": RowOp(
        "f(x: T, r: T, w per column) -> (f8e4m3, f32 per row, T)"
        f" {{ h = x + r; y = rms_norm(h, 1e-5)*w; {_SCALED.format('')}; y/s, s, h }}",
        "xxw",
        sp.add_rms_f8,
    ),
    "softmax": RowOp(
        "f(x) { e = exp(x - max(x)); e / sum(e) }",
        "x",
        lambda x: x.softmax(-1),
        liger=lambda liger, x: liger.liger_softmax(x),
    ),
    "cross-entropy": RowOp(_LOSS, "xt", sp.loss),
    "sum of squares": RowOp(
        "f(x) -> f32 { sum(x*x, per tensor) }",
        "x",
        lambda x: torch.linalg.vector_norm(x, dtype=torch.promote_types(x.dtype, torch.float)) ** 2,
    ),
    "column sums": RowOp("f(x) { sum(x, per column) }", "x", lambda x: x.sum(0)),
    "argmax": RowOp("f(x) { argmax(x) }", "x", lambda x: x.argmax(-1)),
    "RMSNorm backward": RowOp(_RMS, "xw", sp.rms, "backward", liger=sp.liger_rms),
    "LayerNorm backward": RowOp(_LAYER, "xww", sp.layer, "backward", liger=sp.liger_layer),
    "bias + GELU backward": RowOp(
        "f(x, b per column) { gelu(x + b) }", "xw", lambda x, b: F.gelu(x + b), "backward"
    ),
    "cross-entropy and gradient": RowOp(_LOSS, "xt", sp.loss, "value_and_grad"),
    "SwiGLU, f8 per 128": RowOp(
        "f(x) -> (f8e4m3, f32 per 128) { gate, up = halves(x); y = silu(gate)*up;"
        f" {_SCALED.format(', per 128')}; y/s, s }}",
        "x",
        lambda x: sp.quantise(sp.swiglu(x), group=128),
    ),
    "f8 per row": RowOp(
        f"f(y) -> (f8e4m3, f32 per row) {{ {_SCALED.format('')}; y/s, s }}", "x", sp.quantise
    ),
    "MXFP4": RowOp(
        "f(x) -> (f4e2m1, f8e8m0 per 32) { s = f8e8m0(max(abs(x), per 32)/4); x/s, s }",
        "x",
        lambda x: sp.mx(x, 2, nearest=True),
    ),
    "f8 to bf16": RowOp("f(q, s) -> bf16 { q*s }", "qs", lambda q, s: (q.float() * s).bfloat16()),
    "RoPE": RowOp(f"f(x: T, {_TABLE}) -> T {{ a, b = halves(x); {_TURNED} }}", "xcp", sp.rope),
    "QK-norm, RoPE": RowOp(
        f"f(x: T, w per column, {_TABLE}) -> T {{ a, b = halves(rms_norm(x, 1e-5)*w); {_TURNED} }}",
        "xwcp",
        sp.norm_rope,
    ),
    "dropout, add, LayerNorm": RowOp(
        "f(x, r, w per column, b per column)"
        " { h = (uniform(7) < 0.1 ? 0 : x/0.9) + r; layer_norm(h, 1e-5)*w + b, h }",
        "xxww",
        sp.dropout_norm,
        checked=False,
    ),
    "Gumbel sampling": RowOp(
        "f(x, seed: i64 per row) -> i64 { argmax(x/0.7 - log(-log(uniform(seed)))) }",
        "xt",
        sp.gumbel,
        checked=False,
    ),
}

HEADLINE: list[tuple[str, Shape]] = [
    ("RMSNorm", (16384, 4096)),
    ("RMSNorm", (524288, 128)),
    ("LayerNorm", (65536, 1152)),
    ("add, RMSNorm, f8", (16384, 4096)),
    ("softmax", (2048, 32768)),
    ("softmax", (2048, 50257)),
    ("softmax", (1024, 131072)),
    ("cross-entropy", (4096, 128256)),
    ("sum of squares", (2**27,)),
    ("column sums", (32768, 4096)),
    ("RMSNorm", (1, 4096)),
    ("add, RMSNorm, f8", (32, 7168)),
    ("softmax", (1, 131072)),
    ("argmax", (1, 151936)),
    ("argmax", (64, 151936)),
    ("RMSNorm backward", (16384, 4096)),
    ("RMSNorm backward", (65536, 1152)),
    ("LayerNorm backward", (16384, 4096)),
    ("bias + GELU backward", (16384, 4096)),
    ("cross-entropy and gradient", (4096, 128256)),
    ("SwiGLU, f8 per 128", (8192, 28672)),
    ("f8 per row", (16384, 7168)),
    ("MXFP4", (16384, 7168)),
    ("f8 to bf16", (16384, 7168)),
    ("RoPE", (16384, 32, 128)),
    ("QK-norm, RoPE", (16384, 32, 128)),
    ("dropout, add, LayerNorm", (16384, 4096)),
    ("Gumbel sampling", (64, 151936)),
]


def drawn(seed: int, count: int) -> list[tuple[str, Shape]]:
    """Shapes that nothing was tuned to, of 2^16 to 2^27 elements. One row in five is ragged."""
    draw, cases = random.Random(seed), []
    names = [name for name, op in OPS.items() if "p" not in op.inputs and "per 1" not in op.text]
    for name in draw.choices(names, k=count):
        step = 1 if draw.random() < 0.2 and name != "MXFP4" else 64
        columns = (
            int(2 ** draw.uniform(6, 17 if "w" not in OPS[name].inputs else 14)) // step * step
        )
        cases.append((name, (max(int(2 ** draw.uniform(16, 27)) // columns, 1), columns)))
    return list(cases)
