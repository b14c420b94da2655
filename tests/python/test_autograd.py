"""Gradients in both modes, beside those of PyTorch's own ops."""

import numpy as np
import pytest

import hipjit

torch = pytest.importorskip("torch")
from torch.autograd import forward_ad  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

square, scaled = hipjit.unary("x*x"), hipjit.unary("x*alpha")


def leaf(values, device, dtype=torch.float32):
    return torch.tensor(values, device=device).to(dtype).requires_grad_()


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("f16", torch.float16), ("bf16", torch.bfloat16), ("f8e4m3", torch.float8_e4m3fn)],
)
def test_a_broadcast_gradient_is_summed_before_it_is_rounded(device, name, dtype):
    x, w = torch.tensor([100_001.0, -1e5, 1], device=device), leaf([1], device, dtype)
    hipjit.define(f"m(x: f32, w: {name}) -> f32 {{ x*w }}")(x, w).sum().backward()
    assert w.grad.dtype == dtype and w.grad.item() == 2


def test_so_is_that_of_a_backward_kernels_seed(device):
    kernel = hipjit.define("m(x: f32, w: f32) -> f16 { x*w }").backward_for("x")
    w, dy = torch.tensor([1e5, -1e5, 1], device=device), leaf([1], device, torch.float16)
    kernel(dy, torch.ones_like(w), w).sum().backward()
    assert dy.grad.item() == 1


@pytest.mark.parametrize("make", [torch.tensor, np.array])
def test_a_scalar_keeps_the_value_that_it_had(device, make):
    x, s = leaf([1], device), make(2.0)
    y = scaled(x, alpha=s)
    s[...] = 5
    y.backward()
    assert x.grad.item() == 2


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_a_parameter_as_a_scalar_gets_its_gradient(device, shape):
    x = torch.tensor([1.0, 2.0], device=device, dtype=torch.float16)
    alpha = torch.nn.Parameter(torch.full(shape, 3.0, device=device))
    y = hipjit.unary("x*alpha + beta")(x, scalar=alpha, beta=1)
    y.sum().backward()
    assert y.tolist() == [4, 7] and alpha.grad.shape == shape and alpha.grad.item() == 3


def test_a_parameter_as_a_scalar_of_a_backward_kernel(device):
    x, alpha = torch.tensor([1.0, 2.0], device=device), leaf(3, device)
    dx = hipjit.unary("alpha*x*x").backward(torch.ones_like(x), x, alpha=alpha)
    dx.sum().backward()
    assert dx.tolist() == [6, 12] and alpha.grad.item() == 6


def test_a_scalar_that_cannot_become_an_input_is_read(device):
    y, alpha = torch.tensor([-1.0], device=device), torch.tensor(3.0, device=device)
    y = y.as_subclass(type("Tagged", (torch.Tensor,), {}))
    assert hipjit.unary("elu(x, alpha)").backward_from_output(y, y, alpha=alpha).item() == -2


def test_gradients_that_would_be_lost_are_refused():
    alpha = leaf(3, "cpu")
    with pytest.raises(TypeError, match="must be a torch.Tensor"):
        scaled(np.ones(2, "f4"), alpha=alpha)
    with pytest.raises(ValueError, match="out= cannot be differentiated"):
        scaled(torch.ones(2), alpha=alpha, out=torch.ones(2))
    with pytest.raises(hipjit.ArgumentError, match="'n' must be i32"):
        hipjit.define("f(x: f32; n: i32) -> f32 { x*n }")(torch.ones(2), n=alpha)
    with pytest.raises(hipjit.ArgumentError, match="'alpha' has 2 elements"):
        scaled(torch.ones(2), alpha=leaf([1, 2], "cpu"))


def test_an_incoming_gradient_that_is_a_lazy_zero(device):
    x = leaf([1, 2], device)
    (dx,) = torch.autograd.grad(torch.cat([x, square(x)]).abs().sum(), x, create_graph=True)
    dx.sum().backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.parametrize("form", [lambda dy: torch._neg_view(-dy), torch.Tensor.to_sparse])
def test_an_incoming_gradient_that_is_negated_or_sparse(device, form):
    x = leaf([1, 2], device)
    square(x).backward(form(torch.tensor([0.0, 3.0], device=device)))
    assert x.grad.tolist() == [0, 12]


def weighted_sum(count):
    head = ", ".join(f"x{i}: f32" for i in range(count))
    return hipjit.define(f"f({head}) -> f32 {{ {' + '.join(f'{i}*x{i}' for i in range(count))} }}")


@pytest.mark.parametrize(("count", "needed"), [(12, [7]), (12, range(12)), (22, [3, 21])])
def test_many_inputs(device, count, needed):
    inputs = [torch.ones(1, device=device, requires_grad=i in needed) for i in range(count)]
    weighted_sum(count)(*inputs).backward()
    assert [inputs[i].grad.item() for i in needed] == list(needed)


def test_too_many_inputs_for_a_gradient():
    y = weighted_sum(23)(*[leaf([1], "cpu")] * 23)
    with pytest.raises(hipjit.KernelError, match="25 tensors, over the limit of 24"):
        y.backward()


def test_the_gradient_of_an_f8_output(device):
    x = leaf([1, 2], device)
    hipjit.define("f(x: f32) -> f8e4m3 { x*x }")(x).float().sum().backward()
    assert x.grad.tolist() == [2, 4]


def test_forward_mode(device):
    with forward_ad.dual_level():
        d = forward_ad.make_dual(torch.tensor(3.0, device=device), torch.ones((), device=device))
        assert forward_ad.unpack_dual(square(d) + d).tangent.item() == 7
        assert forward_ad.unpack_dual(scaled(d.detach(), alpha=d)).tangent.item() == 3
        assert forward_ad.unpack_dual(square(d, out=torch.empty_like(d))).tangent.item() == 6
        many = weighted_sum(12)(*[d] * 12)
        assert forward_ad.unpack_dual(many).tangent.item() == sum(range(12))


def test_gradcheck_in_every_mode(device):
    kernel = hipjit.define(
        "f(x: f64, n: i32, b: f64; s: f64) -> (f64, i32, f64) { sin(x*b)*s, n, x*x*n }"
    )
    n = torch.arange(3, device=device, dtype=torch.int32)
    inputs = [
        torch.randn(shape, device=device, dtype=torch.float64, requires_grad=True)
        for shape in [(2, 3), (2, 1), ()]
    ]

    def f(x, b, s):
        return kernel(x, n, b, s=s)[::2]

    assert torch.autograd.gradcheck(
        f, inputs, check_forward_ad=True, check_batched_grad=True, check_batched_forward_grad=True
    )
    assert torch.autograd.gradgradcheck(f, inputs, check_fwd_over_rev=True, check_batched_grad=True)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(device, reentrant):
    x = leaf([1, 2], device)
    checkpoint(lambda x: square(square(x)), x, use_reentrant=reentrant).sum().backward()
    assert x.grad.tolist() == [4, 32]


def test_autocast_converts_to_the_declared_types(device):
    kernel = hipjit.define("f(x: f32) -> f32 { x*x }")
    layer, x = torch.nn.Linear(4, 4, device=device), torch.randn(2, 4, device=device)
    with torch.autocast(device, torch.bfloat16):
        hidden = layer(x)
        ours, theirs = kernel(hidden), hidden.float() ** 2
        assert square(hidden).dtype == torch.bfloat16
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y.sum(), hidden) for y in (ours, theirs)))
    with pytest.raises(hipjit.ArgumentError, match="'x' must be f32, not bf16"):
        kernel(hidden)


@pytest.mark.parametrize(
    ("body", "reference", "is_summed_in_kernel"),
    [
        ("softmax(x*w) + sum(w)", lambda x, w: (x * w).softmax(-1) + w.sum(-1, True), True),
        ("x + sum(w, per column)", lambda x, w: x + w.sum((0, 1)), False),
        ("x*sum(w*w, per tensor)", lambda x, w: x * (w * w).sum(), False),
    ],
)
def test_an_unmarked_row_keeps_its_meaning_beside_reductions(
    device, body, reference, is_summed_in_kernel
):
    from hipjit._torch.plans import plan_for

    x = torch.randn(2, 3, 8, device=device, dtype=torch.float64, requires_grad=True)
    w = torch.randn(1, 1, 8, device=device, dtype=torch.float64, requires_grad=True)
    dy, y = torch.randn_like(x), hipjit.define(f"f(x, w) {{ {body} }}")(x, w)
    plan = plan_for(y.grad_fn.call[0], (x, w), (True, True), dy)
    assert plan.levels == ({1: "per column"} if is_summed_in_kernel else {})
    wanted = torch.autograd.grad(reference(x, w.expand_as(x)), (x, w), dy)
    torch.testing.assert_close(torch.autograd.grad(y, (x, w), dy), wanted)
