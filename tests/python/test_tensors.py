"""Tensors that are not plain memory, and modes that watch calls."""

import pytest

import hipjit

torch = pytest.importorskip("torch")
from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

square = hipjit.unary("x*x")


@pytest.mark.parametrize("kept", [0, 16])
@pytest.mark.parametrize("start", [0, 2])
def test_freed_or_shrunk_storage_is_refused(device, kept, start):
    whole = torch.ones(8, device=device)
    view, last, sound = whole[start:], whole[-1], torch.ones(8 - start, device=device)
    whole.untyped_storage().resize_(kept)
    scaled = hipjit.unary("x*alpha")
    for call in (
        lambda: square(view),
        lambda: square(sound, out=view),
        lambda: scaled(sound, alpha=last),
    ):
        with pytest.raises(ValueError, match="freed or shrunk"):
            call()


def test_a_view_of_lazy_zeros(device):
    zeros = torch._efficientzerotensor(4, device=device)
    assert hipjit.unary("x + 1")(zeros[1:]).tolist() == [1, 1, 1]


def test_meta_and_fake_tensors_get_the_real_results_form():
    kernel = hipjit.define("f(b: f32, x: f32) -> (f32, bool) { x + b, x > b }")

    def form(**where):
        results = kernel(torch.ones(3, **where), torch.ones(3, 5, **where).t()[1:])
        return [(y.shape, y.stride(), y.dtype) for y in results]

    real = form()
    assert form(device="meta") == real
    with FakeTensorMode():
        assert form() == real
        fake = torch.ones(4)
        with pytest.raises(hipjit.ArgumentError, match="do not broadcast"):
            kernel(fake, fake[1:])
        with pytest.raises(hipjit.ArgumentError, match="'x' must be f32, not f64"):
            kernel(fake, fake.double())
    assert type(square(fake[1:])) is type(fake)
    with pytest.raises(ValueError, match="different devices"):
        square(torch.ones(1), out=torch.ones(1, device="meta"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("convert", "cause"),
    [
        (torch.Tensor.to_sparse, "SparseCPU"),
        (torch.Tensor.to_sparse_csr, "SparseCsrCPU"),
        (lambda x: torch.nested.as_nested_tensor(list(x)), "Nested"),
        (lambda x: torch.nested.as_nested_tensor(list(x), layout=torch.jagged), "hipjit.call"),
        (lambda x: x.to(torch.complex64), "complex64"),
    ],
)
def test_other_layouts_and_types_are_refused(convert, cause):
    with pytest.raises((NotImplementedError, TypeError), match=cause):
        square(convert(torch.ones(2, 2)))


def test_a_subclass_gets_its_own_type_back(device):
    class Tagged(torch.Tensor):
        pass

    y = square(torch.full((2,), 3.0, device=device).as_subclass(Tagged))
    assert type(y) is Tagged and y.tolist() == [9, 9]


def test_a_wrapper_that_has_outlived_its_transform():
    escaped = []
    torch.func.grad(lambda x: escaped.append(x[1:]) or x.sum())(torch.tensor([2.0, 3.0]))
    assert square(escaped[0]).tolist() == [9]


def test_a_mode_sees_one_operator():
    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            seen.append(str(function))
            return function(*arguments, **(keywords or {}))

    seen, x, out = [], torch.tensor([3.0]), torch.zeros(2)
    with Log():
        y = square(x)
    assert seen == ["hipjit.call.default"] and y.tolist() == [9]
    with Log():
        hipjit.define("fill(; v: f32) -> f32 { v }")(out=out, v=7)
    assert out.tolist() == [7, 7]


def test_a_default_device_does_not_move_the_result():
    x = torch.tensor([3.0])
    with torch.device("meta"):
        assert square(x).tolist() == [9]


def test_a_type_may_be_pytorchs():
    assert str(hipjit.unary("x", torch.half).signature) == "unary(x: f16) -> f16"
    assert hipjit.unary("x", torch.float8_e4m3fn).signature.inputs[0].dtype == "f8e4m3"
