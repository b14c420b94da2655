"""What spares a backward pass work: values saved for each row, and donated inputs."""

import pytest
from processes import run_python

import hipjit

torch = pytest.importorskip("torch")
import torch.nn.functional as F  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

LONG = 1030
LOSS = "f(x, t: i64 per row) { cross_entropy(x, t) }"
# The text of an op on x and w, how many values it saves, and the same maths in PyTorch.
CASES = [
    ("softmax(x*w)", 2, lambda x, w: (x * w).softmax(-1)),
    ("log_softmax(x + w)", 0, lambda x, w: (x + w).log_softmax(-1)),
    ("logsumexp(x - w)", 2, lambda x, w: (x - w).logsumexp(-1)),
    ("layer_norm(x, 1e-5)*w", 2, lambda x, w: F.layer_norm(x, w.shape, w)),
    ("max(x*w)", 1, lambda x, w: (x * w).amax(-1)),
    ("a, b = halves(x*w); softmax(a)*b", 2, lambda x, w: _gated(*(x * w).chunk(2, -1))),
    ("sum(logsumexp(x*w), per tensor)", 2, lambda x, w: (x * w).logsumexp(-1).sum()),
    ("rms_norm(x, 1e-5)*w", 0, lambda x, w: F.rms_norm(x, w.shape, w, 1e-5)),
    ("max(gelu(x*w))", 0, lambda x, w: F.gelu(x * w).amax(-1)),
]


def _gated(a, b):
    return a.softmax(-1) * b


def leaves(device, *shapes, dtype=torch.float64):
    return [torch.randn(s, device=device, dtype=dtype, requires_grad=True) for s in shapes]


@pytest.mark.parametrize("body, count, theirs", CASES, ids=[case[0] for case in CASES])
def test_gradients_from_saved_values(device, body, count, theirs):
    text = f"f(x: f64, w: f64 per column) {{ {body} }}"
    kernel, inputs = hipjit.define(text), leaves(device, (2, 3, LONG), (LONG,))
    y, *saved = hipjit.define(f"value_and_saved {text}")(*inputs) if count else [kernel(*inputs)]
    assert len(hipjit.define(f"value_and_saved {text}").signature.outputs) == 1 + count
    assert torch.equal(y, kernel(*inputs))
    dy = torch.randn_like(y)
    expected = torch.autograd.grad(theirs(*inputs), inputs, dy)
    with torch.no_grad():
        assert_close(hipjit.define(f"backward_from_saved {text}")(dy, *saved, *inputs), expected)
    assert_close(torch.autograd.grad(kernel(*inputs), inputs, dy), expected)


def test_every_way_to_differentiate_long_rows(device):
    (x,), t = leaves(device, (3, LONG)), torch.tensor([5, -100, LONG - 1], device=device)

    def results(f):
        (dx,) = torch.autograd.grad(f(x).square().sum(), x, create_graph=True)
        seeds = torch.eye(3, device=device, dtype=x.dtype)
        return (
            torch.autograd.grad(dx.square().sum(), x),
            torch.autograd.grad(f(x), x, seeds, is_grads_batched=True),
            torch.autograd.grad(checkpoint(f, x, use_reentrant=False).sum(), x),
        )

    assert_close(
        results(lambda x: hipjit.define(LOSS)(hipjit.donate(x * 2), t)),
        results(lambda x: F.cross_entropy(x * 2, t, reduction="none")),
    )


def test_a_narrow_result_has_the_same_bits_with_a_gradient(device):
    kernel = hipjit.define("f(x, w per column) { layer_norm(x, 1e-5)*w, softmax(x) }")
    inputs = leaves(device, (64, LONG), (LONG,), dtype=torch.bfloat16)
    assert_close(kernel(*inputs), kernel(*(x.detach() for x in inputs)), rtol=0, atol=0)


STEP = f"""
import hipjit, torch
x, t = torch.zeros(2, 2048, device=device, requires_grad=True), torch.tensor([0, 1], device=device)
loss = hipjit.define({LOSS!r})
"""
TRAIN = "loss(x, t).sum().backward(); print(round(x.grad[0, 0].item() * 2048))"


@pytest.mark.parametrize(
    "before, saves",
    [
        ("loss.prepare(x, t)", True),
        ("loss.prepare(x.detach(), t); loss.backward.prepare(x[:, 0].data, x.data, t)", False),
    ],
)
def test_a_step_runs_from_whichever_kernels_are_stored(device, tmp_path, before, saves):
    program, cache = f"device = {device!r}{STEP}", {"HIPJIT_CACHE_DIR": str(tmp_path)}
    run_python(program + before, **cache)
    manifest = tmp_path / "used.txt"
    settings = {"HIPJIT_COMPILE": "never", "HIPJIT_RECORD": str(manifest)}
    assert run_python(program + TRAIN, **settings, **cache) == "-2047\n"
    assert ("backward_from_saved" in manifest.read_text()) == saves


def lies_over_logits(device, make, hold=lambda logits: None, **options):
    """Whether the gradient lay over the logits. What `hold` keeps of them must not change."""
    (x,), t = leaves(device, (3, 40)), torch.tensor([5, 0, 39], device=device)
    logits, seen = make(x * 2), []
    address, held = logits.data_ptr(), hold(logits)
    logits.register_hook(lambda dx: seen.append(dx.data_ptr()))
    loss = hipjit.define(LOSS)(logits, t).sum()
    del logits
    loss.backward(**options)
    assert_close(x.grad, torch.autograd.grad(F.cross_entropy(x * 2, t, reduction="sum"), x)[0])
    assert held is None or torch.equal(torch.as_tensor(held).flatten(), x.flatten() * 2)
    return seen == [address]


def test_a_gradient_is_written_over_a_donated_input_that_nothing_holds(device):
    assert lies_over_logits(device, hipjit.donate)
    assert not lies_over_logits(device, lambda x: x)
    assert not lies_over_logits(device, hipjit.donate, retain_graph=True)
    for hold in lambda x: x, torch.detach, torch.flatten, lambda x: torch.from_dlpack(x.data):
        assert not lies_over_logits(device, hipjit.donate, hold)


def test_a_donated_input_that_cannot_take_its_gradient(device):
    a, b = leaves(device, (3, 1), (3, 4))
    square = hipjit.define("f(a, b) { a*a*b }")
    square(hipjit.donate(a + 0), hipjit.donate(b + 0)).sum().backward()
    assert_close((a.grad, b.grad), (2 * a * b.sum(1, keepdim=True), (a * a).expand(3, 4)))
    with pytest.raises(TypeError, match="only a torch.Tensor"):
        hipjit.donate([1.0])


@pytest.mark.parametrize("columns", [8, 2048])
def test_equal_gradients_are_written_once_and_leaves_still_get_their_own(device, columns):
    kernel = hipjit.define("f(x, r, w per column) { h = x + r; rms_norm(h, 1e-5)*w, h }")
    x, r = (torch.randn(3, columns, device=device, requires_grad=True) for _ in range(2))
    w = torch.randn(columns, device=device, requires_grad=True)
    seeds = torch.randn(2, 3, columns, device=device).unbind()
    h = x + r
    wanted = torch.autograd.grad((torch.rms_norm(h, (columns,), w, 1e-5), h), (x, r, w), seeds)
    got = torch.autograd.grad(kernel(x, r, w), (x, r, w), seeds)
    assert got[0].data_ptr() == got[1].data_ptr()
    torch.testing.assert_close(got, wanted)
    for _ in range(2):
        torch.autograd.backward(kernel(x, r, w), seeds)
    torch.testing.assert_close((x.grad, r.grad), (2 * wanted[0], 2 * wanted[1]))


def test_equal_gradients_are_each_summed_to_their_own_shape(device):
    kernel = hipjit.define("f(a, b) { tanh(a + b) }")
    a = torch.randn(4, 1, device=device, requires_grad=True)
    b = torch.randn(2, 4, 5, device=device, requires_grad=True)
    for dtype in torch.float32, torch.bfloat16:
        x, y = a.to(dtype), b.to(dtype)
        wanted = torch.autograd.grad((x.float() + y.float()).tanh().sum(), (x, y))
        torch.testing.assert_close(torch.autograd.grad(kernel(x, y).sum(), (x, y)), wanted)
