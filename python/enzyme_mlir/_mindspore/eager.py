"""Calls in PyNative mode, where a Python object can own the tape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import mindspore as ms
import numpy as np
from mindspore.common import _Function
from mindspore.graph.api import _pynative_executor

from .._declaration import Parameter
from .._kernel import Buffers, Sizes, Tape
from .._operation import Operation
from .._signature import Signature
from . import arguments


@dataclass
class Request:
    operation: Operation
    sizes: Sizes
    borrowed: list[Any] = field(default_factory=list)
    """The memory of the first inputs, as an earlier call has seen it."""
    tape: Tape | None = None
    """Its sweep gives the result."""
    is_recorded: bool = field(default_factory=lambda: _pynative_executor.requires_grad())


def memory_of(tensor: Any, is_recorded: bool) -> Any:
    # An update of a parameter is in place, and leaves no trace.
    array = tensor.asnumpy()
    return array.copy() if is_recorded and isinstance(tensor, ms.Parameter) else array


def omit_zero_seeds(operation: Operation, sizes: Sizes, inputs: Buffers, outputs: Buffers) -> None:
    """As in runtime/planner.h."""
    zeros = [index for index in operation.seeds if not inputs[index].any()]
    if 0 < len(zeros) < len(operation.seeds) and any(np.isnan(array).any() for array in outputs):
        kept = [array for index, array in enumerate(inputs) if index not in zeros]
        operation.without(zeros).kernel.run(sizes, kept, outputs)


class Call(_Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, request: Request, *tensors: Any) -> tuple[Any, ...]:
        operation, sizes, kernel = request.operation, request.sizes, request.operation.kernel
        fresh = [memory_of(t, request.is_recorded) for t in tensors[len(request.borrowed) :]]
        inputs, outputs = request.borrowed + fresh, kernel.new_outputs(sizes)
        wrt = tuple(i for i in operation.varied if ctx.needs_input_grad[1 + i])
        wants_tape = wrt and request.is_recorded and operation.records
        ctx.tape = None
        if wants_tape and kernel.active_outputs and (recorder := kernel.recorder(wrt)):
            ctx.tape = recorder.record(sizes, inputs, outputs, inputs)
        elif not (request.tape and request.tape.sweep(fresh, outputs)):
            kernel.run(sizes, inputs, outputs)
        omit_zero_seeds(operation, sizes, inputs, outputs)
        ctx.operation, ctx.sizes, ctx.wrt, ctx.inputs = operation, sizes, wrt, inputs
        ctx.save_for_backward(*tensors)
        results = [ms.Tensor.from_numpy(output) for output in outputs]
        pairs = zip(results, kernel.outputs, strict=True)
        ctx.mark_non_differentiable(*(result for result, array in pairs if not array.active))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple[Any, ...]:
        operation, tensors = ctx.operation, ctx.saved_tensors
        seeds = [given[index] for index in operation.kernel.active_outputs]
        gradients = [None] * len(tensors)
        if ctx.wrt:
            request = Request(operation.vjp(ctx.wrt), ctx.sizes, ctx.inputs, ctx.tape)
            for index, found in zip(ctx.wrt, Call.apply(request, *tensors, *seeds), strict=True):
                gradients[index] = found
        for index in operation.constants:
            if ctx.needs_input_grad[1 + index]:
                gradients[index] = arguments.missing_gradient(tensors[index], seeds)
        return (None, *gradients)


def convert(signature: Signature, value: Any, parameter: Parameter) -> Any:
    if not isinstance(value, ms.Tensor):
        return arguments.tensor_of(signature, parameter, value)
    arguments.check_dtype(signature, parameter, value.dtype)
    if not value.device.startswith("CPU"):
        raise signature.wrong_device(parameter, value.device)
    return value


def call(operation: Operation, values: Sequence[Any]) -> Any:
    signature = operation.signature
    inputs = [values[position] for position in signature.input_positions]
    for index in operation.constants:
        is_trained = isinstance(inputs[index], ms.Parameter) and inputs[index].requires_grad
        if is_trained and _pynative_executor.requires_grad():
            raise operation.no_derivative(index, "ops.stop_gradient")
    for position in signature.size_positions:
        size = values[position]
        if isinstance(size, ms.Tensor) and (size.is_floating_point() or size.size != 1):
            about = signature.about(signature.names[position])
            raise TypeError(f"{about} is a size and must be an integer, but is {size!r}")
    sizes, tensors = signature.bind(
        values, {}, lambda value, p: convert(signature, value, p), arguments.transpose
    )
    return signature.pack(Call.apply(Request(operation, sizes), *tensors), arguments.transpose)
