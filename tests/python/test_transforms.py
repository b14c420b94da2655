"""Tracers, torch.func, torch.compile and export, each beside the same maths in PyTorch's ops."""

import pytest
from processes import run_python

import hipjit

torch = pytest.importorskip("torch")
from torch import func  # noqa: E402
from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.testing import assert_close  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

# The comment would end a string early in any generated code that did not escape it.
kernel = hipjit.define("""f(x: f32, w: f32; s: f32) -> (f32, bool) { # ' " \\ é
    sin(x*w)*s, x > w }""")


def ours(x, w, s=2.5):
    y, above = kernel(x, w, s=s)
    return y + above


def theirs(x, w, s=2.5):
    return torch.sin(x * w) * s + (x > w)


class Model(torch.nn.Module):
    def forward(self, x, w):
        return ours(x, w)


def operands(device, rows=4, **keywords):
    return tuple(torch.randn(shape, device=device, **keywords) for shape in [(rows, 3), (3,)])


def with_gradients(f, *inputs):
    y = f(*inputs)
    return y, torch.autograd.grad(y.sum(), inputs)


@pytest.fixture(autouse=True)
def fresh_compiler(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    torch.compiler.reset()


TRACERS = {
    "make_fx": lambda inputs: make_fx(Model())(*inputs),
    "symbolic": lambda inputs: make_fx(Model(), tracing_mode="symbolic")(*inputs),
    "pre_dispatch": lambda inputs: make_fx(Model(), pre_dispatch=True)(*inputs),
    "jit": lambda inputs: torch.jit.trace(Model(), inputs),
    "fx": lambda _: torch.fx.symbolic_trace(Model()),
    "export": lambda inputs: torch.export.export(Model(), inputs).module(),
    "strict": lambda inputs: torch.export.export(Model(), inputs, strict=True).module(),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_replays_the_kernel(device, tracer):
    traced, inputs = TRACERS[tracer](operands(device)), operands(device, requires_grad=True)
    assert_close(with_gradients(traced, *inputs), with_gradients(theirs, *inputs))


TRANSFORMS = {
    "vmap": lambda f: func.vmap(f, (0, None)),
    "vmap of a weight": lambda f: func.vmap(f, (None, 0), 1),
    "vmap of columns": lambda f: func.vmap(f, (1, 0)),
    "vmap of a scalar": lambda f: lambda x, w: func.vmap(lambda s: f(x, w, s))(w),
    "nested vmap": lambda f: func.vmap(func.vmap(f, (0, None)), (None, 0)),
    "per-sample": lambda f: func.vmap(func.grad(lambda x, w: f(x, w).sum(), 1), (0, None)),
    "jacrev": lambda f: func.jacrev(f, (0, 1)),
    "jacfwd": lambda f: func.jacfwd(f, (0, 1)),
    "hessian": lambda f: func.hessian(f, 1),
    "forward twice": lambda f: func.jacfwd(func.jacfwd(f, 1), 1),
    "reverse twice": lambda f: func.jacrev(func.jacrev(f, 1), 1),
    "reverse of forward": lambda f: func.jacrev(func.jacfwd(f, 1), 1),
    "no_grad": lambda f: func.grad(lambda x, w: (torch.no_grad()(f)(x, w) * x).sum()),
    "functionalize": func.functionalize,
    "linearize": lambda f: lambda x, w: func.linearize(f, x, w)[1](x, w),
}


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize("name", TRANSFORMS)
def test_torch_func(device, name):
    inputs = operands(device)
    assert_close(TRANSFORMS[name](ours)(*inputs), TRANSFORMS[name](theirs)(*inputs))


def test_opcheck(device):
    x, w = operands(device, requires_grad=True)
    for inputs in ([x, w], [w, x.detach().t().contiguous().t()]):
        arguments = "f(x: f32, w: f32; s: f32) -> (f32, f16) { x*w, x*s }", False, None, "[2.5]"
        torch.library.opcheck(torch.ops.hipjit.call.default, (*arguments, inputs))


def test_inductor_compiles_one_graph_for_every_size(device):
    compiled = torch.compile(lambda x, w: ours(x, w, x.shape[0]), fullgraph=True, dynamic=True)
    for rows, stance in [(4, "default"), (7, "fail_on_recompile")]:
        inputs = operands(device, rows, requires_grad=True)
        with torch.compiler.set_stance(stance):
            result = with_gradients(compiled, *inputs)
        assert_close(result, with_gradients(lambda x, w: theirs(x, w, len(x)), *inputs))


def compile_whole(f, **keywords):
    return torch.compile(f, fullgraph=True, backend="aot_eager", **keywords)


@pytest.mark.parametrize("dynamic", [None, True])
def test_compiled_code_follows_its_kernel_and_scalars(device, dynamic):
    x = torch.tensor([1.0, 3.0], device=device)
    f = compile_whole(lambda k, x, a: k(x, alpha=a), dynamic=dynamic)
    for a in (2.0, 0.5, 4.0, torch.tensor(8.0)):
        assert_close(f(hipjit.unary("x*alpha"), x, a), x * a)
    assert_close(f(hipjit.unary("x + alpha"), x, 2.0), x + 2)


def test_kernels_made_and_outputs_given_in_compiled_code(device):
    def f(x, out):
        cube = hipjit.unary("x*x*x")
        cube(x, out=out[1:])
        return cube.backward(x, x)

    x, out = torch.tensor([1.0, 2.0], device=device), torch.zeros(3, device=device)
    assert compile_whole(f)(x, out).tolist() == [3, 24] and out.tolist() == [0, 1, 8]


def test_numpy_arrays_in_compiled_code_stay_arrays():
    numpy = pytest.importorskip("numpy")
    square = hipjit.unary("x*x")
    y = torch.compile(lambda x: square(x + 1) + 1, backend="eager")(numpy.array([2.0]))
    assert type(y) is numpy.ndarray and y.tolist() == [10]


def test_transforms_in_compiled_code(device):
    def tangent(f, x, w):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x), w)).tangent

    inputs, per_sample = operands(device), TRANSFORMS["per-sample"]
    assert_close(compile_whole(per_sample(ours))(*inputs), per_sample(theirs)(*inputs))
    assert_close(torch.compile(tangent, backend="eager")(ours, *inputs), tangent(theirs, *inputs))
    assert_close(compile_whole(tangent)(ours, *inputs), tangent(theirs, *inputs))


def test_a_size_that_depends_on_data(device):
    x, w = operands(device)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        y = compile_whole(lambda x, w: ours(x[x[:, 0] > 0], w))(x, w)
    assert_close(y, theirs(x[x[:, 0] > 0], w))


def test_scalars_keep_every_bit_in_a_trace():
    exact = hipjit.define("f(x: f64; n: u64, a: f64, b: f64) -> (u64, f64, f64) { n, a*x, b }")
    x = torch.ones(1, dtype=torch.float64)
    traced = make_fx(lambda x: exact(x, n=2**64 - 1, a=0.1, b=-float("inf")))(x)
    assert [y.item() for y in traced(x)] == [2**64 - 1, 0.1, -float("inf")]


def test_a_traced_scalar_does_not_change_the_type_of_the_arithmetic():
    low_bits = hipjit.define("f(x: u8; n: i32) -> u8 { (i32)(sqrt(x)*1e7) + n }")
    x, n = torch.arange(256).to(torch.uint8), torch.tensor(3)
    traced = make_fx(lambda x, n: low_bits(x, n=n))(x, n)
    assert torch.equal(traced(x, n + 1), low_bits(x, n=4))


@pytest.mark.parametrize("imports", ["hipjit, torch", "torch, hipjit"])
def test_saved_programs_run_in_another_process(tmp_path, imports):
    sizes = {0: torch.export.Dim("rows")}, None
    exported = torch.export.export(Model(), operands("cpu"), dynamic_shapes=sizes)
    torch.export.save(exported, tmp_path / "exported.pt2")
    TRACERS["jit"](operands("cpu")).save(tmp_path / "traced.pt")
    program = f"""
import os, {imports}
os.chdir({str(tmp_path)!r})
x, w = torch.randn(9, 3), torch.randn(3)
for f in torch.export.load("exported.pt2").module(), torch.jit.load("traced.pt"):
    print(torch.allclose(f(x, w), torch.sin(x*w)*2.5 + (x > w), atol=1e-5))
"""
    assert run_python(program) == "True\nTrue\n"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_compiled_code_is_captured_in_a_graph():
    compiled = torch.compile(ours, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        inputs = operands("cuda")
        assert_close(compiled(*inputs), theirs(*inputs))
