"""Turns the primitive into calls of XLA's foreign function interface.

What is decided here needs no rule for any transformation, since none follows.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.core import ShapedArray
from jax.extend.mlir import ir
from jax.interpreters import mlir

from .._kernel import Step
from . import handlers
from .call import Arrays, Call
from .vector_mode import in_vector_mode

Context = mlir.LoweringRuleContext

# The last result of every call, so that any of them can still be made to leave a tape.
TICKET = ShapedArray((), np.dtype(np.uint64))
ATTRIBUTES = "mhlo.backend_config"


def lower(context: Context, *operands: Any, call: Call) -> Any:
    if faster := in_vector_mode(call):
        return mlir.lower_fun(faster)(context, *operands)
    if gradients := from_tape(context, operands, call):
        return gradients
    name = handlers.add_kernel(call.kernel)
    return emit(context, handlers.RUN, operands, attributes(name, call))


def refuse(context: Context, *operands: Any, call: Call) -> Any:
    platforms = ", ".join(context.platforms or context.module_context.platforms)
    raise ValueError(
        f"{call.name} runs only on the CPU, but is being compiled for {platforms}; move its "
        "arguments with jax.device_put(x, jax.devices('cpu')[0])"
    )


def integers(values: Sequence[int]) -> Any:
    return ir.DenseI64ArrayAttr.get(list(values))


def attributes(name: str, call: Call) -> dict[str, Any]:
    return {"kernel": ir.StringAttr.get(name), "sizes": integers(call.sizes)}


def emit(context: Context, target: str, operands: Arrays, given: dict[str, Any]) -> Arrays:
    rule = jax.ffi.ffi_lowering(target, backend_config=given)
    return list(rule(context.replace(avals_out=[*context.avals_out, TICKET]), *operands))[:-1]


def from_tape(context: Context, operands: Arrays, call: Call) -> Arrays | None:
    """Lowers a vjp to a sweep, if its function was called earlier in the same block.

    Only then does one sweep follow each call. A tape that left the block could not be freed.
    """
    if not call.tape or call.last != Step("vjp", call.last.chosen):
        return None
    forward, wrt = call.inner, call.last.chosen
    kernel, count = forward.kernel, len(forward.kernel.inputs)
    earlier = find(forward, operands[:count])
    recorder = kernel.recorder(wrt) if earlier else None
    if not earlier or not recorder:
        return None
    given = attributes(handlers.add_recorder(kernel, wrt, recorder), forward)
    earlier.attributes["call_target_name"] = ir.StringAttr.get(handlers.RECORD)
    earlier.attributes[ATTRIBUTES] = ir.DictAttr.get(given)
    outputs = zip(kernel.output_shapes(call.sizes), kernel.outputs, strict=True)
    lengths = [math.prod(shape) * np.dtype(array.dtype).itemsize for shape, array in outputs]
    # The inputs are operands again, so that XLA keeps them.
    return emit(
        context.replace(avals_in=[*context.avals_in, TICKET]),
        handlers.SWEEP,
        [*earlier.operands, *operands[count:], earlier.results[-1]],
        given | {"lengths": integers(lengths)},
    )


def find(call: Call, operands: Arrays) -> Any:
    """The operation in the current block that does `call`, if any."""
    wanted = ir.DictAttr.get(attributes(handlers.name_of(call.kernel), call))
    uses = [operand.uses for operand in operands if literal(operand) is None]
    # It is among the uses of each operand, so the shortest list ends the search.
    for use in itertools.chain.from_iterable(zip(*uses, strict=False)):
        user = use.owner.operation
        if (
            ATTRIBUTES in user.attributes
            and user.attributes[ATTRIBUTES] == wanted
            and user.block == ir.InsertionPoint.current.block
            and all(map(is_same, user.operands, operands))
        ):
            return user
    return None


def is_same(first: Any, second: Any) -> bool:
    """Each use of a Python number is a constant of its own."""
    value = literal(first)
    return bool(first == second or (value is not None and value == literal(second)))


def literal(value: Any) -> Any:
    is_constant = getattr(value.owner, "name", None) == "stablehlo.constant"
    return value.owner.attributes["value"] if is_constant else None
