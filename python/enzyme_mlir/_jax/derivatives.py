"""The primitive's rules for differentiation.

A tangent is a call of its own. JAX either runs it or transposes it, and a kernel is compiled only
when its call is lowered, so each mode needs only its own kernel.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import JaxprEqn
from jax.interpreters import ad

from .call import Arrays, Call


def jvp(
    operands: Arrays, tangents: Arrays, *, call: Call, is_reverse: bool = False
) -> tuple[Arrays, Arrays]:
    kernel = call.kernel
    active = kernel.source.active_outputs
    wrt = [index for index, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]
    if not active or not wrt:
        results = call(*operands)
        return results, spread({}, results)
    for index in wrt:
        if not kernel.inputs[index].active:
            raise constant(call, index)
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
    dtype, count = kernel.outputs[kernel.source.active_outputs[0]].dtype, len(kernel.outputs)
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


def constant(call: Call, index: int) -> TypeError:
    name = call.kernel.inputs[index].name
    return TypeError(
        f"{call.name}: argument '{name}' is being differentiated, but is declared as 'const'; "
        f"declare it as 'in {name}', or pass jax.lax.stop_gradient({name})"
    )


def transpose(cotangents: Arrays, *operands: Any, call: Call) -> Arrays:
    """JAX promises that the call is linear in the operands that it leaves undefined."""
    wrt = [index for index, operand in enumerate(operands) if ad.is_undefined_primal(operand)]
    for index in wrt:
        if not call.kernel.inputs[index].active:
            raise constant(call, index)
    seeds = [cotangents[index] for index in call.kernel.source.active_outputs]
    if all(type(seed) is ad.Zero for seed in seeds):
        return [None] * len(operands)
    known = {index: operand for index, operand in enumerate(operands) if index not in wrt}
    seeds = [ad.instantiate_zeros(seed) for seed in seeds]
    if all(index in call.linear_operands for index in wrt):
        found = opposite(call, known, seeds)
    else:
        zeros = {index: ad.zeros_like_aval(operands[index].aval) for index in wrt}
        point = [(known | zeros)[index] for index in range(len(operands))]
        found = dict(zip(wrt, call.derived("vjp", wrt)(*point, *seeds), strict=True))
    return [found[index] if index in wrt else None for index in range(len(operands))]


def opposite(call: Call, known: dict[int, Any], seeds: Arrays) -> dict[int, Any]:
    """The cotangents of a derivative's linear operands, from the derivative in the other mode."""
    if call.last == "batched":
        mapped = call.steps[-1][1]
        axes = {index: 0 if index in mapped else None for index in known}
        each = jax.vmap(lambda k, s: opposite(call.inner, k, s), (axes, 0))(known, seeds)
        return {index: x if index in mapped else x.sum(0) for index, x in each.items()}
    other = call.inner.derived("vjp" if call.last == "jvp" else "jvp", call.steps[-1][1])
    point = [known[index] for index in range(call.linear_operands.start)]
    return dict(zip(call.linear_operands, other(*point, *seeds), strict=True))


def prune(used: list[bool], equation: JaxprEqn) -> tuple[list[bool], JaxprEqn | None]:
    """Drops an unused call, or the unused half of one that gives a value and its gradient."""
    call, operands = equation.params["call"], len(equation.invars)
    if not any(used):
        return [False] * operands, None
    both = call.unbatched
    count = len(both.inner.kernel.outputs)
    if not both.has_value or (any(used[:count]) and any(used[count:])):
        return [True] * operands, equation
    if any(used[:count]):
        half, results = both.inner, equation.outvars[:count]
    else:
        half, results = both.inner.derived(*both.steps[-1][:2]), equation.outvars[count:]
    kept = len(half.kernel.inputs)
    for (_, mapped), size in zip(
        call.steps[len(both.steps) :], call.sizes[len(both.sizes) :], strict=True
    ):
        half = half.batched([index for index in mapped if index < kept], size)
    smaller = equation.replace(
        invars=equation.invars[:kept], outvars=results, params={"call": half}
    )
    return [index < kept for index in range(operands)], smaller
