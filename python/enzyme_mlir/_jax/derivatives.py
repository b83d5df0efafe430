"""The primitive's rule for differentiation.

A tangent is a call of its own. JAX either runs it or transposes it, and a kernel is compiled only
when its call is lowered, so each mode needs only its own kernel.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad

from .call import Arrays, Call


def jvp(
    operands: Arrays, tangents: Arrays, *, call: Call, is_reverse: bool = False
) -> tuple[Arrays, Arrays]:
    kernel = call.kernel
    active = kernel.active_outputs
    wrt = [index for index, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]
    if not active or not wrt:
        results = call(*operands)
        return results, spread({}, results)
    call.require_active(wrt)
    given = [tangents[index] for index in wrt]
    if all(index in call.linear_operands for index in wrt):
        first = call.linear_operands.start
        results = call(*operands)
        found = call(*operands[:first], *map(ad.instantiate_zeros, tangents[first:]))
    elif is_reverse and [kernel.outputs[index].shape for index in active] == [()]:
        results, found = through_gradient(call, operands, wrt, given)
    else:
        results, found = call(*operands), call.derived("jvp", wrt)(*operands, *given)
    return results, spread(dict(zip(active, found, strict=True)), results)


def through_gradient(
    call: Call, operands: Arrays, wrt: list[int], tangents: Arrays
) -> tuple[Arrays, Arrays]:
    """The gradient of a scalar only scales with its seed, so the value's run can compute it."""
    kernel = call.kernel
    dtype, count = kernel.outputs[kernel.active_outputs[0]].dtype, len(kernel.outputs)
    results = call.derived("vjp", wrt, with_value=True)(*operands, np.ones((), dtype))
    first, *rest = (
        jnp.sum(gradient * tangent).astype(dtype)
        for gradient, tangent in zip(results[count:], tangents, strict=True)
    )
    return results[:count], [sum(rest, first)]


def spread(tangents: dict[int, Any], results: Arrays) -> Arrays:
    return [
        tangents[index] if index in tangents else ad.Zero(jax.typeof(result).to_tangent_aval())
        for index, result in enumerate(results)
    ]
