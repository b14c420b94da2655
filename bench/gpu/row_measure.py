"""Each library's time for the cases with reductions. Processes compile side by side, and take turns
with the GPU."""

import gc
import importlib.util
import multiprocessing
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch._functorch.config
import torch._inductor.config

from gpu.measure import FOOTPRINT, ROUNDS, copies, device_seconds
from gpu.recipes import RECIPES
from gpu.row_cases import OPS
from gpu.row_ops import RowOp, Shape, Tensor, operands
from gpu.row_work import Work, checked_bytes, own_work, work_of

_turn: Any = None  # the lock that a process holds while it uses the GPU


@dataclass(frozen=True)
class Timing:
    name: str
    shape: Shape
    moved: int  # bytes
    seconds: dict[str, float]


def _start(turn: Any) -> None:
    global _turn
    _turn = turn
    torch._functorch.config.force_non_lazy_backward_lowering = True
    torch._inductor.config.compile_threads = 1
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.compile(torch.sin, backend="aot_eager")(torch.ones(1))  # its slow imports need no turn


def _inductor(op: RowOp, tensors: list[Tensor]) -> Callable[..., Any] | None:
    """None if it cannot compile the op. The turn passes on meanwhile, but not while it times its
    choices."""

    def backend(graph: Any, inputs: list[Tensor]) -> Any:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        _turn.release()
        try:
            return torch._dynamo.lookup_backend("inductor")(graph, inputs)
        finally:
            _turn.acquire()

    torch.compiler.reset()
    compiled: Callable[..., Any] = torch.compile(
        op.torch, backend=backend, dynamic=False, fullgraph=True
    )
    try:
        work_of(op, compiled, tensors)()
    except torch._dynamo.exc.TorchDynamoException as error:
        print(f"Inductor refuses {op.text}: {str(error).splitlines()[0]}", file=sys.stderr)
        return None
    return compiled


def _captured(works: list[Work]) -> Work:
    """What the graph reads is kept, and so are its results, so that it rotates through memory."""
    works[0]()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    results = [work() for work in works]
    graph.capture_end()
    return lambda: (graph.replay(), results, works)


def _seconds(op: RowOp, shape: Shape) -> tuple[int, dict[str, float]]:
    sets = [operands(op, shape, "cuda", torch.bfloat16)]
    moved = checked_bytes(op, sets[0])
    peers = {"eager": op.torch}
    if compiled := _inductor(op, sets[0]):
        peers["Inductor"] = compiled
    # Liger keeps a row in one block, and refuses a longer one.
    if op.liger and shape[-1] <= 2**16 and importlib.util.find_spec("liger_kernel"):
        liger = importlib.import_module("liger_kernel.transformers.functional")
        peers["Liger"] = partial(op.liger, liger)
    more = min(FOOTPRINT // moved, 30) + (moved < 4 * FOOTPRINT)
    sets += [operands(op, shape, "cuda", torch.bfloat16) for _ in range(more)]
    graphs = {"hipjit": _captured([own_work(op, x) for x in sets])}
    for peer, function in peers.items():
        graphs[peer] = _captured([work_of(op, function, x) for x in sets])
    rounds = [[device_seconds(graph) for graph in graphs.values()] for _ in range(ROUNDS)]
    medians = (statistics.median(times) / len(sets) for times in zip(*rounds, strict=True))
    return moved, dict(zip(graphs, medians, strict=True))


def _times(case: tuple[str, Shape]) -> Timing:
    name, shape = case
    op = OPS[name] if name in OPS else RECIPES[name][0]
    with _turn:
        timing = Timing(name, shape, *_seconds(op, shape))
        gc.collect(1)
        torch.cuda.empty_cache()
    return timing


def times(cases: list[tuple[str, Shape]]) -> Iterator[Timing]:
    spawning = multiprocessing.get_context("spawn")
    workers = min(len(os.sched_getaffinity(0)), 12)
    with ProcessPoolExecutor(workers, spawning, _start, (spawning.Lock(),)) as pool:
        yield from pool.map(_times, cases)


def copy_rate() -> float:
    """Bytes read and written in a second."""
    work = copies(2 * FOOTPRINT, 3)
    return 6 * FOOTPRINT / statistics.median(device_seconds(work) for _ in range(ROUNDS))
