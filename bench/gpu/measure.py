"""Device time for each case, and host time for small calls and first results."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

import hipjit
from gpu.cases import (
    F8,
    F16,
    F32,
    F64,
    NEW_EXPRESSIONS,
    SILU,
    TYPE_NAMES,
    Case,
    Op,
    Tensor,
    dense,
    scaled,
)
from gpu.libraries import PEERS, Runner, with_hipjit

Operands = tuple[tuple[Tensor, ...], Tensor]

# Operand sets are rotated until they are well past the size of the last-level cache.
FOOTPRINT, MOST_SETS, ROUNDS = 2**29, 64, 9


def _operands(case: Case) -> Operands:
    inputs = case.layout(lambda *shape: (2 * torch.randn(shape, device="cuda")).to(case.dtype))
    shape = torch.broadcast_shapes(*(x.shape for x in inputs))
    return inputs, torch.full(shape, torch.nan, device="cuda").to(case.dtype)


def _check(case: Case, operands: Operands) -> None:
    """Stops the benchmark unless hipjit wrote every element, and each is right."""
    inputs, out = operands
    expected = case.op.torch(*(x.to(F64 if case.dtype == F64 else F32) for x in inputs))
    tolerance = {F8: 2**-3, F64: 1e-12, F32: 1e-5}.get(case.dtype, torch.finfo(case.dtype).eps)
    torch.testing.assert_close(out.to(expected.dtype), expected, rtol=tolerance, atol=tolerance)


def _capture(runner: Runner, sets: list[Operands], calls: int) -> Callable[[], object]:
    """The results are kept, so that a library that allocates them also rotates through memory."""
    for operands in sets:
        runner(*operands)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [runner(*sets[call % len(sets)]) for call in range(calls)]
    return lambda: (graph.replay(), results)


def copies(moved: int, calls: int) -> Callable[[], object]:
    """Not captured: in a graph the same copy is a fifth slower, which would flatter everyone."""
    source, destination = torch.randint(256, (2, moved // 2), dtype=torch.uint8, device="cuda")
    return lambda: [destination.copy_(source) for _ in range(calls)]


def device_seconds(work: Callable[[], object]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    work()  # so that the device is busy, and the host's time to launch is hidden
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def device_times(case: Case, with_peers: bool) -> dict[str, Any]:
    """Median seconds for one call by each library, taking turns. Large cases also time a copy."""
    sets = [_operands(case)]
    moved = sum(x.numel() * x.element_size() for x in (*sets[0][0], sets[0][1]))
    sets += [_operands(case) for _ in range(min(FOOTPRINT // moved, MOST_SETS - 1))]
    calls = max(len(sets), 3)

    work = {"hipjit": _capture(with_hipjit(case), sets, calls)}
    sets[0][1].view(torch.uint8).fill_(255)
    work["hipjit"]()
    _check(case, sets[0])
    if moved >= FOOTPRINT:
        work["copy"] = copies(moved, calls)
    for name, make in PEERS.items() if with_peers else ():
        if runner := make(case):
            work[name] = _capture(runner, sets, calls)

    rounds = [
        {name: device_seconds(run) / calls for name, run in work.items()} for _ in range(ROUNDS)
    ]
    seconds = {name: statistics.median(times[name] for times in rounds) for name in work}
    return {"name": case.name, "type": TYPE_NAMES[case.dtype], "bytes": moved, "seconds": seconds}


def _first_result(op: Op) -> dict[str, float]:
    inputs, out = _operands(Case("", op, dense(4096)))
    samples: dict[str, list[float]] = {}
    for _ in range(9):
        case = Case("", scaled(op, 1 + random.random()), dense(4096))
        for name, make in {"hipjit": with_hipjit, **PEERS}.items():
            start = time.perf_counter()
            if name != "eager" and (runner := make(case)):
                runner(inputs, out)
                torch.cuda.synchronize()
                samples.setdefault(name, []).append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def first_result_times() -> dict[str, dict[str, float]]:
    """Median seconds from a new expression to its result, in a process that has compiled before."""
    return {op.hipjit: _first_result(op) for op in NEW_EXPRESSIONS}


class _Allocates(torch.autograd.Function):  # type: ignore[misc]
    """The least that a call which records its gradient can do."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return torch.empty_like(x)


def _small_calls() -> dict[str, Callable[[], Any]]:
    x = torch.randn(4096, device="cuda", dtype=F16)
    y, ours = torch.empty_like(x), hipjit.unary(SILU.hipjit)
    leaf = x.clone().requires_grad_()
    norm = hipjit.define("f(x, w per column) { rms_norm(x, 1e-5)*w }")
    jiterator = torch.cuda.jiterator._create_jit_fn(
        f"template <typename T> T f(T x) {{ return {SILU.cuda}; }}"
    )
    calls: dict[str, Callable[[], Any]] = {
        "hipjit, torch": lambda: ours(x),
        "hipjit, torch, out=": lambda: ours(x, out=y),
        "jiterator": lambda: jiterator(x),
        "eager": lambda: torch.nn.functional.silu(x),
        "hipjit, recording a gradient": lambda: ours(leaf),
        "an autograd.Function that only allocates": lambda: _Allocates.apply(leaf),
        "eager, recording a gradient": lambda: torch.nn.functional.silu(leaf),
        "hipjit, RMSNorm": lambda: norm(x, y),
        "eager, RMSNorm": lambda: torch.nn.functional.rms_norm(x, (4096,), y, 1e-5),
    }
    if PEERS["CuPy"](Case("", SILU, dense(1))):
        import cupy

        array = cupy.from_dlpack(x)
        theirs = cupy.ElementwiseKernel("S a", "S y", f"typedef float T; T x = a; y = {SILU.cuda}")
        calls |= {"hipjit, CuPy": lambda: ours(array), "CuPy": lambda: theirs(array)}
    return calls


def call_times() -> dict[str, float]:
    """Median host seconds for a call on 4,096 elements, its output's allocation included."""
    calls, repeats = _small_calls(), 500
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(31):
        for name, call in calls.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            samples[name].append((time.perf_counter() - start) / repeats)
    return {name: statistics.median(times) for name, times in samples.items()}
