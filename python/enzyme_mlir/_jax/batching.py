"""The primitive's rule for `vmap`."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from .call import Arrays, Call


def batch(
    axis: Any, operands: Arrays, positions: list[int | None], *, call: Call
) -> tuple[Arrays, list[int | None]]:
    mapped = [index for index, position in enumerate(positions) if position is not None]
    count = len(call.kernel.outputs)
    if not mapped:
        return call(*operands), [None] * count
    operands = [
        operand if position is None else jnp.moveaxis(operand, position, 0)
        for operand, position in zip(operands, positions, strict=True)
    ]

    def run(*parts: Any) -> Arrays:
        return call.batched(mapped, parts[mapped[0]].shape[0])(*parts)

    if not axis.explicit_mesh_axis:
        return run(*operands), [0] * count
    # The batch is spread over devices, and each runs its own part.
    split = PartitionSpec(axis.explicit_mesh_axis)
    specs = tuple(split if index in mapped else PartitionSpec() for index in range(len(operands)))
    mesh = jax.typeof(operands[mapped[0]]).sharding.mesh
    operands = [
        jax.reshard(x, jax.NamedSharding(mesh, s)) for x, s in zip(operands, specs, strict=True)
    ]
    return jax.shard_map(run, mesh=mesh, in_specs=specs, out_specs=split)(*operands), [0] * count
