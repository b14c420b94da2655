"""Importing this tells DTensor how the operator may be sharded."""

from typing import Any

from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
from torch.distributed.tensor._ops.utils import expand_to_full_mesh_op_strategy

from hipjit._signature import signature_of, traits_of
from hipjit._torch import shapes
from hipjit._torch.op import OP


def _strategy(schema: Any) -> Any:
    """DTensor takes the cheapest of these, and redistributes the inputs that do not fit it."""
    specs = [each.strategies[0].output_spec for each in schema.args_strategy]
    types = shapes.type_names([spec.tensor_meta for spec in specs])
    identity = tuple(schema.args_schema[:3])
    count = len(signature_of(identity, types).outputs)
    summed = traits_of(identity, types).summed_outputs or 0
    choices = [[Replicate()] * (count + len(specs))] + [
        [
            Partial() if summed >> i & 1 else Replicate() if axis is None else Shard(axis)
            for i, axis in enumerate(split.outputs + split.inputs)
        ]
        for split in shapes.splits(identity, types, [spec.shape for spec in specs])
    ]
    strategy = expand_to_full_mesh_op_strategy(specs[0].mesh, schema, choices, input_index=count)
    for choice in strategy.strategies if count == 1 else ():
        choice.output_specs = (choice.output_specs,)  # The operator returns a list even of one.
    return strategy


# DTensor caches its choice by the arguments from static_argnum on, which must include the text.
DTensor._op_dispatcher.sharding_propagator.register_op_strategy(
    OP, _strategy, RuntimeSchemaInfo(static_argnum=0, needs_pytree=True)
)
