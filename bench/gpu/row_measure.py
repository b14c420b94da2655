"""Each library's time for a kernel with reductions, after a check of hipjit's results."""

import importlib.util
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch._functorch.config

import hipjit
from gpu.measure import FOOTPRINT, ROUNDS, copies, device_seconds
from gpu.row_cases import EPS, OPS, RowOp, Shape, Tensor, operands

Work = Callable[[], Any]

# A backward pass is timed again and again, so it must not consume what the forward pass saved.
torch._functorch.config.donated_buffer = False


@dataclass(frozen=True)
class Timing:
    name: str
    moved: int  # bytes
    seconds: dict[str, float]


def _as_list(results: Any) -> list[Tensor]:
    return list(results) if isinstance(results, tuple | list) else [results]


def _liger(name: str) -> Callable[..., Tensor] | None:
    if not importlib.util.find_spec("liger_kernel"):
        return None
    liger = importlib.import_module("liger_kernel.transformers.functional")
    functions: dict[str, Callable[..., Tensor]] = {
        "RMSNorm": lambda x, w: liger.liger_rms_norm(x, w, EPS, in_place=False),
        "LayerNorm": lambda x, w, b: liger.liger_layer_norm(x, w, b, EPS),
        "softmax": liger.liger_softmax,
    }
    return functions.get(name.removesuffix(" backward"))


def peer_work(op: RowOp, function: Callable[..., Any], tensors: list[Tensor]) -> Work:
    """What a peer does for the case. For `backward`, its forward pass is not timed."""
    if not op.gradients:
        return lambda: function(*tensors)
    upstream, *inputs = tensors
    inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    wanted = [x for x in inputs if x.requires_grad]
    if op.gradients == "backward":
        result = function(*inputs)
        return lambda: torch.autograd.grad(result, wanted, upstream, retain_graph=True)
    return lambda: ((y := function(*inputs)).detach(), *torch.autograd.grad(y, wanted, upstream))


def _check(op: RowOp, tensors: list[Tensor], results: list[Tensor]) -> None:
    """Stops the benchmark unless each result is within its type's rounding of PyTorch's in f32."""
    wide = [x.float() if x.dtype == torch.bfloat16 else x for x in tensors]
    for ours, theirs in zip(results, _as_list(peer_work(op, op.torch, wide)()), strict=True):
        if theirs.is_floating_point():
            tolerance = {1: 2**-4, 2: 2**-7}.get(ours.element_size(), 1e-3)
            error = (ours.float() - theirs.float()).norm() / theirs.float().norm()
            assert error <= tolerance, f"{op.definition}: {error}"
        else:
            assert torch.equal(ours.view(theirs.dtype), theirs), op.definition


def _captured(works: list[Work]) -> Work:
    """What the graph reads is kept, and so are its results, so that it rotates through memory."""
    for work in works:
        work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        results = [work() for work in works]
    return lambda: (graph.replay(), results, works)


def _gpu_seconds(name: str, kernel: Any, sets: list[list[Tensor]]) -> dict[str, float]:
    op = OPS[name]
    torch.compiler.reset()
    peers = {"eager": op.torch, "Inductor": torch.compile(op.torch, dynamic=False)}
    # Liger keeps a row in one block, and refuses a longer one.
    if sets[0][0].shape[-1] <= 2**16 and (liger := _liger(name)):
        peers["Liger"] = liger
    graphs = {"hipjit": _captured([partial(kernel, *x) for x in sets])}
    for peer, function in peers.items():
        graphs[peer] = _captured([peer_work(op, function, x) for x in sets])
    rounds = [[device_seconds(graph) for graph in graphs.values()] for _ in range(ROUNDS)]
    medians = (statistics.median(times) / len(sets) for times in zip(*rounds, strict=True))
    return dict(zip(graphs, medians, strict=True))


def checked(op: RowOp, tensors: list[Tensor]) -> tuple[Any, int]:
    """The case's kernel, and the bytes that it moves."""
    kernel = hipjit.define(op.definition)
    results = _as_list(kernel(*tensors))
    if op.checked:
        _check(op, tensors, results)
    return kernel, sum(x.numel() * x.element_size() for x in tensors + results)


def times(name: str, shape: Shape) -> Timing:
    op, device, dtype = OPS[name], "cuda", torch.bfloat16
    kernel, moved = checked(op, operands(op, shape, device, dtype))
    label = f"{name}, {'x'.join(map(str, shape))}"
    with torch.cuda.stream(torch.cuda.Stream()):
        sets = [operands(op, shape, device, dtype) for _ in range(min(FOOTPRINT // moved, 30) + 2)]
        seconds = _gpu_seconds(name, kernel, sets)
    torch.cuda.empty_cache()
    return Timing(label, moved, seconds)


def copy_rate() -> float:
    """Bytes read and written in a second."""
    work = copies(2 * FOOTPRINT, 3)
    return 6 * FOOTPRINT / statistics.median(device_seconds(work) for _ in range(ROUNDS))


def _new_norms() -> dict[str, Work]:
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
    x, w = operands(OPS["RMSNorm"], (512, 4096), "cuda", torch.bfloat16)
    samples: dict[str, list[float]] = {"hipjit": [], "Inductor": []}
    for _ in range(7):
        for name, make in _new_norms().items():
            start = time.perf_counter()
            make()(x, w)
            torch.cuda.synchronize()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}
