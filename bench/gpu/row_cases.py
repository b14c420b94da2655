"""Kernels with reductions, views and tables, as hipjit and PyTorch spell them, and their shapes."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

Tensor = Any
Shape = tuple[int, ...]
EPS, F8 = 1e-5, torch.float8_e4m3fn


@dataclass(frozen=True)
class RowOp:
    text: str
    inputs: str  # a letter for each: see `operands`
    torch: Callable[..., Any]
    gradients: str = ""  # "backward" or "value_and_grad", of every float input
    checked: bool = True  # false where the libraries draw different random numbers

    @property
    def definition(self) -> str:
        return f"{self.gradients} {self.text}".strip()


def operands(op: RowOp, shape: Shape, device: str, dtype: Any) -> list[Tensor]:
    """Fresh inputs, after the output's gradient if the kernel takes one."""
    rows, n = shape[:-1], shape[-1]

    def normal(*sizes: int) -> Tensor:
        return torch.randn(sizes, device=device, dtype=dtype)

    kinds: dict[str, Callable[[], Tensor]] = {
        "x": lambda: normal(*shape),
        "w": lambda: normal(n),
        "t": lambda: torch.randint(n, rows, device=device),
        "q": lambda: normal(*shape).to(F8),
        "s": lambda: normal(*rows, 1).float(),
        "c": lambda: normal(shape[0], n).float(),
        "p": lambda: torch.arange(shape[0], device=device)[:, None],
    }
    made = [kinds[kind]() for kind in op.inputs]
    if op.gradients:
        made.insert(0, normal(*rows).float() if "t" in op.inputs else normal(*shape))
    return made


def _rms(x: Tensor, w: Tensor) -> Tensor:
    return F.rms_norm(x, w.shape, w, EPS)


def _layer(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.layer_norm(x, w.shape, w, b, EPS)


def _loss(x: Tensor, t: Tensor) -> Tensor:
    return F.cross_entropy(x.float(), t, reduction="none")


def _f8(y: Tensor) -> tuple[Tensor, Tensor]:
    scale = y.float().abs().amax(-1, keepdim=True).clamp(min=1e-10) / 448
    return (y / scale).to(F8), scale.squeeze(-1)


def _add_norm_f8(x: Tensor, r: Tensor, w: Tensor) -> tuple[Tensor, ...]:
    h = x + r
    return h, *_f8(_rms(h, w))


def _glu_f8(x: Tensor) -> tuple[Tensor, Tensor]:
    gate, up = x.float().chunk(2, -1)
    q, scale = _f8((F.silu(gate) * up).unflatten(-1, (-1, 128)))
    return q.flatten(-2), scale


def _mxfp4(x: Tensor) -> tuple[Tensor, Tensor]:
    groups = x.float().unflatten(-1, (-1, 32))
    scale = (groups.abs().amax(-1, keepdim=True) / 4).to(torch.float8_e8m0fnu)
    y = (groups / scale.float()).flatten(-2)
    size, code = y.abs(), (y < 0).to(torch.uint8) * 8
    for step, edge in enumerate((0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5)):
        code = code + (size >= edge if step % 2 else size > edge)
    return code[..., ::2] + code[..., 1::2] * 16, scale.squeeze(-1)


def _rope(x: Tensor, cache: Tensor, positions: Tensor) -> Tensor:
    (a, b), (c, s) = x.chunk(2, -1), cache[positions].chunk(2, -1)
    return torch.cat([a * c - b * s, b * c + a * s], -1).to(x.dtype)


def _dropout_norm(x: Tensor, r: Tensor, w: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    h = F.dropout(x, 0.1) + r
    return h, _layer(h, w, b)


def _gumbel(x: Tensor, _seeds: Tensor) -> Tensor:
    return (x / 0.7 - (-torch.rand_like(x, dtype=torch.float32).log()).log()).argmax(-1)


_RMS = "f(x, w per column) { x * rsqrt(mean(x*x) + 1e-5) * w }"
_LAYER = "f(x, w per column, b per column) { layer_norm(x, 1e-5)*w + b }"
_LOSS = "f(x, t: i64 per row) -> f32 { cross_entropy(x, t) }"
_SCALED = "s = max(max(abs(y){}), 1e-10)/448"
_TABLE = "cache: f32[] per column, at: i64 per row"
_TURNED = "c, s = halves(cache[at]); concat(a*c - b*s, b*c + a*s)"

OPS = {
    "RMSNorm": RowOp(_RMS, "xw", _rms),
    "LayerNorm": RowOp(_LAYER, "xww", _layer),
    "add, RMSNorm, f8": RowOp(
        "f(x: T, r: T, w per column) -> (T, f8e4m3, f32 per row)"
        f" {{ h = x + r; y = rms_norm(h, 1e-5)*w; {_SCALED.format('')}; h, y/s, s }}",
        "xxw",
        _add_norm_f8,
    ),
    "softmax": RowOp("f(x) { e = exp(x - max(x)); e / sum(e) }", "x", lambda x: x.softmax(-1)),
    "cross-entropy": RowOp(_LOSS, "xt", _loss),
    "sum of squares": RowOp(
        "f(x) -> f32 { sum(x*x, per tensor) }",
        "x",
        lambda x: torch.linalg.vector_norm(x, dtype=torch.promote_types(x.dtype, torch.float)) ** 2,
    ),
    "column sums": RowOp("f(x) { sum(x, per column) }", "x", lambda x: x.sum(0)),
    "argmax": RowOp("f(x) { argmax(x) }", "x", lambda x: x.argmax(-1)),
    "RMSNorm backward": RowOp(_RMS, "xw", _rms, "backward"),
    "LayerNorm backward": RowOp(_LAYER, "xww", _layer, "backward"),
    "bias + GELU backward": RowOp(
        "f(x, b per column) { gelu(x + b) }", "xw", lambda x, b: F.gelu(x + b), "backward"
    ),
    "cross-entropy and gradient": RowOp(_LOSS, "xt", _loss, "value_and_grad"),
    "SwiGLU, f8 per 128": RowOp(
        "f(x) -> (f8e4m3, f32 per 128) { gate, up = halves(x); y = silu(gate)*up;"
        f" {_SCALED.format(', per 128')}; y/s, s }}",
        "x",
        _glu_f8,
    ),
    "f8 per row": RowOp(
        f"f(y) -> (f8e4m3, f32 per row) {{ {_SCALED.format('')}; y/s, s }}", "x", _f8
    ),
    "MXFP4": RowOp(
        "f(x) -> (f4e2m1, f8e8m0 per 32) { s = f8e8m0(max(abs(x), per 32)/4); x/s, s }", "x", _mxfp4
    ),
    "f8 to bf16": RowOp("f(q, s) -> bf16 { q*s }", "qs", lambda q, s: (q.float() * s).bfloat16()),
    "RoPE": RowOp(f"f(x: T, {_TABLE}) -> T {{ a, b = halves(x); {_TURNED} }}", "xcp", _rope),
    "QK-norm, RoPE": RowOp(
        f"f(x: T, w per column, {_TABLE}) -> T {{ a, b = halves(rms_norm(x, 1e-5)*w); {_TURNED} }}",
        "xwcp",
        lambda x, w, cache, at: _rope(_rms(x, w), cache, at),
    ),
    "dropout, add, LayerNorm": RowOp(
        "f(x, r, w per column, b per column)"
        " { h = (uniform(7) < 0.1 ? 0 : x/0.9) + r; h, layer_norm(h, 1e-5)*w + b }",
        "xxww",
        _dropout_norm,
        checked=False,
    ),
    "Gumbel sampling": RowOp(
        "f(x, seed: i64 per row) -> i64 { argmax(x/0.7 - log(-log(uniform(seed)))) }",
        "xt",
        _gumbel,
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
