"""Loaded functions in JAX: one primitive, with a rule for each of its transformations."""

import contextlib
from typing import Any

from jax.interpreters import ad, mlir, partial_eval
from jax.interpreters import batching as jax_batching

from . import batching, derivatives, lowering, pruning, transposition
from .call import primitive
from .layer import Layer

__all__ = ["Layer"]

ad.primitive_jvps[primitive] = derivatives.jvp
ad.primitive_transposes[primitive] = transposition.transpose
partial_eval.dce_rules[primitive] = pruning.prune
jax_batching.fancy_primitive_batchers[primitive] = batching.batch
mlir.register_lowering(primitive, lowering.refuse)
# A cached rule would not see the operations around it.
mlir.register_lowering(primitive, lowering.lower, platform="cpu", cacheable=False)

# No public rule learns that it serves reverse mode. Without this one, a scalar's value and its
# gradient are two runs.
with contextlib.suppress(ImportError):
    from jax._src.interpreters.ad import fallback_linearize_rule, primitive_linearizations

    def linearize(is_vjp: Any, /, *args: Any, **params: Any) -> Any:
        return fallback_linearize_rule(
            primitive, is_vjp, *args, **params, is_reverse=is_vjp is True
        )

    primitive_linearizations[primitive] = linearize
