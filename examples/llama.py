"""Replaces every op of a Hugging Face Llama but its matrix products and attention."""

import sys
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.models.llama import modeling_llama as llama

from hipjit import define, donate

embed = define("embed(table[] per column, token: i64 per row) { table[token] }")
NORM = "norm(h, w per column; eps) { y = rms_norm(h, eps) * w; h%s }"
add_norm = define("f(x: T, r: T, w per column; eps) { h = T(x + r); h, rms_norm(h, eps) * w }")
turns = define("""turns(like per tensor, place: i64 per row, rate per column; scale) {
    concat(cos(place*rate), sin(place*rate)) * scale }""")
rope = define("""rope(q: Q, k: K, turns; way, group: u32) -> (Q, K[at]) { r = u32(row());
    at = r % group ? -1 : i64(r/group); c, sine = halves(turns); s = sine*way; a, b = halves(q);
    u, v = halves(k); concat(a*c - b*s, b*c + a*s), concat(u*c - v*s, v*c + u*s) }""")
swiglu = define("swiglu(gate, up) { silu(gate) * up }")
token_loss = define("loss(x, label: i64 per row) -> f32 { cross_entropy(x, label) }")
mean_loss = define("""mean_loss(loss per row, label: i64 per row; count) {
    sum(loss, per tensor) / (count > 0 ? count : sum(label >= 0, per tensor)) }""")


class Embed(torch.autograd.Function):  # type: ignore[misc]
    def forward(ctx: Any, table: Any, tokens: Any, padding: int | None) -> Any:
        ctx.call = tokens, len(table), -1 if padding is None else padding, False
        return embed(table, tokens)

    def backward(ctx: Any, dy: Any) -> Any:  # hipjit gives a table no gradient, so PyTorch does.
        return torch.ops.aten.embedding_dense_backward(dy, *ctx.call), None, None


class AddNorm(torch.autograd.Function):  # type: ignore[misc]
    def forward(ctx: Any, uses: int, eps: float, w: Any, *terms: Any) -> Any:
        h, y = (add_norm if len(terms) == 2 else define(NORM % ", y"))(*terms, w, eps=eps)
        ctx.eps, ctx.count = eps, len(terms)
        ctx.save_for_backward(h, w)  # Left to itself, autograd would save both terms of the sum.
        return h, *[y.detach() for _ in range(uses)]

    def backward(ctx: Any, dh: Any, *dy: Any) -> Any:  # It adds the gradients from each use of y.
        dh, dw = define(NORM % (", y" * len(dy))).backward(dh, *dy, *ctx.saved_tensors, eps=ctx.eps)
        return None, None, dw, *[dh] * ctx.count


class Rope(torch.autograd.Function):  # type: ignore[misc]
    def forward(ctx: Any, q: Any, k: Any, angles: Any, way: int) -> Any:
        # Each head of k is broadcast over its group of q's, and stored by the first of them.
        q, k = (x.transpose(1, 2).unflatten(2, (k.shape[1], -1)) for x in (q, k))
        ctx.back, new = (angles, -way), k.new_empty(k.shape)
        q, _ = rope(q, k, angles, way=way, group=q.shape[3], out=(None, new.flatten(0, 3)))
        return tuple(x.flatten(2, 3).transpose(1, 2) for x in (q, new))

    def backward(ctx: Any, dq: Any, dk: Any) -> Any:
        return *Rope.apply(dq, dk, *ctx.back), None, None


def normed(m: Any, x: Any, uses: int = 1) -> Any:
    return AddNorm.apply(uses, m.variance_epsilon, m.weight, *(x if isinstance(x, list) else [x]))


def angles(self: Any, x: Any, position_ids: Any) -> Any:
    return turns(x.new_empty(()), position_ids, self.inv_freq, scale=self.attention_scaling), None


def layer(self: Any, x: Any, *_: Any, **options: Any) -> Any:
    h, x, *x.twins = normed(self.input_layernorm, x, 3)  # for the hooks of k_proj and v_proj
    h, x, y = normed(self.post_attention_layernorm, [self.self_attn(x, **options)[0], h], 2)
    return [self.mlp.down_proj(swiglu(self.mlp.gate_proj(x), self.mlp.up_proj(y))), h]


def loss(logits: Any, labels: Any, shift_labels: Any = None, **options: Any) -> Any:
    labels = torch.constant_pad_nd(labels, (-1, 1), -100) if shift_labels is None else shift_labels
    count = 0 if (given := options.get("num_items_in_batch")) is None else given
    return mean_loss(token_loss(donate(logits), labels), labels, count=count)


def patch(model: Any) -> None:
    """It changes Llama's classes. A layer's result is then two terms, which the next norm adds."""
    table, model.loss_function = model.get_input_embeddings(), loss
    table.forward = lambda tokens: Embed.apply(table.weight, tokens, table.padding_idx)
    for each in (m for name, m in model.named_modules() if name.endswith(("k_proj", "v_proj"))):
        each.register_forward_pre_hook(lambda _, x: (getattr(x[0], "twins", []) or [*x]).pop())
    llama.LlamaDecoderLayer.forward = layer
    llama.LlamaRMSNorm.forward = lambda self, x: normed(self, x)[1]
    llama.LlamaRotaryEmbedding.forward = llama.dynamic_rope_update(angles)
    llama.apply_rotary_pos_emb = lambda q, k, t, _: Rope.apply(q, k, t[:, :, None, None], 1)


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompt = tokenizer("A kernel is limited by memory when", return_tensors="pt")
    for label in ("PyTorch", "hipjit"):
        tokens = model.generate(**prompt, max_new_tokens=24, do_sample=False)
        print(label, model(tokens, labels=tokens).loss.item(), tokenizer.decode(tokens[0]))
        patch(model)
