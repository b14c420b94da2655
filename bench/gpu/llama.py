"""Times a training step and a decoding step of a Llama, with each library's kernels.

PYTHONPATH=build/python:bench python -m gpu.llama [LIBRARY...]

It needs transformers. With none named, it times eager, hipjit, and Liger if that is installed.
"""

import argparse
import importlib.util
import os
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from common import BUILD, table

# The names of the vendors' kernels for matrix products and attention.
PRODUCTS = re.compile(
    r"gemm|gemv|nvjet|cutlass|cublas|Cijk|cudnn|flash|fmha|sdpa|attn|attention", re.I
)
LIBRARIES = "eager", "Liger", "hipjit", "torch.compile"
MEMSET = "Memset"
BATCH, LENGTH, PROMPT, ROUNDS, LISTED = 4, 2048, 512, 7, 40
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


def _other_kernels(events: list[Any]) -> dict[str, list[float]]:
    """The milliseconds of each launch that is not a product or attention, by name."""
    kernels: dict[str, list[float]] = {}
    events = sorted(events, key=lambda event: event.time_range.start)
    busy_until = 0
    for at, event in enumerate(events):
        name, span = event.name, event.time_range
        if name.startswith(MEMSET):  # It clears memory for the kernel that follows it.
            user = next((e.name for e in events[at:] if not e.name.startswith(MEMSET)), "")
            name = f"{MEMSET}, before {found[0] if (found := PRODUCTS.search(user)) else user}"
        # A launch that overlaps the one before it is charged from where that one ends.
        if not PRODUCTS.search(event.name):
            kernels.setdefault(name, []).append(
                max(span.end - max(span.start, busy_until), 0) / 1e3
            )
        busy_until = max(busy_until, span.end)
    return kernels


def _report(title: str, step: Callable[[], Any], check: str) -> None:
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
        value = step().item()
    on_device = torch.autograd.DeviceType.CUDA
    kernels = _other_kernels([e for e in profile.events() if e.device_type == on_device])
    cells = {
        "Step": f"{usual * 1e3:.1f} ms",
        "Not products or attention": f"{sum(map(sum, kernels.values())):.2f} ms",
        "Their launches": str(sum(map(len, kernels.values()))),
        "Of those, memsets": str(sum(len(t) for k, t in kernels.items() if k.startswith(MEMSET))),
        "Peak memory": f"{torch.cuda.max_memory_allocated() / 2**30:.1f} GiB",
        "First step": f"{first:.1f} s",
        check: f"{value:.4f}",
    }
    print(table(["", *cells], [[title, *cells.values()]]))
    longest = sorted(kernels.items(), key=lambda pair: -sum(pair[1]))[:LISTED]
    rows = [[name[:90], str(len(times)), f"{sum(times):.3f}"] for name, times in longest]
    print(table([title, "Launches", "ms"], rows), flush=True)


def measure(library: str, decodes: bool) -> None:
    import torch

    model = _model(library)
    tokens = torch.randint(SIZES["vocab_size"], (BATCH, LENGTH), device="cuda")

    def train() -> Any:
        model.zero_grad()
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        return loss

    _report(f"Training, {library}", train, "Loss")
    if not decodes:
        return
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

        _report(f"Decoding, {library}", decode, "A logit")


def _in_own_process(library: str, flags: list[str]) -> bool:
    """Each changes Llama's classes, and must start with nothing compiled."""
    with tempfile.TemporaryDirectory() as folder:
        caches = "HIPJIT_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"
        command = [sys.executable, "-m", "gpu.llama", "--here", library, *flags]
        settings = os.environ | {name: f"{folder}/{name}" for name in caches}
        return subprocess.run(command, env=settings).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", help=f"any of {', '.join(LIBRARIES)}")
    parser.add_argument("--no-decoding", action="store_true", help="time only the training step")
    parser.add_argument(
        "--here", choices=LIBRARIES, help="time it in this process, with its caches"
    )
    options = parser.parse_args()
    if options.here:
        measure(options.here, not options.no_decoding)
        return
    if unknown := set(options.libraries) - set(LIBRARIES):
        parser.error(f"{unknown.pop()} is not one of {', '.join(LIBRARIES)}")
    usual = ["eager", *["Liger"] * bool(importlib.util.find_spec("liger_kernel")), "hipjit"]
    flags = ["--no-decoding"] * options.no_decoding
    failed = [name for name in options.libraries or usual if not _in_own_process(name, flags)]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
