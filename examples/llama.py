"""Replaces every op of a Hugging Face Llama but its matrix products and attention."""

import sys
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.models.llama import modeling_llama as llama

from hipjit import define

embed = define("embed(table[] per column, token: i64 per row) { table[token] }")
norm = define("norm(h, w per column; eps) { rms_norm(h, eps) * w, h }")
add_norm = define("f(x: T, r: T, w per column; eps) { h = T(x + r); rms_norm(h, eps) * w, h }")
turns = define("""turns(like per tensor, place: i64 per row, rate per column; scale) {
    concat(cos(place*rate), sin(place*rate)) * scale }""")
rope = define("""rope(x, turns) {
    a, b = halves(x); c, s = halves(turns); concat(a*c - b*s, b*c + a*s) }""")
swiglu = define("swiglu(gate, up) { silu(gate) * up }")
token_loss = define("loss(x, label: i64 per row) -> f32 { cross_entropy(x, label) }")
mean_loss = define("""mean_loss(loss per row, label: i64 per row; count) {
    sum(loss, per tensor) / (count > 0 ? count : sum(label >= 0, per tensor)) }""")


class Embed(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, table: Any, tokens: Any, padding: int | None) -> Any:
        ctx.call = tokens, len(table), -1 if padding is None else padding, False
        return embed(table, tokens)

    @staticmethod
    def backward(ctx: Any, dy: Any) -> Any:  # hipjit gives a table no gradient, so PyTorch does.
        return torch.ops.aten.embedding_dense_backward(dy, *ctx.call), None, None


class AddNorm(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, eps: float, w: Any, *terms: Any) -> Any:
        y, h = (add_norm if len(terms) == 2 else norm)(*terms, w, eps=eps)
        ctx.eps, ctx.count = eps, len(terms)
        ctx.save_for_backward(h, w)  # Left to itself, autograd would save both terms of the sum.
        return y, h

    @staticmethod
    def backward(ctx: Any, dy: Any, dh: Any) -> Any:
        dh, dw = norm.backward(dy, dh, *ctx.saved_tensors, eps=ctx.eps)
        return None, dw, *[dh] * ctx.count


def normed(module: Any, x: Any) -> Any:
    terms = x if isinstance(x, list) else [x]
    return AddNorm.apply(module.variance_epsilon, module.weight, *terms)


def layer(self: Any, x: Any, *_: Any, **options: Any) -> Any:
    x, h = normed(self.input_layernorm, x)
    x, h = normed(self.post_attention_layernorm, [self.self_attn(x, **options)[0], h])
    return [self.mlp.down_proj(swiglu(self.mlp.gate_proj(x), self.mlp.up_proj(x))), h]


def loss(logits: Any, labels: Any, **options: Any) -> Any:
    count, shifted = options.get("num_items_in_batch"), options.get("shift_labels")
    labels = pad(labels[..., 1:], (0, 1), value=-100) if shifted is None else shifted
    return mean_loss(token_loss(logits, labels), labels, count=0 if count is None else count)


def patch(model: Any) -> None:
    """It changes Llama's classes. A layer's result is then two terms, which the next norm adds."""
    table = model.get_input_embeddings()
    table.forward = lambda tokens: Embed.apply(table.weight, tokens, table.padding_idx)
    model.loss_function = loss
    llama.LlamaDecoderLayer.forward = layer
    llama.LlamaRMSNorm.forward = lambda self, x: normed(self, x)[0]
    llama.LlamaRotaryEmbedding.forward = llama.dynamic_rope_update(
        lambda self, x, position_ids: (
            turns(x.new_empty(()), position_ids, self.inv_freq, scale=self.attention_scaling),
            None,
        )
    )
    llama.apply_rotary_pos_emb = lambda q, k, angles, _: [
        rope(x.transpose(1, 2), angles.unsqueeze(2)).transpose(1, 2) for x in (q, k)
    ]


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompt = tokenizer("A kernel is limited by memory when", return_tensors="pt")
    for label in ("PyTorch", "hipjit"):
        tokens = model.generate(**prompt, max_new_tokens=24, do_sample=False)
        print(f"{label}: loss {model(tokens, labels=tokens).loss.item():.4f}")
        print(tokenizer.decode(tokens[0]))
        patch(model)
