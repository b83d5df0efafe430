"""Calls in compiled graphs, through `ops.Custom` and runtime/mindspore.cpp.

MindSpore compiles the inner functions of this file from their source, so they use little Python.
"""

import functools
import json
import linecache
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops
from mindspore.common.dtype import TensorType
from mindspore.graph.jit_context import jit_context
from mindspore.ops._vmap.vmap_base import vmap_rules_getters

from .. import _bridge, _operation
from .._declaration import FLOATS, Parameter
from .._operation import Operation
from .._signature import Signature, reorder
from . import arguments, eager
from .arguments import missing_gradient, transpose

Graph = Callable[..., Any]


@functools.cache
def bridge() -> Path:
    flags = ["-fvisibility=hidden", "-D_GLIBCXX_USE_CXX11_ABI=0"]
    path = _bridge.library("mindspore.cpp", f"MindSpore {ms.__version__}", flags)
    _operation.connect(path)
    return path


class KernelOp(ops.Custom):  # type: ignore[misc]
    """Takes `label` and the kernel's inputs, and returns a tuple."""

    def __init__(self, operation: Operation, given: tuple[int, ...]) -> None:
        dtypes = [TensorType(arguments.dtype_of(a.dtype)) for a in operation.kernel.outputs]
        super().__init__(f"{bridge()}:enzymeMlirRun", self.shapes, tuple(dtypes), "aot")
        self.operation, self.given = operation, given
        text = f"{operation.name},{json.dumps(given)}"
        self.label = ms.Tensor(np.array(list(text.encode()), np.uint8))
        # MindSpore takes two ops with equal attributes for the same.
        self.add_prim_attr("subject", text)
        # A running graph finds unknown shapes only through the bridge.
        self.add_prim_attr("input_count", len(operation.kernel.inputs))
        self.add_prim_attr("reg_op_name", "EnzymeKernel")
        self.add_prim_attr("cpp_infer_shape", True)
        self.add_prim_attr("multi_output", True)

    def shapes(self, _: object, *shapes: Sequence[int]) -> tuple[tuple[int, ...], ...]:
        return self.operation.signed_shapes(self.given, shapes)

    def get_bprop(self) -> Graph:
        return with_parameters(len(self.operation.kernel.inputs))(pullback(self))


@functools.cache
def op_for(operation: Operation, given: tuple[int, ...]) -> KernelOp:
    return KernelOp(operation, given)


@functools.cache
def with_parameters(count: int) -> Callable[[Graph], Graph]:
    """MindSpore reads the source of a bprop, which must name each input."""
    names = "".join(f"a{index}, " for index in range(count))
    source = (
        "def adapt(pull):\n"
        f"    def bprop(label, {names}out, dout):\n"
        f"        return pull(label, ({names}), dout)\n"
        "    return bprop\n"
    )
    file = f"<enzyme_mlir bprop {count}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, file, "exec"), scope)
    adapt: Callable[[Graph], Graph] = scope["adapt"]
    return adapt


def pullback(op: KernelOp) -> Graph:
    operation = op.operation
    active = operation.kernel.active_outputs
    wrt, constants = (operation.varied, operation.constants) if active else ((), ())
    vjp = op_for(operation.vjp(wrt), op.given) if wrt else None
    vjp_label, count = vjp.label if vjp else None, len(operation.kernel.inputs)
    places = tuple(wrt.index(index) if index in wrt else -1 for index in range(count))
    is_constant = tuple(index in constants for index in range(count))

    def pull(label: Any, inputs: Any, dout: Any) -> Any:
        seeds: Any = ()
        for index in active:
            seeds = seeds + (dout[index],)
        found = () if vjp is None else vjp(vjp_label, *inputs, *seeds)
        gradients: Any = (ops.zeros_like(label),)
        for index in range(count):
            if places[index] >= 0:
                gradients = gradients + (found[places[index]],)
            elif is_constant[index]:
                gradients = gradients + (missing_gradient(inputs[index], seeds),)
            else:
                gradients = gradients + (ops.zeros_like(inputs[index]),)
        return gradients

    return pull


@ops.constexpr(reuse_result=False)  # type: ignore[untyped-decorator]
def batched(name: str, given: Sequence[int], axes: Sequence[int | None]) -> tuple[Any, Any]:
    mapped = tuple(index for index, axis in enumerate(axes) if axis is not None)
    op = op_for(_operation.named(name).batched(mapped), tuple(given))
    return op, op.label


def vmap_rule(op: KernelOp, length: int) -> Graph:
    name, given = op.operation.name, (*op.given, length)

    def rule(label: Any, *pairs: Any) -> Any:
        arrays: Any = ()
        axes: Any = ()
        for array, axis in pairs:
            arrays = arrays + (array if axis is None else ops.movedim(array, axis, 0),)
            axes = axes + (axis,)
        mapped_op, mapped_label = batched(name, given, axes)
        results: Any = ()
        for result in mapped_op(mapped_label, *arrays):
            results = results + ((result, 0),)
        return results

    return rule


def register_vmap_rule() -> None:
    """All custom ops share one entry, so those of others keep the rule that they had."""
    earlier = vmap_rules_getters.get("Custom", None)

    def getter(op: Any, length: int) -> Graph | None:
        if isinstance(op, KernelOp):
            return vmap_rule(op, length)
        return earlier(op, length) if earlier else None

    vmap_rules_getters.register("Custom")(getter)


register_vmap_rule()


@dataclass(frozen=True)
class Variable:
    """An argument whose value is not known while the graph is compiled."""

    position: int
    dtype: Any
    shape: Sequence[int]


def variable_or_value(position: int, argument: dict[str, Any]) -> Any:
    dtype, value = argument["dtype"], argument["value"]
    # MindSpore can take the gradient for a tensor whose value it knows.
    is_variable = isinstance(dtype, TensorType) or (dtype is not None and is_unknown(value))
    return Variable(position, dtype, argument["shape"] or ()) if is_variable else value


def is_unknown(value: Any) -> bool:
    return any(map(is_unknown, value)) if isinstance(value, list | tuple) else value is None


def size_of(signature: Signature, value: Any, name: str) -> int:
    if isinstance(value, Variable):
        raise TypeError(
            f"{signature.about(name)} is a size, and in a graph it must be a constant integer"
        )
    return signature.integer(value, name)


def source_of(signature: Signature, parameter: Parameter, value: Any) -> tuple[Any, ...]:
    """An input's position or -1, its constant tensor, and the dtype to convert a number to."""
    if not isinstance(value, Variable):
        return -1, arguments.tensor_of(signature, parameter, value), None
    if isinstance(value.dtype, TensorType):
        arguments.check_dtype(signature, parameter, value.dtype.element_type())
        if (device := ms.get_current_device().device_target) != "CPU":
            raise signature.wrong_device(parameter, device)
        return value.position, None, None
    if isinstance(value.dtype, list | tuple):
        raise arguments.unstacked(signature, parameter)
    if parameter.dtype not in FLOATS and value.dtype not in (*ms.dtype.int_type, ms.bool_):
        raise signature.wrong_dtype(parameter, str(value.dtype).lower())
    return value.position, None, arguments.dtype_of(parameter.dtype)


def specialize(operation: Operation, values: Sequence[Any]) -> Graph:
    signature = operation.signature
    inputs = [values[position] for position in signature.input_positions]
    given = [size_of(signature, values[i], signature.names[i]) for i in signature.size_positions]
    pairs = zip(signature.inputs, inputs, strict=True)
    sources = tuple((*source_of(signature, p, value), p.column_major) for p, value in pairs)
    # The op would find the same, but raise a RuntimeError.
    shapes = [v.shape if isinstance(v, Variable) else np.shape(v) for v in inputs]
    operation.signed_shapes(given, reorder(shapes, signature.inputs, lambda shape: shape[::-1]))
    literals = [index for index, value in enumerate(inputs) if not isinstance(value, Variable)]
    op = op_for(operation.fixing(literals), tuple(given))
    label, orders = op.label, tuple(p.column_major for p in signature.outputs)

    def call(keywords: Any, *passed: Any) -> Any:
        arrays: Any = ()
        for position, constant, dtype, column_major in sources:
            array = constant if position < 0 else passed[position]
            if dtype is not None:
                array = ops.scalar_to_tensor(array, dtype)
            arrays = arrays + (transpose(array) if column_major else array,)
        results: Any = ()
        for result, column_major in zip(op(label, *arrays), orders):  # noqa: B905
            results = results + (transpose(result) if column_major else result,)
        return results[0] if len(orders) == 1 else results

    return call


class Dispatch(ops.PrimitiveWithInfer):  # type: ignore[misc]
    """Takes the keywords and then the values. Runs the call, or gives the compiler its graph."""

    def __init__(self, operation: Operation) -> None:
        super().__init__("EnzymeDispatch")
        self.operation = operation
        # A graph that is loaded from a file may call it next.
        bridge()
        self.set_const_prim(True)
        self.add_prim_attr("operation_name", operation.name)
        self.add_prim_attr("constexpr_prim", True)
        self.add_prim_attr("forbid_reuse_result", True)

    def __call__(self, keywords: Sequence[str], *values: Any) -> Any:
        signature = self.operation.signature
        if not jit_context():
            return eager.call(self.operation, arguments.arrange(signature, keywords, values))
        # A trace sees only ops, and would take any other result for a constant.
        marked = [
            Variable(position, TensorType(v.dtype), v.shape) if isinstance(v, ms.Tensor) else v
            for position, v in enumerate(values)
        ]
        return self.graph(keywords, marked)(keywords, *values)

    def __infer__(self, keywords: dict[str, Any], *passed: dict[str, Any]) -> dict[str, Any]:
        values = [variable_or_value(*pair) for pair in enumerate(passed)]
        graph = self.graph(keywords["value"], values)
        return {"dtype": None, "shape": None, "value": None, "fn": (graph,)}

    def graph(self, keywords: Sequence[str], values: Sequence[Any]) -> Graph:
        arranged = arguments.arrange(self.operation.signature, keywords, values)
        return specialize(self.operation, arranged)
