"""The cookbook's recipes as cases, on shapes that are drawn around each one's usual size."""

import math
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F

from gpu import spellings as sp
from gpu.row_ops import EPS, RowOp, Shape

MANIFEST = (Path(__file__).resolve().parents[2] / "manifests/cookbook.txt").read_text()
USUAL_ELEMENTS, I8 = 2**25, torch.int8

# Each gives the shape of one token.
Token = Callable[[random.Random], Shape]


def _between(least: int, most: int, step: int) -> Token:
    return lambda draw: (int(least * (most / least) ** draw.random()) // step * step,)


HIDDEN, GATES = _between(1024, 8192, 128), _between(8192, 57344, 256)
KEYS, VOCABULARY = _between(512, 16384, 64), _between(32000, 262144, 64)


def _heads(draw: random.Random) -> Shape:
    return draw.choice((8, 16, 32, 40, 64)), draw.choice((64, 128, 256))


def _vocabulary(draw: random.Random) -> Shape:
    """One in three is not padded."""
    return (VOCABULARY(draw)[0] + (draw.randrange(64) if draw.random() < 1 / 3 else 0),)


def _image(draw: random.Random) -> Shape:
    return draw.choice((256, 1024)), *_between(768, 3072, 128)(draw)


def _experts(draw: random.Random) -> Shape:
    return *HIDDEN(draw), draw.choice((2, 4, 8))


RECIPES: dict[str, tuple[RowOp, Token]] = {}


def _recipe(
    name: str, inputs: str, spelling: Callable[..., Any], token: Token = HIDDEN, **more: Any
) -> None:
    forward, *backward = re.findall(rf"\b{name}\(\w+[:,].*", MANIFEST)
    scalars = {"eps": EPS} if re.search(r"\beps\b", forward) else {}
    op = RowOp(
        forward, inputs, spelling, ties=1e-3, scalars=scalars | more.pop("scalars", {}), **more
    )
    RECIPES[name] = op, token
    if backward:
        # The gradient of a rotation does not depend on what is turned.
        unread = (0,) if name.startswith("rope") else ()
        RECIPES[f"{name} backward"] = replace(op, gradients="backward", unread=unread), token


_recipe("rms_llama", "xw", sp.rms, liger=sp.liger_rms)
_recipe(
    "rms_gemma",
    "xw",
    lambda x, w: sp.rms(x.float(), 1 + w.float()).to(x.dtype),
    liger=lambda liger, x, w: liger.liger_rms_norm(x, w, EPS, 1.0, "gemma", False),
)
_recipe(
    "add_rms",
    "xxw",
    sp.add_rms,
    liger=lambda liger, *x: liger.liger_fused_add_rms_norm(*x, EPS, in_place=False),
)
_recipe("norm", "xww", sp.layer, liger=sp.liger_layer)
_recipe("ada_ln", "xmm", lambda x, a, b: F.layer_norm(x, x.shape[-1:]) * (1 + a) + b, _image)
_recipe("rope_halves", "xcp", sp.rope, _heads)
_recipe("rope_pairs", "xcp", sp.rope_pairs, _heads)
_recipe("norm_rope", "xwcp", sp.norm_rope, _heads)
_recipe(
    "norm_rope_store",
    "xwcpoy",
    sp.norm_rope_store,
    lambda _: (8, 128),
    scalars={"heads": 8},
    unread=(5,),
    fills_table=True,
)
_recipe("attend", "x", sp.attend, KEYS, scalars={"scale": 0.125, "cap": 30, "queries": 16})
_recipe(
    "smooth_loss",
    "xt",
    lambda x, t: sp.loss(x, t, 0.1) + 1e-4 * x.float().logsumexp(-1) ** 2,
    _vocabulary,
    scalars={"smoothing": 0.1, "z": 1e-4},
)
_recipe("kl", "xy", sp.kl, _vocabulary)
_recipe("greedy", "x", lambda x: x.argmax(-1), _vocabulary)
_recipe("gumbel", "xu", sp.gumbel, _vocabulary, scalars={"temperature": 0.7}, checked=False)
_recipe("f8_tensor", "x", lambda x: sp.quantise(x, axes=(0, 1)), rereads=True)
_recipe("f8_row", "x", sp.quantise)
_recipe("f8_group", "x", lambda x: sp.quantise(x, group=128))
_recipe("i8_tensor", "x", lambda x: sp.quantise(x, I8, axes=(0, 1)), rereads=True)
_recipe("i8_row", "x", lambda x: sp.quantise(x, I8))
_recipe("i8_group", "x", lambda x: sp.quantise(x, I8, 128))
_recipe("add_rms_f8", "xxw", sp.add_rms_f8)
_recipe("rms_i8", "xw", lambda x, w: sp.quantise(sp.rms(x, w), I8))
_recipe("swiglu_f8", "x", lambda x: sp.quantise(sp.swiglu(x), group=128), GATES)
_recipe("swiglu_i8", "x", lambda x: sp.quantise(sp.swiglu(x), I8), GATES)
_recipe("from_tensor", "qe", lambda q, s: (q.float() * s).bfloat16())
_recipe("from_row", "qr", lambda q, s: sp.dequantise(q, s[:, None]))
_recipe("from_group", "qg", sp.dequantise)
_recipe("mxfp8", "x", lambda x: sp.mx(x, 8))
_recipe("mxfp4", "x", lambda x: sp.mx(x, 2))
_recipe("from_mx", "qE", sp.dequantise)
_recipe("nvfp4", "xe", sp.nvfp4)
_recipe("from_nvfp4", "nFe", lambda q, s, gain: sp.dequantise(sp.from_f4(q), s.float() / gain))
_recipe("from_int4", "nZG", lambda q, zero, s: sp.dequantise(sp.nibbles(q), s, zero))
_recipe("from_nf4", "nBL", lambda q, code, s: sp.dequantise(code[sp.nibbles(q, -1).int()], s))
_recipe("from_q8_0", "8d", lambda q, d: q.float() * d[..., None], lambda _: (128, 32))
_recipe(
    "from_q4_0",
    "4d",
    lambda q, d: (torch.cat([q & 15, q >> 4], -1).float() - 8) * d[..., None],
    lambda _: (128, 32),
)
_recipe("embed", "xo", lambda table, token: F.embedding(token, table))
_recipe("mix_experts", "XW", lambda y, w: (y * w).sum(-1).to(y.dtype), _experts)
_recipe("merge", "xxrr", sp.merge, _heads)
_recipe(
    "dropout_add_norm",
    "xxwwz",
    lambda *x: sp.dropout_norm(*x[:-1]),
    scalars={"p": 0.1},
    checked=False,
)
_recipe("stochastic", "f", sp.stochastic, scalars={"seed": 7}, checked=False)
_recipe("add_squares", "xe", lambda g, total: total + g.float().square().sum())
_recipe("adamw", "ffvxe", sp.adamw, scalars=sp.ADAMW)
assert len(RECIPES) == MANIFEST.count("{"), "each line of the cookbook's manifest needs a case"


def drawn(seed: int, size: str) -> Iterator[tuple[str, Shape]]:
    """A shape for each recipe: "one" token, "some" to the usual size, or "large", to ten times."""
    for name, (_, token) in RECIPES.items():
        draw = random.Random(f"{seed} {size} {name}")
        each = token(draw)
        usual = USUAL_ELEMENTS / math.prod(each)
        count = {"one": 1, "some": usual ** draw.random(), "large": usual * 10 ** draw.random()}
        yield name, (math.ceil(count[size]), *each)
