"""examples/llama.py on a tiny model with random weights, beside the model as it was."""

import importlib.util
import json
import os
import subprocess

import pytest
from processes import run_python

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI") and not importlib.util.find_spec("transformers"),
    reason="it needs transformers",
)

PROGRAM = """
import copy, json, runpy, torch, transformers

def generate_and_train(model):
    text = model.generate(tokens[:1, :5], max_new_tokens=6, do_sample=False).tolist()
    optimiser, losses = torch.optim.SGD(model.parameters(), lr=0.3), []
    for count in None, None, 9:
        optimiser.zero_grad()
        loss = model(tokens, labels=labels, num_items_in_batch=count).loss
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return text, losses

torch.manual_seed(0)
config = transformers.LlamaConfig(
    vocab_size=1101, hidden_size=48, intermediate_size=72, num_hidden_layers=2, pad_token_id=0,
    num_attention_heads=4, num_key_value_heads=2, initializer_range=0.2, eos_token_id=None)
theirs = transformers.LlamaForCausalLM(config).to(device)
ours, tokens = copy.deepcopy(theirs), torch.randint(1101, (3, 11), device=device)
tokens[1, 2] = 0
labels = tokens.masked_fill(tokens % 5 == 0, -100)
expected = generate_and_train(theirs)
runpy.run_path(example)["patch"](ours)
result = generate_and_train(ours)
torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=1e-4, atol=1e-4)
print(json.dumps([expected, result]))
"""


def test_it_follows_the_model_and_then_runs_from_a_pack(device, root, build, tmp_path):
    program = f"device, example = {device!r}, {str(root / 'examples/llama.py')!r}\n{PROGRAM}"
    manifest, pack = tmp_path / "llama.txt", tmp_path / "llama.pack"
    printed = run_python(program, HIPJIT_RECORD=str(manifest))
    (text, losses), (our_text, our_losses) = json.loads(printed)
    assert our_text == text and our_losses == pytest.approx(losses, rel=1e-4)

    command = [build / "hipjit", "prewarm", manifest, "-o", pack]
    subprocess.run(command, env=os.environ | {"HIPJIT_DEVICE": device}, check=True)
    settings = {"HIPJIT_CACHE_DIR": str(tmp_path / "empty"), "HIPJIT_COMPILE": "never"}
    again = run_python(program, HIPJIT_PACKS=str(pack), **settings)
    assert json.loads(again)[1] == [our_text, pytest.approx(our_losses, rel=1e-6)]
