"""Runs a batch of directions at one point, as in a Jacobian, several directions at a time."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from .._jacobian import widest
from .call import Arrays, Call


def in_vector_mode(call: Call) -> Callable[..., Arrays] | None:
    """A faster equivalent of `call`, if there is one."""
    linear = call.linear_operands
    if call.last.kind != "batched" or not linear:
        return None
    inner, mapped, size = call.inner, call.last.chosen, call.sizes[-1]
    if inner.last.kind == "batched":
        axes = [0 if index in mapped else None for index in range(linear.stop)]
        faster = in_vector_mode(inner)
        return faster and jax.vmap(faster, axes)
    if not all(index in linear for index in mapped) or inner.last.width > 1:
        return None

    def chunked(width: int) -> Call:
        wide = inner.inner.derived(inner.last.kind, inner.last.chosen, width=width)
        return wide.batched(linear, -(-size // width))

    width = widest(lambda width: chunked(width).kernel, size) if size > 1 else 1
    return None if width == 1 else functools.partial(run_chunks, chunked(width), call, width)


def run_chunks(wide: Call, call: Call, width: int, *operands: Any) -> Arrays:
    """Does what `call` does, `width` directions at a time. The last chunk is padded with zeros."""
    mapped, size, chunks = call.last.chosen, call.sizes[-1], wide.sizes[-1]
    arrays = list(operands)
    for index in call.linear_operands:
        shape = arrays[index].shape[index in mapped :]
        directions = jnp.broadcast_to(arrays[index], (size, *shape))
        padded = jnp.pad(directions, [(0, chunks * width - size)] + [(0, 0)] * len(shape))
        arrays[index] = padded.reshape(chunks, width, *shape)
    return [result.reshape(chunks * width, *result.shape[2:])[:size] for result in wide(*arrays)]
