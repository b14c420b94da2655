"""Times a training step and a decoding step of a Llama, with each library's kernels.

PYTHONPATH=build/python:bench python -m gpu.llama [--compile]

It needs transformers, and times Liger too if that is installed.
"""

import argparse
import importlib.util
import json
import os
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from common import BUILD, table

# The names of the vendors' kernels for matrix products and attention.
PRODUCTS = re.compile(r"gemm|gemv|nvjet|cutlass|cublas|Cijk|flash|fmha|sdpa|attn|attention", re.I)
BATCH, LENGTH, PROMPT, ROUNDS = 4, 2048, 512, 7
SIZES = {
    "num_hidden_layers": 16,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "tie_word_embeddings": True,
}


def _model(library: str) -> Any:
    import torch
    from transformers import AutoModelForCausalLM, LlamaConfig

    if library == "Liger":
        importlib.import_module("liger_kernel.transformers").apply_liger_kernel_to_llama(
            cross_entropy=True, fused_linear_cross_entropy=False
        )
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(**SIZES), dtype=torch.bfloat16)
    if library == "hipjit":
        runpy.run_path(str(BUILD.parent / "examples" / "llama.py"))["patch"](model)
    return torch.compile(model) if library == "torch.compile" else model


def _measure(step: Callable[[], Any]) -> dict[str, Any]:
    import torch

    def seconds() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    first, _ = seconds(), seconds()
    torch.cuda.reset_peak_memory_stats()
    usual = statistics.median(seconds() for _ in range(ROUNDS))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        check = step().item()
    events = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    busy_until = 0
    for event in sorted(events, key=lambda event: event.time_range.start):
        # A launch that overlaps the one before it is charged from where that one ends.
        span = event.time_range
        if not PRODUCTS.search(event.name):
            times[event.name] += max(span.end - max(span.start, busy_until), 0)
            counts[event.name] += 1
        busy_until = max(busy_until, span.end)
    return {
        "first": first,
        "step": usual,
        "kernels": [(name, counts[name], us / 1e6) for name, us in times.most_common()],
        "peak": torch.cuda.max_memory_allocated(),
        "check": check,
    }


def measure(library: str) -> dict[str, Any]:
    import torch

    model = _model(library)
    tokens = torch.randint(SIZES["vocab_size"], (BATCH, LENGTH), device="cuda")

    def train() -> Any:
        model.zero_grad()
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        return loss

    results = {"Training": _measure(train)}
    model.zero_grad()
    model.eval()
    with torch.no_grad():
        prompt = model(tokens[:1, :PROMPT], use_cache=True)
        name = "cache" if "cache" in prompt else "past_key_values"

        def decode() -> Any:
            logits = model(tokens[:1, :1], use_cache=True, **{name: prompt[name]}).logits
            # Attention makes a plan for each new length, which would hide all the rest.
            prompt[name].crop(-1)
            return logits[0, 0, 0]

        return results | {"Decoding": _measure(decode)}


def _in_own_process(library: str) -> Any:
    """Each changes Llama's classes, and must start with nothing compiled."""
    with tempfile.TemporaryDirectory() as folder:
        caches = "HIPJIT_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"
        done = subprocess.run(
            [sys.executable, "-m", "gpu.llama", "--alone", library],
            env=os.environ | {name: f"{folder}/{name}" for name in caches},
            stdout=subprocess.PIPE,
        )
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def _cells(result: dict[str, Any]) -> list[str]:
    return [
        f"{result['step'] * 1e3:.1f} ms",
        f"{sum(seconds for _, _, seconds in result['kernels']) * 1e3:.2f} ms",
        str(sum(count for _, count, _ in result["kernels"])),
        f"{result['peak'] / 2**30:.1f} GiB",
        f"{result['first']:.1f} s",
        f"{result['check']:.4f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true", help="time torch.compile too")
    parser.add_argument("--only", help="time only this library, such as hipjit")
    parser.add_argument("--alone", help="time one library in this process, and print JSON")
    options = parser.parse_args()
    if options.alone:
        print("\n" + json.dumps(measure(options.alone)))
        return
    libraries = ["eager", *["Liger"] * bool(importlib.util.find_spec("liger_kernel")), "hipjit"]
    libraries = [options.only] if options.only else libraries + ["torch.compile"] * options.compile
    results = {name: result for name in libraries if (result := _in_own_process(name))}
    columns = ["Step", "Not products or attention", "Their launches", "Peak memory", "First step"]
    for phase, check in ("Training", "Loss"), ("Decoding", "A logit"):
        rows = [[name, *_cells(result[phase])] for name, result in results.items()]
        print(table([phase, *columns, check], rows))
    if "hipjit" in results:
        kernels = results["hipjit"]["Training"]["kernels"][:16]
        rows = [[name[:70], str(count), f"{seconds * 1e3:.2f}"] for name, count, seconds in kernels]
        print(table(["Training with hipjit", "Launches", "ms"], rows))
    sys.exit(f"{len(libraries) - len(results)} failed" if len(results) < len(libraries) else 0)


if __name__ == "__main__":
    main()
