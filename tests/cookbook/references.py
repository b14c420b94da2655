"""What each recipe should give, from NumPy in f64, and the operands to try it on.

An expected array of f64 allows for f32 arithmetic. Any other type must match exactly.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn, float8_e8m0fnu


@dataclass
class Case:
    name: str
    reference: object
    inputs: dict
    scalars: dict
    dtype: str | None


CASES = []
random = np.random.default_rng(17)


def case(name, reference, dtype=None, **operands):
    inputs = {key: value for key, value in operands.items() if isinstance(value, np.ndarray)}
    scalars = {key: value for key, value in operands.items() if key not in inputs}
    CASES.append(Case(name, reference, inputs, scalars, dtype))


def normal(*shape):
    return random.normal(size=shape).astype("f4")


def positive(*shape):
    return np.array(random.uniform(0.5, 2, shape), "f4")


def any_bytes(*shape):
    return random.integers(0, 256, shape, "u1")


def philox(key, counter):
    words, keys = [counter % 2**32, counter >> 32, 0, 0], [key % 2**32, key >> 32]
    for _ in range(10):
        first, second = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [second[0] ^ words[1] ^ keys[0], second[1], first[0] ^ words[3] ^ keys[1], first[1]]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words


def random_bits(seed, shape):
    return np.array([philox(int(seed), i) for i in range(np.prod(shape) // 4)]).reshape(shape)


def uniform(seed, shape):
    return (random_bits(seed, shape) // 512 + 0.5) / 2**23


# Norms


def rms(x, eps):
    return x / np.sqrt((x**2).mean(-1, keepdims=True) + eps)


def standardise(x, eps):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)


def add_rms(x, residual, w, eps):
    return rms(x + residual, eps) * w, x + residual


X, W = normal(2, 3, 32), normal(32)
NORM = {"x": X, "w": W, "eps": 0.01}
case("rms_llama", lambda x, w, eps: rms(x, eps) * w, **NORM)
case("rms_gemma", lambda x, w, eps: rms(x, eps) * (1 + w), **NORM)
case("add_rms", add_rms, x=X, residual=normal(2, 3, 32), w=W, eps=0.01)
case("norm", lambda x, w, b, eps: standardise(x, eps) * w + b, **NORM, b=normal(32))
case(
    "ada_ln",
    lambda x, scale, shift, eps: standardise(x, eps) * (1 + scale) + shift,
    x=X,
    scale=normal(2, 1, 32),
    shift=normal(2, 1, 32),
    eps=0.01,
)

# Rotary embeddings, as products of complex numbers

ANGLES = np.outer(np.arange(9), 10000 ** -(np.arange(16) / 16))
ROPE = {"cache": np.hstack([np.cos(ANGLES), np.sin(ANGLES)]).astype("f4"), "pos": np.c_[[8, 3]]}
TABLE_ROWS = 12


def rope_halves(x, cache, pos):
    turned = (x[..., :16] + 1j * x[..., 16:]) * np.exp(1j * ANGLES[pos])
    return np.concatenate([turned.real, turned.imag], -1)


def rope_pairs(x, cache, pos):
    return (x.view(complex) * np.exp(1j * ANGLES[pos])).view(float)


def norm_rope(q, w, cache, pos, eps):
    return rope_halves(rms(q, eps) * w, cache, pos)


def norm_rope_store(k, w, cache, pos, slot, eps, heads):
    table = np.zeros((TABLE_ROWS // heads, heads, 32))
    is_kept = slot[:, 0] >= 0
    table[slot[is_kept, 0]] = norm_rope(k, w, cache, pos, eps)[is_kept]
    return table.reshape(TABLE_ROWS, 32)


case("rope_halves", rope_halves, x=X, **ROPE)
case("rope_pairs", rope_pairs, x=X, **ROPE)
case("norm_rope", norm_rope, q=X, w=W, **ROPE, eps=0.01)
case("norm_rope_store", norm_rope_store, k=X, w=W, **ROPE, slot=np.c_[[-1, 2]], eps=0.01, heads=3)

# Softmax, losses and sampling


def probabilities(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def attend(x, scale, cap, queries):
    weights = np.tril(np.exp(cap * np.tanh(x * scale / cap)), x.shape[-1] - queries)
    return weights / weights.sum(-1, keepdims=True)


def smooth_loss(x, target, smoothing, z):
    wanted = np.eye(32)[target.clip(0)] * (1 - smoothing) + smoothing / 32
    loss = -(wanted * np.log(probabilities(x))).sum(-1) + z * np.log(np.exp(x).sum(-1)) ** 2
    return loss * (target >= 0)


def kl(student, teacher):
    p = probabilities(teacher)
    return np.log((p / probabilities(student)) ** p).sum(-1)


def gumbel(x, seed, temperature):
    waits = -np.log([uniform(own, x.shape[1:]) for own in seed])
    return (waits / probabilities(x / temperature)).argmin(-1)


case("attend", attend, x=X * 4, scale=0.7, cap=3.0, queries=3)
TARGETS = np.array([[0, 31, -100], [7, -1, 7]])
case("smooth_loss", smooth_loss, x=X, target=TARGETS, smoothing=0.1, z=0.01)
case("kl", kl, student=X, teacher=np.where(W > 1, -np.inf, normal(2, 3, 32)))
case("greedy", lambda x: x.argmax(-1), x=X.round())
SEEDS = random.integers(0, 2**64, 20, "u8")
case("gumbel", gumbel, x=normal(20, 32), seed=SEEDS, temperature=0.8)

# Eight bits

WIDE = normal(3, 256) * np.array([[1], [0], [300]], "f4")
WIDE_W = normal(256)
LARGEST = {"f8": 448, "i8": 127}


def to_f8(x):
    return x.clip(-448, 448).astype(float8_e4m3fn)


def spread(scales, like):
    return np.repeat(scales, like.size // scales.size).reshape(like.shape)


def largest_of(x, group):
    return abs(x).reshape(len(x), -1, group).max(-1)


def quantise(kind, level, x):
    largest = {"tensor": abs(x).max(), "row": abs(x).max(-1), "group": largest_of(x, 128)}[level]
    scale = np.maximum(largest, 1e-10) / LARGEST[kind]
    ratio = x / spread(scale, x)
    return to_f8(ratio) if kind == "f8" else ratio.round().astype("i1"), scale


def swiglu(x):
    gate, up = np.split(x, 2, -1)
    return gate * (1 + np.tanh(gate / 2)) / 2 * up


def add_rms_f8(x, residual, w, eps):
    y, h = add_rms(x, residual, w, eps)
    return *quantise("f8", "row", y), h


def dequantise(q, s):
    return (q.astype(float) * spread(s, q)).astype(bfloat16)


for level, shape in {"tensor": (), "row": (3,), "group": (3, 2)}.items():
    for kind in LARGEST:
        case(f"{kind}_{level}", partial(quantise, kind, level), x=WIDE)
    case(f"from_{level}", dequantise, q=any_bytes(3, 256).view("i1"), s=positive(*shape))
    case(f"from_{level}", dequantise, "f8e4m3", q=to_f8(WIDE).astype("f4"), s=positive(*shape))
case("add_rms_f8", add_rms_f8, x=WIDE, residual=normal(3, 256), w=WIDE_W, eps=0.01)
case("rms_i8", lambda x, w, eps: quantise("i8", "row", rms(x, eps) * w), x=WIDE, w=WIDE_W, eps=0.01)
case("swiglu_f8", lambda x: quantise("f8", "group", swiglu(x)), x=normal(3, 512))
case("swiglu_i8", lambda x: quantise("i8", "row", swiglu(x)), x=normal(3, 512))

# Block formats


def nibbles(packed):
    return np.stack([packed % 16, packed // 16], -1).reshape(len(packed), -1)


def to_f4(x):
    codes = x.clip(-6, 6).astype(float4_e2m1fn).view("u1")
    return codes[:, ::2] + 16 * codes[:, 1::2]


def from_f4(packed):
    return nibbles(packed).view(float4_e2m1fn).astype(float)


def to_mx(convert, top_exponent, x):
    largest = largest_of(x, 32)
    scale = 2.0 ** np.where(largest, np.frexp(largest)[1] - 1 - top_exponent, -127)
    return convert(x / spread(scale, x)), scale.astype(float8_e8m0fnu)


def nvfp4(x, gain):
    scale = to_f8(largest_of(x, 16) / 6 * gain)
    step = spread(scale.astype(float), x) / gain
    return to_f4(np.divide(x, step, out=np.zeros_like(x), where=step != 0)), scale


def from_int4(q, zero, s):
    values = nibbles(q).astype(float)
    return (values - spread(zero, values)) * spread(s, values)


def from_nf4(q, code, largest):
    return dequantise(code[nibbles(q // 16 + q % 16 * 16)], largest)


def from_q4_0(q, d):
    return np.hstack([q % 16 - 8.0, q // 16 - 8.0]) * d[:, None]


PACKED, POWERS = any_bytes(3, 128), np.exp2(random.integers(-60, 60, (3, 8))).astype("f4")
case("mxfp8", partial(to_mx, to_f8, 8), x=WIDE)
case("mxfp4", partial(to_mx, to_f4, 2), x=WIDE)
case("from_mx", dequantise, "f8e4m3", q=to_f8(WIDE).astype("f4"), s=POWERS)
case("from_mx", lambda q, s: dequantise(from_f4(q), s), "f4e2m1", q=PACKED, s=POWERS)
case("nvfp4", nvfp4, x=WIDE, gain=np.array(448 * 6 / abs(WIDE).max(), "f4"))
case(
    "from_nvfp4",
    lambda q, s, gain: dequantise(from_f4(q), s / gain),
    q=PACKED,
    s=to_f8(positive(3, 16)).astype("f4"),
    gain=positive(),
)
case("from_int4", from_int4, q=PACKED, zero=any_bytes(3, 2) % 16, s=positive(3, 2))
case("from_nf4", from_nf4, q=PACKED, code=np.sort(normal(16)), largest=positive(3, 4))
HALVES = normal(5).astype("f2")
case("from_q8_0", lambda q, d: q * d[:, None], q=any_bytes(5, 32).view("i1"), d=HALVES)
case("from_q4_0", from_q4_0, q=any_bytes(5, 16), d=HALVES)

# Look-ups and mixtures


def embed(table, token):
    return np.vstack([table, np.full(32, np.nan)])[token]


def merge(a, b, lse_a, lse_b):
    mass_a, mass_b = np.exp(lse_a)[..., None], np.exp(lse_b)[..., None]
    return (a * mass_a + b * mass_b) / (mass_a + mass_b), np.log(mass_a + mass_b)[..., 0]


case("embed", embed, table=normal(5, 32), token=np.array([[4, 0], [5, 4]]))
case(
    "mix_experts",
    lambda y, weight: (y @ weight.swapaxes(1, 2))[..., 0],
    y=np.asfortranarray(normal(3, 32, 4)),
    weight=positive(3, 1, 4),
)
UNSEEN = np.where(TARGETS < 0, -np.inf, normal(2, 3))
case("merge", merge, a=X, b=normal(2, 3, 32), lse_a=UNSEEN, lse_b=normal(2, 3))

# Training

DRAWN = uniform(SEEDS[0], X.shape)


def dropout_add_norm(x, residual, w, b, seed, p, eps):
    h = residual + x * (p <= DRAWN) / (1 - p)
    return standardise(h, eps) * w + b, h


def stochastic(x, seed):
    step = 2.0 ** (np.frexp(x)[1] - 8)
    chance = random_bits(seed, x.shape) // 2**16 / 2**16
    return (np.sign(x) * np.floor(abs(x) / step + chance) * step).astype(bfloat16)


def adamw(p, m, v, g, total, lr, beta1, beta2, eps, decay, step, max_norm):
    g = g * min(1, max_norm / (total**0.5 + 1e-6))
    m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2
    unbiased_m, unbiased_v = m / (1 - beta1**step), v / (1 - beta2**step)
    return p - lr * (unbiased_m / (unbiased_v**0.5 + eps) + decay * p), m, v


case(
    "dropout_add_norm",
    dropout_add_norm,
    x=X,
    residual=normal(2, 3, 32),
    w=W,
    b=normal(32),
    seed=SEEDS[:1],
    p=0.25,
    eps=0.01,
)
case("stochastic", stochastic, x=np.append(WIDE, np.float32([np.nan, np.inf, -np.inf, 1])), seed=5)
case("add_squares", lambda g, total: total + (g**2).sum(), g=X, total=positive())
STATE = {"p": X, "m": normal(2, 3, 32), "v": positive(2, 3, 32), "g": normal(2, 3, 32)}
SETTINGS = {"lr": 0.1, "beta1": 0.9, "beta2": 0.95, "eps": 1e-3, "decay": 0.1, "step": 3}
for limit in (1, 100):
    case("adamw", adamw, **STATE, total=np.array(200, "f4"), **SETTINGS, max_norm=limit)
