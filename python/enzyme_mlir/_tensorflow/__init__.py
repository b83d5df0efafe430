"""A loaded function for TensorFlow."""

from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.ops import control_flow_util

from .._declaration import Parameter
from .._loaded import Loaded
from .._operation import Operation
from .._signature import reorder
from . import op


class TensorFunction:
    """Takes the arguments of the NumPy call, and returns tensors."""

    def __init__(self, loaded: Loaded, tape: bool) -> None:
        self._loaded, self._operation = loaded, Operation.of(loaded, tape)
        self._signature = loaded.signature
        self.__name__ = "".join(c if c.isalnum() else "_" for c in self._signature.function)

    def __repr__(self) -> str:
        return f"<enzyme_mlir function for TensorFlow {self._loaded.declaration}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorFunction, (self._loaded, self._operation.tape)

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        signature = self._signature
        values = signature.arrange(args, kwargs)
        inputs = [values[position] for position in signature.input_positions]
        sizes = [self._size(values[i], signature.names[i]) for i in signature.size_positions]
        arrays = [self._tensor(*pair) for pair in zip(inputs, signature.inputs, strict=True)]
        arrays = reorder(arrays, signature.inputs, tf.transpose)
        literals = [index for index, value in enumerate(inputs) if not holds_tensor(value)]
        operation = self._operation.fixing(literals)
        for index in operation.constants:
            if is_watched(arrays[index]):
                raise operation.no_derivative(index, "tf.stop_gradient")
        run = run_now if tf.executing_eagerly() else add_to_graph
        return signature.pack(run(operation, sizes, arrays), tf.transpose)

    def _tensor(self, value: Any, parameter: Parameter) -> Any:
        if not holds_tensor(value):
            return tf.convert_to_tensor(self._signature.from_python(value, parameter))
        if isinstance(value, tf.Tensor) and value.dtype.name == parameter.dtype:
            return value
        try:
            tensor = tf.convert_to_tensor(with_plain_tensors(value), dtype_hint=parameter.dtype)
        except (TypeError, ValueError, tf.errors.InvalidArgumentError) as error:
            about = self._signature.about(parameter.name)
            raise TypeError(f"{about} is no dense tensor: {error}") from None
        if tensor.dtype.name != parameter.dtype:
            raise self._signature.wrong_dtype(parameter, tensor.dtype.name)
        return tensor

    def _size(self, value: Any, name: str) -> Any:
        """An integer, or a scalar that the graph computes."""
        if not is_tensor(value):
            integer = self._signature.integer(value, name)
            if abs(integer) > tf.int64.max:
                raise ValueError(f"{self._signature.about(name)} does not fit in int64")
            return integer
        size = tf.convert_to_tensor(value)
        if not size.dtype.is_integer or size.shape.rank:
            raise TypeError(
                f"{self._signature.about(name)} is a size and must be an integer, but is a tensor "
                f"with the dtype {size.dtype.name} and the shape {size.shape}"
            )
        known = tf.get_static_value(size)
        return tf.cast(tf.reshape(size, []), tf.int64) if known is None else int(known)


def is_tensor(value: Any) -> bool:
    """The variables of Keras are not TensorFlow's."""
    return bool(tf.is_tensor(value)) or hasattr(value, "__tf_tensor__")


def holds_tensor(value: Any) -> bool:
    """A list of tensors must be stacked by TensorFlow, or it would lose its gradient."""
    return any(map(holds_tensor, value)) if isinstance(value, list | tuple) else is_tensor(value)


def with_plain_tensors(value: Any) -> Any:
    """TensorFlow cannot stack the variables of Keras."""
    if isinstance(value, list | tuple):
        return [with_plain_tensors(item) for item in value]
    return tf.convert_to_tensor(value) if is_tensor(value) else value


def is_watched(tensor: Any) -> bool:
    return bool(record.should_record_backprop([tensor]))


def run_now(operation: Operation, sizes: list[int], arrays: list[Any]) -> list[Any]:
    wrt = [index for index in operation.varied if is_watched(arrays[index])]
    wants_tape = wrt and operation.records and operation.kernel.active_outputs
    reader = operation.vjp(wrt) if wants_tape else None
    return op.apply(operation, op.integers(tuple(sizes)), arrays, reader=reader)


def add_to_graph(operation: Operation, sizes: list[Any], arrays: list[Any]) -> list[Any]:
    if control_flow_util.GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph()):
        raise NotImplementedError(
            f"XLA cannot compile a call of {operation.function}; "
            "pass jit_compile=False to tf.function, or to the model's compile"
        )
    return op.apply(operation, tf.convert_to_tensor(sizes, tf.int64), arrays)
