"""The primitive's rule for `vmap`."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec

from .call import Arrays, Call


def batch(
    axis: Any, operands: Arrays, positions: list[int | None], *, call: Call
) -> tuple[Arrays, list[int | None]]:
    mapped = tuple(index for index, position in enumerate(positions) if position is not None)
    count = len(call.kernel.outputs)
    if not mapped:
        return call(*operands), [None] * count
    operands = [
        operand if position is None else jnp.moveaxis(operand, position, 0)
        for operand, position in zip(operands, positions, strict=True)
    ]
    if axis.explicit_mesh_axis:
        return run_on_devices(call, mapped, axis.explicit_mesh_axis, *operands), [0] * count
    return run(call, mapped, *operands), [0] * count


def run(call: Call, mapped: tuple[int, ...], *operands: Any) -> Arrays:
    return call.batched(mapped, operands[mapped[0]].shape[0])(*operands)


@functools.partial(jax.jit, static_argnums=(0, 1, 2), inline=True)
def run_on_devices(
    call: Call, mapped: tuple[int, ...], mesh_axes: tuple[str, ...], *operands: Any
) -> Any:
    """Each device runs its own part of the batch."""
    mesh, split = jax.typeof(operands[mapped[0]]).sharding.mesh, PartitionSpec(mesh_axes)
    specs = tuple(split if index in mapped else PartitionSpec() for index in range(len(operands)))
    placed = jax.reshard(operands, tuple(NamedSharding(mesh, spec) for spec in specs))
    part = functools.partial(run, call, mapped)
    return jax.shard_map(part, mesh=mesh, in_specs=specs, out_specs=split)(*placed)
