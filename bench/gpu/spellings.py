"""Kernels with reductions, views and tables, as a user of PyTorch would write them."""

from typing import Any

import torch
import torch.nn.functional as F

from gpu.row_ops import E8M0, EPS, F8, Tensor

Pair = tuple[Tensor, Tensor]


def rms(x: Tensor, w: Tensor) -> Tensor:
    return F.rms_norm(x, w.shape, w, EPS)


def add_rms(x: Tensor, residual: Tensor, w: Tensor) -> Pair:
    h = x + residual
    return rms(h, w), h


def layer(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.layer_norm(x, w.shape, w, b, EPS)


def dropout_norm(x: Tensor, residual: Tensor, w: Tensor, b: Tensor) -> Pair:
    h = F.dropout(x, 0.1) + residual
    return layer(h, w, b), h


def rope(x: Tensor, cache: Tensor, positions: Tensor) -> Tensor:
    (a, b), (c, s) = x.chunk(2, -1), cache[positions].chunk(2, -1)
    return torch.cat([a * c - b * s, b * c + a * s], -1).to(x.dtype)


def rope_pairs(x: Tensor, cache: Tensor, positions: Tensor) -> Tensor:
    a, b, (c, s) = x[..., ::2], x[..., 1::2], cache[positions].chunk(2, -1)
    return torch.stack([a * c - b * s, b * c + a * s], -1).flatten(-2).to(x.dtype)


def norm_rope(x: Tensor, w: Tensor, cache: Tensor, positions: Tensor) -> Tensor:
    return rope(rms(x, w), cache, positions)


def norm_rope_store(*operands: Tensor) -> Tensor:
    *inputs, slots, table = operands
    return table.index_copy_(0, slots[:, 0], norm_rope(*inputs))


def attend(x: Tensor) -> Tensor:
    """The last queries, of at most 16, are a little short of seeing every key."""
    rows, n = x.shape
    last = torch.arange(rows, device=x.device)[:, None] % 16 + n - 16
    hidden = torch.arange(n, device=x.device) > last
    return (30 * (x * 0.125 / 30).tanh()).masked_fill(hidden, -torch.inf).softmax(-1)


def loss(x: Tensor, target: Tensor, smoothing: float = 0) -> Tensor:
    return F.cross_entropy(x.float(), target, reduction="none", label_smoothing=smoothing)


def kl(student: Tensor, teacher: Tensor) -> Tensor:
    logs = student.float().log_softmax(-1), teacher.float().log_softmax(-1)
    return F.kl_div(*logs, reduction="none", log_target=True).sum(-1)


def gumbel(x: Tensor, _seeds: Tensor) -> Tensor:
    return (x / 0.7 - (-torch.rand_like(x, dtype=torch.float32).log()).log()).argmax(-1)


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.float().chunk(2, -1)
    return F.silu(gate) * up


def _groups(x: Tensor, size: int) -> Tensor:
    return x.float().unflatten(-1, (-1, size))


def quantise(y: Tensor, dtype: Any = F8, group: int = 0, axes: Any = -1) -> Pair:
    """With a scale for each row, each group, or all the `axes`."""
    parts = _groups(y, group) if group else y.float()
    scale = parts.abs().amax(axes, keepdim=True).clamp(min=1e-10) / (448 if dtype == F8 else 127)
    ratio = parts / scale if dtype == F8 else (parts / scale).round()
    return ratio.to(dtype).view(y.shape), scale.squeeze(axes)


def add_rms_f8(x: Tensor, residual: Tensor, w: Tensor) -> tuple[Tensor, ...]:
    y, h = add_rms(x, residual, w)
    return *quantise(y), h


def _to_f4(y: Tensor) -> Tensor:
    size, code = y.abs(), y.signbit().to(torch.uint8) * 8
    for step, edge in enumerate((0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5)):
        code = code + (size >= edge if step % 2 else size > edge)
    return code[..., ::2] + code[..., 1::2] * 16


def mx(x: Tensor, top_exponent: int, nearest: bool = False) -> Pair:
    """The scale's power of two is rounded down, as the standard has it, or to the nearest."""
    groups = _groups(x, 32)
    largest = groups.abs().amax(-1, keepdim=True) / 2**top_exponent
    scale = (largest if nearest else (largest.view(torch.int32) >> 23).byte().view(E8M0)).to(E8M0)
    y = (groups / scale.float()).flatten(-2)
    return _to_f4(y) if top_exponent == 2 else y.clamp(-448, 448).to(F8), scale.squeeze(-1)


def nvfp4(x: Tensor, gain: Tensor) -> Pair:
    groups = _groups(x, 16)
    scale = (groups.abs().amax(-1, keepdim=True) / 6 * gain).to(F8)
    return _to_f4((groups * gain / scale.float()).flatten(-2)), scale.squeeze(-1)


def nibbles(packed: Tensor, order: int = 1) -> Tensor:
    return torch.stack([packed & 15, packed >> 4][::order], -1).flatten(-2)


def from_f4(packed: Tensor) -> Tensor:
    code = nibbles(packed).to(torch.int16)
    return ((code & 7) << 9 | (code & 8) << 12).view(torch.float16).float() * 2**14


def dequantise(q: Tensor, scales: Tensor, zeros: Tensor | None = None) -> Tensor:
    groups = _groups(q, q.shape[-1] // scales.shape[-1])
    groups = groups if zeros is None else groups - zeros[..., None]
    return (groups * scales.float()[..., None]).flatten(-2).bfloat16()


def merge(a: Tensor, b: Tensor, lse_a: Tensor, lse_b: Tensor) -> Pair:
    lse = torch.logaddexp(lse_a, lse_b)
    mixed = a * (lse_a - lse).exp()[..., None] + b * (lse_b - lse).exp()[..., None]
    return mixed.to(a.dtype), lse


def stochastic(x: Tensor) -> Tensor:
    noisy = x.view(torch.int32) + torch.randint_like(x, 2**16, dtype=torch.int32)
    return torch.where(x.isfinite(), (noisy & -(2**16)).view(torch.float32), x).bfloat16()


ADAMW = dict(lr=1e-3, beta1=0.9, beta2=0.95, eps=1e-8, decay=0.1, step=10, max_norm=1)


def adamw(p: Tensor, m: Tensor, v: Tensor, g: Tensor, total: Tensor) -> tuple[Tensor, ...]:
    lr, beta1, beta2, eps, decay, step, max_norm = ADAMW.values()
    g = g.float() * (max_norm / (total.sqrt() + 1e-6)).clamp(max=1)
    m, v = g.lerp(m, beta1), (g * g).lerp(v, beta2)
    change = lr / (1 - beta1**step) * m / ((v / (1 - beta2**step)).sqrt() + eps)
    return p * (1 - lr * decay) - change, m, v


def liger_rms(liger: Any, x: Tensor, w: Tensor) -> Tensor:
    return liger.liger_rms_norm(x, w, EPS, in_place=False)


def liger_layer(liger: Any, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return liger.liger_layer_norm(x, w, b, EPS)
