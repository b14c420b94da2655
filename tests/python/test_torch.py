"""The module with PyTorch tensors, on the CPU and on a GPU if there is one."""

from typing import Any

import pytest
from processes import run_python

import hipjit

torch = pytest.importorskip("torch")
F = torch.nn.functional
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_silu(device: str, dtype: Any) -> None:
    x = torch.randn(70, 33, device=device).to(dtype).t()
    torch.testing.assert_close(hipjit.unary("x/(1+expf(-x))")(x), F.silu(x))


def test_a_gated_activation_with_f8_output(device: str) -> None:
    swiglu = hipjit.define(
        "swiglu(gate: bf16, up: bf16; limit: f32) -> f8e4m3 { silu(min(gate, limit)) * up }"
    )
    gate, up = torch.randn(5, 256, device=device).bfloat16().chunk(2, dim=1)
    y = swiglu(gate, up, limit=1.5)
    assert y.dtype == torch.float8_e4m3fn and y.device == gate.device
    expected = F.silu(gate.float().clamp(max=1.5)) * up.float()
    torch.testing.assert_close(y.float(), expected, rtol=2**-4, atol=2**-10)


def test_gradcheck_to_second_order_with_broadcasting(device: str) -> None:
    kernel = hipjit.define(
        "f(x: f64, b: f64, n: i32; s: f64) -> (f64, i32, f64) { (gelu(x + b)*s, n, mish(x)*b*n) }"
    )
    x, b = (
        torch.randn(shape, device=device, dtype=torch.float64, requires_grad=True)
        for shape in [(3, 4), (3, 1)]
    )
    n = torch.arange(4, device=device, dtype=torch.int32)
    assert torch.autograd.gradcheck(lambda x, b: kernel(x, b, n, s=0.7)[::2], (x, b))
    assert torch.autograd.gradgradcheck(lambda x, b: kernel(x, b, n, s=0.7)[::2], (x, b))


def train(activation: Any, device: str) -> list[float]:
    torch.manual_seed(1)
    first, second = torch.nn.Linear(8, 32).to(device), torch.nn.Linear(32, 1).to(device)
    x = torch.randn(256, 8, device=device)
    optimiser = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=0.05)
    losses = []
    for _ in range(200):
        loss = F.mse_loss(second(activation(first(x))), x[:, :1].sin() * x[:, 1:2])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def test_an_mlp_trains_to_the_same_loss(device: str) -> None:
    ours, theirs = train(hipjit.unary("x/(1+expf(-x))"), device), train(F.silu, device)
    assert ours[-1] < ours[0] / 2
    assert ours == pytest.approx(theirs, rel=1e-4)


def test_out_is_not_differentiated_and_autograd_notices_it(device: str) -> None:
    double = hipjit.unary("x*2")
    x = torch.ones(3, device=device, requires_grad=True)
    with pytest.raises(ValueError, match="out= cannot be differentiated"):
        double(x, out=torch.empty(3, device=device))
    y = x.exp()
    with torch.no_grad():
        assert not double(x).requires_grad
        double(y, out=y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_inference_mode(device: str) -> None:
    with torch.inference_mode():
        x = torch.ones(3, device=device)
        assert hipjit.unary("x*2")(x, out=x).tolist() == [2, 2, 2]


def test_a_lazily_negated_view_is_not_read_as_its_storage(device: str) -> None:
    x = torch.tensor([1 + 2j], device=device).conj().imag
    assert hipjit.unary("x + 1")(x).tolist() == [-1]
    hipjit.unary("x + 1")(torch.ones(1, device=device), out=x)
    assert x.tolist() == [2]


@gpu
def test_work_is_queued_on_the_current_stream() -> None:
    kernel, stream = hipjit.unary("x + 1"), torch.cuda.Stream()
    x = kernel(torch.zeros(1 << 20, device="cuda"))
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)
        y = kernel(x.fill_(5)) * 2
    stream.synchronize()
    assert (y == 12).all()


@gpu
def test_a_prepared_kernel_can_be_captured() -> None:
    kernel, x = hipjit.unary("x*3"), torch.zeros(512, 256, device="cuda")
    kernel.prepare(x)
    out, graph = torch.empty(256, 512, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(x.t(), out=out)
    x.normal_()
    graph.replay()
    assert torch.equal(out, x.t() * 3)


@gpu
def test_devices_do_not_mix() -> None:
    with pytest.raises(ValueError, match="different devices"):
        hipjit.unary("x")(torch.ones(1), out=torch.ones(1, device="cuda"))


def test_a_tensor_reshaped_during_the_call_is_read_as_it_was_given() -> None:
    x, out = torch.arange(9.0).reshape(3, 3), torch.empty(3, 3)
    expected = 2 * x

    class Transposing:
        def __float__(self) -> float:
            x.t_()
            return 2.0

    hipjit.unary("alpha*x")(x, out=out, alpha=Transposing())
    assert torch.equal(out, expected)


def test_too_many_axes_are_refused() -> None:
    with pytest.raises(ValueError, match="65 axes"):
        hipjit.unary("x")(torch.zeros([1] * 65))


def test_a_large_call_on_the_cpu_takes_pytorchs_threads_and_survives_a_fork():
    program = """
import concurrent.futures, hipjit, os, torch
torch.set_num_threads(2)
x = torch.arange(2**21, dtype=torch.float32).view(512, -1) % 7 * 2**-140
sums, expected = hipjit.define("f(x) { sum(x) }"), x.double().sum(1).float()
torch.set_flush_denormal(True)
def is_right(_=None):
    return sums(x).numpy().tobytes() == expected.numpy().tobytes()
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(is_right(), all(pool.map(is_right, range(16))), flush=True)
if not (child := os.fork()):
    os._exit(not is_right())
print(os.waitpid(child, 0)[1], float(x[0, 1] * 1))
"""
    assert run_python(program).split() == ["True", "True", "0", "0.0"]


def test_out_does_not_write_through_a_lazy_clone():
    x = torch.ones(4)
    clone = torch._lazy_clone(x)
    hipjit.unary("x + 1")(clone, out=clone)
    assert (x.tolist(), clone.tolist()) == ([1] * 4, [2] * 4)


def test_results_of_many_shapes_and_types_in_turn():
    copy = hipjit.unary("x")
    for _ in range(2):
        for size in range(40):
            for x in torch.ones(size, 2), torch.ones(2, size), torch.ones(size, 2).double():
                y = copy(x)
                assert (y.shape, y.stride(), y.dtype) == (x.shape, x.stride(), x.dtype)
