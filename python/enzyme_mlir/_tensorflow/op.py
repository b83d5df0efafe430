"""The op of runtime/tensorflow.cpp, with its gradient and its rule for `tf.vectorized_map`.

Its inputs are the given sizes, a tape and the arrays. Its outputs are a tape and the results.
"""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import func_graph
from tensorflow.python.ops.parallel_for import pfor

from .. import _bridge, _operation
from .._operation import Operation
from ..errors import CompileError, ExecutionError

NAME = "EnzymeKernel"
FIRST_ARRAY = 2


def build() -> tuple[Any, Any]:
    """The op's Python wrapper, and its library."""
    flags = ["-fvisibility=hidden", "-isystem", tf.sysconfig.get_include()]
    flags += tf.sysconfig.get_link_flags()
    path = _bridge.library("tensorflow.cpp", f"TensorFlow {tf.__version__}", flags)
    return tf.load_op_library(str(path)).enzyme_kernel, _operation.connect(path)


raw_op, library = build()


def integers(values: int | tuple[int, ...]) -> Any:
    return eager_integers(values) if tf.executing_eagerly() else tf.constant(values, tf.int64)


@functools.lru_cache(maxsize=256)
def eager_integers(values: int | tuple[int, ...]) -> Any:
    """To make a tensor takes longer than a small call."""
    with tf.device("CPU"):
        return tf.constant(values, tf.int64)


def apply(
    operation: Operation,
    given: Any,
    arrays: Sequence[Any],
    tape: Any = None,
    reader: Operation | None = None,
) -> list[Any]:
    """Sweeps `tape` if it was left for this operation, and leaves one for `reader`."""
    dtypes = [tf.as_dtype(array.dtype) for array in operation.kernel.outputs]
    names = {"operation": operation.name, "reader": reader.name if reader else ""}
    tape = integers(0) if tape is None else tape
    try:
        new_tape, results = raw_op(given, tape, list(arrays), Tout=dtypes, **names)
    except tf.errors.InvalidArgumentError as error:
        raise explain(operation, given, arrays, error.message) from None
    if tf.is_symbolic_tensor(new_tape):
        new_tape.set_shape([])
        shapes = [None if a.shape.rank is None else a.shape.as_list() for a in arrays]
        known = known_sizes(operation, given)
        for result, shape in zip(results, operation.partial_shapes(known, shapes), strict=True):
            result.set_shape(shape)
    return list(results)


def explain(operation: Operation, given: Any, arrays: Sequence[Any], message: str) -> Exception:
    """The exception that NumPy's call would raise in place of an eager op's."""
    try:
        operation.sizes(np.asarray(given).tolist(), [array.shape for array in arrays])
        _ = operation.kernel.entry
    except (ValueError, CompileError) as error:
        return error
    return ExecutionError(re.sub(r"^\{\{.*?\}\} | \[Op:\w+\].*$", "", message))


def known_sizes(operation: Operation, given: Any) -> list[int | None]:
    values = tf.get_static_value(given, partial=True)
    if values is None:
        count = len(operation.kernel.source.sizes) - len(operation.signature.steps)
        return [None] * count
    return [None if value is None else int(value) for value in values]


def ask_for_tape(tape: Any, reader: Operation) -> None:
    """Makes an op in a function that is being traced record for `reader`.

    Only its gradient shows that a tape is wanted, and for which inputs. TensorFlow makes the
    forward half of a function, loop or branch after the backward half, so this comes in time.
    """
    is_open = tf.is_symbolic_tensor(tape) and isinstance(tape.graph, func_graph.FuncGraph)
    if is_open and tape.op.type == NAME and not tape.op.get_attr("reader"):
        tape.op._set_attr("reader", tf.compat.v1.AttrValue(s=reader.name.encode()))


def vjp(op: Any, operation: Operation, wrt: list[int], seeds: list[Any]) -> list[Any]:
    given, _, *arrays = op.inputs
    if forward := operation.transposed(wrt):
        # This is how a ForwardAccumulator asks for tangents.
        primals = len(forward.kernel.inputs) - len(seeds)
        tangents = apply(forward, given, arrays[:primals] + seeds)
        return [tangents[index - primals] for index in wrt]
    reader = operation.vjp(wrt)
    if not operation.records:
        return apply(reader, given, arrays + seeds)
    ask_for_tape(op.outputs[0], reader)
    return apply(reader, given, arrays + seeds, op.outputs[0])


def spoil(values: Any, dtype: Any) -> Any:
    return tf.math.multiply_no_nan(tf.constant(math.nan, dtype), tf.cast(values, dtype))


def missing_gradient(constant: Any, seeds: list[Any]) -> Any:
    """NaN, for a `const` input whose gradient TensorFlow builds whether or not it is wanted.

    It is linear in the seeds, so that a tangent of that input gives NaN too, unless it is zero.
    """
    total = tf.add_n([tf.reduce_sum(spoil(seed, constant.dtype)) for seed in seeds])
    return spoil(tf.broadcast_to(total, tf.shape(constant)), constant.dtype)


@tf.RegisterGradient(NAME)  # type: ignore[untyped-decorator]
def gradient(op: Any, _: Any, *given_seeds: Any) -> list[Any]:
    operation = _operation.named(op.get_attr("operation"))
    skipped = [i - FIRST_ARRAY for i in getattr(op, "skip_input_indices", None) or ()]
    gradients: list[Any] = [None] * len(op.inputs)
    seeds = [
        tf.zeros_like(op.outputs[1 + i])
        if given_seeds[i] is None
        else tf.convert_to_tensor(given_seeds[i])
        for i in operation.kernel.active_outputs
    ]
    if not seeds:
        return gradients
    if wrt := [index for index in operation.varied if index not in skipped]:
        for index, found in zip(wrt, vjp(op, operation, wrt, seeds), strict=True):
            gradients[FIRST_ARRAY + index] = found
    for index in set(operation.constants).difference(skipped):
        gradients[FIRST_ARRAY + index] = missing_gradient(op.inputs[FIRST_ARRAY + index], seeds)
    return gradients


@pfor.RegisterPFor(NAME)  # type: ignore[untyped-decorator]
def vectorize(call: Any) -> list[Any]:
    given, _, *arrays = call.inputs
    if given.is_stacked:
        raise pfor.ConversionNotImplementedError("its sizes differ between the iterations")
    mapped = tuple(index for index, array in enumerate(arrays) if array.is_stacked)
    operation = _operation.named(call.get_attr("operation")).batched(mapped)
    sizes = tf.concat([given.t, tf.cast(call.pfor.loop_len_vector, tf.int64)], 0)
    results = apply(operation, sizes, [array.t for array in arrays])
    length = tf.get_static_value(call.pfor.loop_len_vector)
    for result, element in zip(results, call.outputs[1:], strict=True):
        result.set_shape(tf.TensorShape([None] if length is None else length) + element.shape)
    return [pfor.wrap(integers(0), False), *(pfor.wrap(r, True) for r in results)]
