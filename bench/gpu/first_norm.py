"""The time from a new norm to its first result."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

import hipjit


def _new_norms() -> dict[str, Callable[[], Any]]:
    """Each library's way to make a norm that it has not seen."""
    k = 1 + random.random()
    torch.compiler.reset()
    return {
        "hipjit": lambda: hipjit.define(f"f(x, w per column) {{ x * rsqrt(mean(x*x) + {k}) * w }}"),
        "Inductor": lambda: torch.compile(
            lambda x, w: x * torch.rsqrt((x * x).mean(-1, keepdim=True) + k) * w, dynamic=False
        ),
    }


def first_result_times() -> dict[str, float]:
    """Median seconds from a new norm to its result, in a process that has compiled before."""
    x = torch.randn(512, 4096, device="cuda", dtype=torch.bfloat16)
    w = x[0].clone()
    samples: dict[str, list[float]] = {"hipjit": [], "Inductor": []}
    for _ in range(7):
        for name, make in _new_norms().items():
            start = time.perf_counter()
            make()(x, w)
            torch.cuda.synchronize()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}
