"""Kernels with levels in PyTorch, beside the same maths in its own ops, in f64."""

import itertools
import random

import pytest
from processes import run_python

import hipjit

torch = pytest.importorskip("torch")
from torch import func  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")

norm = hipjit.define("f(x, w per column, g per row; s) { rms_norm(x, s)*w*g, sum(x*w) }")


def ours(x, w, g, s=0.5):
    y, dot = norm(x, w, g, s=s)
    return y + dot[..., None]


def theirs(x, w, g, s=0.5):
    scale = (x.square().mean(-1, keepdim=True) + s).rsqrt()
    return x * scale * w * (g if g.dim() == x.dim() else g[..., None]) + (x @ w)[..., None]


def leaves(device, *shapes):
    return [torch.randn(s, device=device, dtype=torch.float64, requires_grad=True) for s in shapes]


def operands(device, rows=4, columns=6):
    return leaves(device, (rows, columns), (columns,), (rows,))


def with_gradients(f, *inputs):
    y = f(*inputs)
    return y, torch.autograd.grad(y.sin().sum(), inputs)


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 3, 70), (70,), (2, 3)],
        [(3, 3, 3), (3,), (3, 3, 1)],
        [(2, 3, 5), (5,), (3,)],
        [(5,), (5,), ()],
        [(0, 5), (5,), (0,)],
        [(3000, 9), (9,), (3000,)],
    ],
)
def test_gradients_have_their_inputs_shapes(device, shapes):
    inputs = leaves(device, *shapes)
    assert_close(with_gradients(ours, *inputs), with_gradients(theirs, *inputs))


def test_gradcheck_with_a_parameter_as_the_scalar(device):
    inputs = [*operands(device, 2, 3), torch.ones(1, device=device).double().requires_grad_()]
    assert_close(with_gradients(ours, *inputs), with_gradients(theirs, *inputs))
    assert torch.autograd.gradcheck(ours, inputs, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(ours, inputs)


def test_a_scalar_that_is_named_may_be_a_tensor(device):
    kernel = hipjit.define("f(x; a, b) { x*a*b*b }").backward_for("b", "a")
    x, b = torch.ones(3, device=device), torch.tensor(5.0, device=device, requires_grad=True)
    assert [g.item() for g in kernel(x, x, a=2, b=b)] == [60, 75]


def random_formula(draw, depth):
    """Its text, and a function of the inputs, each with both axes."""
    if depth == 0:
        name = draw.choice("xxwgt")
        return name, lambda v: v[name]
    (a, f), (b, h) = random_formula(draw, depth - 1), random_formula(draw, depth - 1)
    return draw.choice(
        [
            (f"tanh({a}*{b})", lambda v: (f(v) * h(v)).tanh()),
            (f"(mean(x*{a}) - {b})", lambda v: (v["x"] * f(v)).mean(1, True) - h(v)),
            (f"(max(x + {a})*{b})", lambda v: (v["x"] + f(v)).amax(1, True) * h(v)),
            (f"(var(x*{a}, per column) + {b})", lambda v: (v["x"] * f(v)).var(0, False) + h(v)),
            (f"(softmax(x*{a})*{b})", lambda v: (v["x"] * f(v)).softmax(1) * h(v)),
            (f"(mean(x*{a}, per tensor) + {b})", lambda v: (v["x"] * f(v)).mean() + h(v)),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_kernels_that_mix_levels(device, seed):
    draw = random.Random(seed)
    text, formula = random_formula(draw, 2)
    kernel = hipjit.define(f"f(x, w per column, g per row, t per tensor) {{ x + w*g*t + {text} }}")

    def reference(x, w, g, t):
        return x + w * g[:, None] * t + formula({"x": x, "w": w, "g": g[:, None], "t": t})

    inputs = operands(device, draw.randint(2, 40), draw.randint(2, 300)) + leaves(device, (1,))
    assert_close(with_gradients(kernel, *inputs), with_gradients(reference, *inputs))


def saved_by(call):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        y = call()
    return y, [x.data_ptr() for x in saved]


@pytest.mark.parametrize("through_operator", [False, True])
def test_autograd_saves_only_what_the_gradients_read(device, through_operator):
    a, b = leaves(device, (2, 3), (2, 1))
    if through_operator:
        a = a.as_subclass(type("Tagged", (torch.Tensor,), {}))
    y, saved = saved_by(lambda: hipjit.define("f(a, b) { a + b }")(a, b))
    assert saved == []
    assert torch.autograd.grad(y.sum(), b)[0].tolist() == [[3], [3]]
    y, saved = saved_by(lambda: hipjit.define("f(a, b) { a*b }")(a, b.detach()))
    assert saved == [b.data_ptr()]
    assert torch.autograd.grad(y.sum(), a)[0].tolist() == b.expand(2, 3).tolist()


def test_a_bias_is_summed_in_the_kernel(device):
    x, b, s = leaves(device, (4, 2, 3), (1, 3), (1,))
    y = hipjit.define("f(x, b; s) { tanh(x + b)*s }")(x, b, s=s)
    dy = torch.randn_like(y)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        gradients = torch.autograd.grad(y, (x, b, s), dy)
    assert "aten::sum" not in {event.name for event in profile.events()}
    assert_close(gradients, torch.autograd.grad((x + b).tanh() * s, (x, b, s), dy))
    # Marked as per column, b would make the second output so too.
    _, alone = hipjit.define("f(x, b) { x, b*b }")(x, b)
    assert_close(torch.autograd.grad(alone.sum(), b)[0], 16 * b)


def test_a_narrow_value_for_many_rows_is_summed_before_it_is_rounded(device):
    x = torch.tensor([[100_001.0], [-1e5]], device=device)
    g = torch.ones(1, device=device, dtype=torch.float16, requires_grad=True)
    hipjit.define("f(x, g per row) { x*g }")(x, g).sum().backward()
    assert g.grad.item() == 1


rope = hipjit.define("""rope(x, cache[] per column, place: i64 per row) {
    a, b = halves(x); c, s = halves(cache[place]); concat(a*c - b*s, b*c + a*s) }""")


def test_a_table_is_read_and_has_no_gradient(device):
    (x, cache), place = leaves(device, (3, 2, 8), (5, 8)), torch.tensor([[4], [0], [2]]).to(device)

    def reference(x):
        z = torch.complex(*x.chunk(2, -1)) * torch.complex(*cache[place].chunk(2, -1))
        return torch.cat([z.real, z.imag], -1)

    result = with_gradients(lambda x: rope(x, cache.detach(), place), x)
    assert_close(result, with_gradients(reference, x))
    with pytest.raises(hipjit.KernelError, match="'cache' is a table"):
        rope(x, cache, place).sum().backward()


def test_mxfp4_has_pytorchs_types(device):
    quantise = hipjit.define(
        "f(x) -> (f4e2m1, f8e8m0) { s = max(abs(x), per 32)/6; x/s, s }"  # each maximum is 6*2^k
    )
    restore = hipjit.define("f(q: f4e2m1, s: f8e8m0 per 32) -> f32 { q*s }")
    x = torch.tensor([6, -0.5, 1.5, 0], device=device).repeat(2, 16)
    x[1, 32:] *= 8
    q, s = quantise(x.requires_grad_())
    assert (q.dtype, q.shape) == (torch.float4_e2m1fn_x2, (2, 32))
    assert s.dtype == torch.float8_e8m0fnu and s.float().tolist() == [[1, 1], [1, 8]]
    assert_close(restore(q, s), x)
    compiled = torch.compile(restore, fullgraph=True, backend="aot_eager")
    assert_close(compiled(q.view(torch.uint8), s.view(torch.uint8)), x)
    with pytest.raises(hipjit.KernelError, match="f4e2m1 cannot hold one"):
        restore(q, s).sum().backward()


@pytest.mark.parametrize(
    "text",
    [
        "f(x, g per row) { x*g, g*2, max(x, per 4), sum(x*g, per column) }",
        "f(x, s per 2) -> (u4, f32) { a, b = pairs(x); x*s, a*b }",
        "f(g per row, w per column) { concat(g*w, w), g }",
        "f(code[], i per row) { code[(i32)i], i + column() }",
    ],
)
def test_shapes_without_data_are_those_of_a_launch(text):
    kernel, sound = hipjit.define(text), 0
    every = [(), (1,), (2,), (4,), (4, 1), (1, 4), (4, 4), (4, 2), (2, 1, 4), (2, 4, 1), (0, 4)]

    def outcome(device, shapes):
        try:
            results = kernel(*(torch.zeros(shape, device=device) for shape in shapes))
        except hipjit.ArgumentError as error:
            return str(error)
        return [(y.shape, y.stride(), y.dtype) for y in results]

    for shapes in itertools.product(every, repeat=2):
        real = outcome("cpu", shapes)
        assert outcome("meta", shapes) == real, shapes
        sound += isinstance(real, list)
    assert sound > 10


TRANSFORMS = {
    "rows": lambda f: func.vmap(f, (0, None, 0)),
    "one input of a row": lambda f: lambda x, w, g: func.vmap(f, (None, None, 1))(x, w, x),
    "weights": lambda f: lambda x, w, g: func.vmap(f, (None, 0, None))(x, x, g),
    "scalars": lambda f: lambda x, w, g: func.vmap(lambda s: f(x, w, g, s))(g * g),
    "per-sample": lambda f: func.vmap(func.grad(lambda *v: f(*v).sum(), (0, 1, 2)), (0, None, 0)),
    "jacrev": lambda f: func.jacrev(f, (0, 1, 2)),
    "jacfwd": lambda f: func.jacfwd(f, (0, 1, 2)),
    "checkpoint": lambda f: lambda *v: with_gradients(
        lambda *v: checkpoint(f, *v, use_reentrant=False), *v
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(device, name):
    inputs = operands(device)
    assert_close(TRANSFORMS[name](ours)(*inputs), TRANSFORMS[name](theirs)(*inputs))


def test_vmap_keeps_samples_apart(device):
    kernel = hipjit.define("f(x; seed: u64) { x - mean(x, per tensor) + row() + uniform(seed) }")
    x = torch.randn(3, 4, 5, device=device)
    assert_close(func.vmap(kernel)(x, seed=1), torch.stack([kernel(each, seed=1) for each in x]))


def test_one_compiled_or_exported_graph_serves_every_size(device):
    class Model(torch.nn.Module):
        def forward(self, x, w, g):
            return ours(x, w, g, x.shape[1])

    torch.compiler.reset()
    compiled = torch.compile(Model(), fullgraph=True, dynamic=True, backend="aot_eager")
    rows, columns = torch.export.dims("rows", "columns")
    sizes = {0: rows, 1: columns}, {0: columns}, {0: rows}
    exported = torch.export.export(Model(), tuple(operands(device)), dynamic_shapes=sizes).module()
    for shape, stance in [((4, 6), "default"), ((7, 33), "fail_on_recompile")]:
        inputs = operands(device, *shape)
        expected = with_gradients(lambda x, w, g: theirs(x, w, g, x.shape[1]), *inputs)
        with torch.compiler.set_stance(stance):
            assert_close(with_gradients(compiled, *inputs), expected)
        assert_close(with_gradients(exported, *inputs), expected)


WRITE = "f(x: T, slot: i64 per row) -> (T, T[slot]) { sum(x), x }"


def test_compiled_code_writes_a_table_and_fills_an_output(device):
    write, noise = hipjit.define(WRITE), hipjit.define("f(; seed: u64) -> f32 { uniform(seed) }")

    def f(x, slot, cache, seed):
        noise(out=x, seed=seed)
        return write(x, slot, out=(None, cache))[0]

    x, cache = torch.zeros(2, 8, device=device), torch.zeros(4, 8, device=device)
    slot = torch.tensor([3, 1], device=device)
    sums = torch.compile(f, fullgraph=True, dynamic=True, backend="aot_eager")(x, slot, cache, 7)
    assert_close(x, noise(out=torch.empty_like(x), seed=7))
    assert_close((sums, cache), (x.sum(1), torch.zeros_like(cache).index_copy(0, slot, x)))
    with pytest.raises(ValueError, match="takes no out= under torch.func"):
        func.vmap(lambda x: write(x, slot, out=(None, cache)))(x[None])


def test_opcheck(device):
    text = "f(x, w per column) { a, b = halves(x*w); a*b, max(a, per 2), sum(x, per column) }"
    x, w, _ = operands(device, 3, 8)
    torch.library.opcheck(torch.ops.hipjit.call.default, (text, False, None, "[]", [x, w]))
    x, slot = x.detach().float(), torch.arange(3, device=device)
    arguments = WRITE, False, None, "[]", [x, slot], [x.new_zeros(3), x.new_zeros(5, 8)]
    torch.library.opcheck(torch.ops.hipjit.store.default, arguments)


def test_autocast_leaves_open_types_and_joins_shared_ones(device):
    kernel = hipjit.define("f(x: T, r: T, w per column) { softmax(x + r)*w }")
    x, w = torch.randn(2, 8, device=device), torch.randn(8, device=device)
    with torch.autocast(device, torch.bfloat16):
        y = kernel(x.bfloat16(), x, w)
    assert_close(y, ((2 * x.bfloat16().float()).softmax(1) * w).bfloat16())


def test_prepare_covers_the_gradients(device, tmp_path):
    program = f"""
import hipjit, torch
x, w = (torch.ones(shape, device={device!r}, requires_grad=True) for shape in [(2, 3), (3,)])
kernel = hipjit.define("f(x, w) {{ x*w }}")
"""
    cache = {"HIPJIT_CACHE_DIR": str(tmp_path)}
    run_python(program + "kernel.prepare(x, w)", **cache)
    step = "kernel(x, w).sum().backward(); print(w.grad.tolist())"
    assert run_python(program + step, HIPJIT_COMPILE="never", **cache) == "[2.0, 2.0, 2.0]\n"


@gpu
def test_a_training_step_is_captured_with_its_scalar_on_the_device():
    inputs, s = operands("cuda", 3000, 64), torch.tensor(0.5, device="cuda")
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        with_gradients(lambda *v: ours(*v, s), *inputs)
    with torch.cuda.graph(graph, stream=side):
        result = with_gradients(lambda *v: ours(*v, s), *inputs)
    s.fill_(2)
    graph.replay()
    assert_close(result, with_gradients(lambda *v: theirs(*v, 2), *inputs))
