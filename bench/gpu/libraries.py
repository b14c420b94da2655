"""Each library's way to compute a case. A runner takes the inputs and a spare contiguous output."""

import importlib.util
from collections.abc import Callable
from typing import Any

import torch

import hipjit
from gpu.cases import BF16, F8, F64, TYPE_NAMES, Case, Tensor

Runner = Callable[[tuple[Tensor, ...], Tensor], Any]


def with_hipjit(case: Case) -> Runner:
    name = TYPE_NAMES[case.dtype]
    if case.op.backward:
        kernel = hipjit.unary(case.op.hipjit).backward
    else:
        parameters = ", ".join(f"{x}: {name}" for x in case.op.inputs.split())
        kernel = hipjit.define(f"f({parameters}) -> {name} {{ {case.op.hipjit} }}")
    return lambda inputs, out: kernel(*inputs, out=out)


def with_eager(case: Case) -> Runner:
    if torch_out := case.op.torch_out:
        return lambda inputs, out: torch_out(*inputs, out=out)
    return lambda inputs, _: case.op.torch(*inputs).contiguous()


def with_inductor(case: Case) -> Runner:
    torch.compiler.reset()
    compiled = torch.compile(lambda *inputs: case.op.torch(*inputs).contiguous(), dynamic=False)
    return lambda inputs, _: compiled(*inputs)


def with_jiterator(case: Case) -> Runner | None:
    """It cannot be given an output, so a change of layout costs it a second pass."""
    if case.dtype == F8:
        return None
    parameters = ", ".join(f"T {x}" for x in case.op.inputs.split())
    name = f"op{abs(hash(case.op.cuda))}"
    code = f"template <typename T> T {name}({parameters}) {{ return {case.op.cuda}; }}"
    function = torch.cuda.jiterator._create_jit_fn(code)
    return lambda inputs, _: function(*inputs).contiguous()


def with_cupy(case: Case) -> Runner | None:
    if case.dtype in (F8, BF16) or not importlib.util.find_spec("cupy"):
        return None
    import cupy

    names = case.op.inputs.split()
    kernel = cupy.ElementwiseKernel(
        ", ".join(f"S in_{x}" for x in names),
        "S result",
        f"typedef {'double' if case.dtype == F64 else 'float'} T;"
        + "".join(f"T {x} = in_{x};" for x in names)
        + f"result = {case.op.cuda};",
    )
    views: dict[int, Any] = {}

    def run(inputs: tuple[Tensor, ...], out: Tensor) -> None:
        # Each view is made once, in the warm-up: making one waits for a stream.
        for tensor in (*inputs, out):
            if id(tensor) not in views:
                views[id(tensor)] = cupy.from_dlpack(tensor)
        with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            kernel(*(views[id(tensor)] for tensor in (*inputs, out)))

    return run


PEERS: dict[str, Callable[[Case], Runner | None]] = {
    "eager": with_eager,
    "Inductor": with_inductor,
    "jiterator": with_jiterator,
    "CuPy": with_cupy,
}
