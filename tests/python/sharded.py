"""One of two processes that train together: sharded.py RANK FOLDER. test_distributed.py runs it."""

import copy
import sys

import torch
from torch import distributed
from torch.distributed import _functional_collectives
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.testing import assert_close

import hipjit

gate = hipjit.define("gate(x: f32, w: f32; s: f32) -> f32 { silu(x*w)*s }")


def plain_gate(x, w, s):
    return torch.nn.functional.silu(x * w) * s


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.layer = gate, torch.nn.Linear(6, 6)
        self.w, self.s = torch.nn.Parameter(torch.randn(6)), torch.nn.Parameter(torch.ones(1))

    def forward(self, x):
        return self.gate(self.layer(x), self.w, s=self.s).square().mean()


def train(model, batches):
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimiser.zero_grad()
        model(batch).backward()
        optimiser.step()
    return [p.full_tensor() if isinstance(p, DTensor) else p for p in model.parameters()]


def check_training(rank, mesh):
    model, batches = Model(), torch.randn(3, 8, 6)
    alone = copy.deepcopy(model)
    alone.gate = plain_gate
    expected, own = train(alone, batches), batches.chunk(2, dim=1)[rank]
    replicated = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(model))
    assert_close(train(replicated, own), expected)
    assert_close(train(fully_shard(model, mesh=mesh), own), expected)


def check_placements(mesh):
    x, w = torch.randn(5, 6, requires_grad=True), torch.randn(1, 6, requires_grad=True)
    y = plain_gate(x, w, 2)
    expected = y, *torch.autograd.grad(y.sum(), (x, w))
    for of_x, of_w, of_y in [
        (Shard(0), Replicate(), Shard(0)),
        (Shard(1), Shard(1), Shard(1)),
        (Replicate(), Replicate(), Replicate()),
        (Shard(0), Shard(1), None),
        (Shard(0), Shard(0), None),
    ]:
        inputs = [
            distribute_tensor(x.detach(), mesh, [of_x]),
            distribute_tensor(w.detach(), mesh, [of_w]),
        ]
        y = gate(*(each.requires_grad_() for each in inputs), s=2)
        assert of_y is None or y.placements == (of_y,)
        results = y, *torch.autograd.grad(y.sum(), inputs)
        assert_close([each.full_tensor() for each in results], list(expected))

    x, square = x.detach(), hipjit.unary("x*x")
    rows = distribute_tensor(x, mesh, [Shard(0)])
    assert_close(square(DTensor.from_local(x, mesh, [Partial()])).full_tensor(), 4 * x * x)
    compiled = torch.compile(square, fullgraph=True, backend="aot_eager")
    assert_close(compiled(rows).full_tensor(), x * x)
    assert_close(square(rows[:, 1:]).full_tensor(), x[:, 1:] ** 2)
    assert_close(square(_functional_collectives.all_reduce(x, "sum", mesh)[1:]), 4 * x[1:] ** 2)
    # DTensor must not reuse what it found for one kernel for another with the same operands.
    square(rows)
    twice, positive = hipjit.define("f(x: f32) -> (f64, bool) { 2*x, x > 0 }")(rows)
    assert_close((twice.full_tensor(), positive.full_tensor()), (2 * x.double(), x > 0))
    scaled = hipjit.unary("x*alpha")(rows, alpha=torch.tensor(3.0), out=rows)
    assert scaled is rows
    assert_close(rows.full_tensor(), 3 * x)


def check_rows(mesh):
    norm = hipjit.define("f(x, w per column, g per row) { rms_norm(x, 0.1)*w*g }")
    centre = hipjit.define("f(x) { x - mean(x, per column) }")
    noise = hipjit.define("f(x; seed: u64) { x + uniform(seed) }")
    whole = [torch.randn(shape, requires_grad=True) for shape in [(5, 6), (6,), (5, 1)]]
    y = torch.rms_norm(whole[0], [6], whole[1], 0.1) * whole[2]
    expected = [y, *torch.autograd.grad(y.square().sum(), whole)]
    for axis in 0, 1:
        places = Shard(axis), Replicate(), Shard(0)
        inputs = [
            distribute_tensor(x.detach(), mesh, [place]).requires_grad_()
            for x, place in zip(whole, places, strict=True)
        ]
        y = norm(*inputs)
        results = y, *torch.autograd.grad(y.square().sum(), inputs)
        assert_close([each.full_tensor() for each in results], expected)
        if axis == 0:
            assert [r.placements[0] for r in results] == [Shard(0), Shard(0), Partial(), Shard(0)]
        x, sharded = whole[0].detach(), inputs[0].detach()
        assert_close(centre(sharded).full_tensor(), x - x.mean(0))
        assert_close(noise(sharded, seed=1).full_tensor(), noise(x, seed=1))


def main(rank, folder):
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    torch.manual_seed(0)
    mesh = init_device_mesh("cpu", (2,))
    check_training(rank, mesh)
    check_placements(mesh)
    check_rows(mesh)
    distributed.barrier()
    distributed.destroy_process_group()


main(int(sys.argv[1]), sys.argv[2])
