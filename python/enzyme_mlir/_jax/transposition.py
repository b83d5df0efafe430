"""The primitive's rule for transposition, which gives reverse mode."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.interpreters import ad

from .call import Arrays, Call

Sparse = dict[int, Any]
"""Arrays by their positions among the operands or the results."""


def transpose(cotangents: Arrays, *operands: Any, call: Call) -> Arrays:
    """JAX promises that the call is linear in the operands that it leaves undefined."""
    wrt = [index for index, operand in enumerate(operands) if ad.is_undefined_primal(operand)]
    active = call.kernel.active_outputs
    seeds = {i: cotangents[i] for i in active if type(cotangents[i]) is not ad.Zero}
    if not seeds:
        return [None] * len(operands)
    call.require_active(wrt)
    if all(index in call.linear_operands for index in wrt):
        found = opposite(call, operands[: call.linear_operands.start], seeds)
    else:
        point = [ad.zeros_like_aval(x.aval) if i in wrt else x for i, x in enumerate(operands)]
        found = dict(zip(wrt, gradients(call, wrt, point, seeds), strict=True))
    return [found[index] if index in wrt else None for index in range(len(operands))]


def gradients(call: Call, wrt: Sequence[int], point: Arrays, seeds: Sparse) -> Arrays:
    """Outputs without a seed are left out, since zero times an infinite slope is NaN."""
    return call.keeping(seeds).derived("vjp", wrt)(*point, *seeds.values())


def opposite(call: Call, point: Arrays, seeds: Sparse) -> Sparse:
    """The cotangents of a derivative's linear operands, from the derivative in the other mode."""
    inner, chosen = call.inner, call.last.chosen
    if call.last.kind == "batched":
        axes = [0 if index in chosen else None for index in range(len(point))]
        each = jax.vmap(lambda p, s: opposite(inner, p, s), (axes, 0))(list(point), seeds)
        return {index: x if index in chosen else x.sum(0) for index, x in each.items()}
    if call.last.kind == "jvp":
        active = inner.kernel.active_outputs
        found = gradients(inner, chosen, point, {active[k]: seed for k, seed in seeds.items()})
    else:
        found = inner.derived("jvp", [chosen[k] for k in seeds])(*point, *seeds.values())
    return dict(zip(call.linear_operands, found, strict=True))
