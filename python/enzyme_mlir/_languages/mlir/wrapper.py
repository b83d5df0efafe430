"""Calls a func.func from the adapter.

A wrapper in MLIR takes every argument and result as a contiguous memref, which C can pass. The
tool then bufferizes and frees tensors as it does for any call.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from ..._declaration import Declaration, Parameter
from ..actuals import Actual
from ..ir.signature import as_declared
from ..layouts import fixed_shape, has_extent, needs_results, needs_shape
from ..matching import ADAPTER, adapter_parameters, resolve, variable
from .text import Function, Type

WRAPPER = "enzyme_mlir_wrapper"


def fit(declared: Declaration, function: Function, names: list[str]) -> Declaration:
    given = [*declared.parameters, *[None] * len(names)]
    parameters = [
        actual(*triple) for triple in zip(function.parameters, given, names, strict=False)
    ]
    given = [*(declared.results or ()), *[None] * len(function.results)]
    results = [actual(*pair, "") for pair in zip(function.results, given, strict=False)]
    resolved = resolve(declared, parameters, results)
    for index, (parameter, type_) in enumerate(
        zip(resolved.everything, function.types, strict=False)
    ):
        is_result = index >= len(parameters)
        if is_result and declared.results is None and fixed_shape(type_.pattern) is None:
            problem = needs_results([result.pattern for result in function.results])
        else:
            problem = misfit(parameter, type_, is_result)
        if problem:
            declared.fail(f"'{parameter.name}' has the type '{type_.text}', {problem}")
    return resolved


def actual(type_: Type, given: Parameter | None, name: str) -> Actual:
    dtype = type_.dtype
    if dtype and type_.element.startswith("i"):
        dtype = as_declared(dtype, given)
    shape = fixed_shape(type_.pattern) or ()
    return Actual(type_.text, dtype, name, by_value=type_.kind != "memref", shape=shape)


def misfit(parameter: Parameter, type_: Type, is_result: bool) -> str:
    shape, pattern = parameter.shape, type_.pattern
    if parameter.role == "size" and type_.text != type_.element:
        return "but a size is a plain integer; declare it as 'const'"
    if type_.dimensions is None and is_result:
        return "which has no rank; cast it to a ranked type"
    if type_.layout and not (
        type_.layout.startswith("strided") if is_result else type_.admits_row_major
    ):
        return (
            "whose layout is not that of a row-major array; load a small function that converts it"
        )
    if type_.dimensions is None:
        pattern = (*[None] * (len(shape) - len(pattern)), *pattern)
    if len(shape) == len(pattern) and all(map(has_extent, shape, pattern)):
        return ""
    return needs_shape(pattern, shape)


@dataclass(frozen=True)
class Slot:
    """One of the declaration's `everything`."""

    index: int
    parameter: Parameter
    type: Type

    @property
    def rank(self) -> int:
        return len(self.parameter.shape) - self.type.is_complex

    @property
    def dimensions(self) -> tuple[int | None, ...]:
        return (None,) * self.rank if self.type.dimensions is None else self.type.dimensions

    def shaped(self, kind: str) -> str:
        extents = "".join("?x" if extent is None else f"{extent}x" for extent in self.dimensions)
        return f"{kind}<{extents}{self.type.element}>"

    @property
    def given(self) -> str:
        """Its type in the wrapper's signature."""
        return "i64" if self.parameter.role == "size" else self.shaped("memref")

    @property
    def transfer(self) -> tuple[str, str]:
        """The indices and the attributes of a transfer of all of a vector."""
        return ", ".join(
            ["%c0"] * self.rank
        ), f"{{in_bounds = [{', '.join(['true'] * self.rank)}]}}"


def slots_of(declaration: Declaration, function: Function) -> tuple[list[Slot], list[Slot]]:
    """The parameters, and the results that are wanted."""
    pairs = zip(declaration.everything, function.types, strict=False)
    slots = [Slot(index, *pair) for index, pair in enumerate(pairs)]
    return slots[: len(function.parameters)], slots[len(function.parameters) :]


def wrapper_lines(declaration: Declaration, function: Function) -> Iterator[str]:
    """It notes each result's extents in `%extents`, and the blocks of memrefs in `%blocks`."""
    parameters, results = slots_of(declaration, function)
    listed = "".join(f"%given{slot.index}: {slot.given}, " for slot in parameters + results)
    yield f"func.func @{WRAPPER}({listed}%extents: !llvm.ptr, %blocks: !llvm.ptr) {{"
    for axis in range(max(slot.rank for slot in parameters + results) + 1):
        yield f"%c{axis} = arith.constant {axis} : index"
    for slot in parameters:
        yield from argument_lines(slot)
    values = ", ".join(f"%value{slot.index}" for slot in parameters)
    taken, returned = (
        ", ".join(t.text for t in ts) for ts in (function.parameters, function.results)
    )
    names = [f"%value{index}" for index in range(len(parameters), len(function.types))]
    assignment = f"{', '.join(names)} = " if names else ""
    yield f"{assignment}func.call @{function.symbol}({values}) : ({taken}) -> ({returned})"
    position = 0
    for slot in results:
        yield from result_lines(slot, position)
        position += slot.rank
    for index, (name, type_) in enumerate(zip(names, function.results, strict=True)):
        if type_.kind == "memref" and type_.dimensions is not None:
            yield from block_lines(name, type_, index)
    yield "return\n}\n"


def argument_lines(slot: Slot) -> Iterator[str]:
    value, given, type_ = f"%value{slot.index}", f"%given{slot.index}", slot.type
    if slot.parameter.role == "size":
        cast = {"index": "arith.index_cast", "i64": "arith.bitcast"}.get(type_.text, "arith.trunci")
        yield f"{value} = {cast} {given} : i64 to {type_.text}"
    elif type_.kind == "scalar":
        yield f"{value} = memref.load {given}[] : {slot.given}"
    elif type_.kind == "vector":
        indices, bounds = slot.transfer
        yield f"{value}_pad = ub.poison : {type_.element}"
        operands = f"{given}[{indices}], {value}_pad {bounds}"
        yield f"{value} = vector.transfer_read {operands} : {slot.given}, {type_.text}"
    elif type_.kind == "memref":
        yield f"{value} = memref.cast {given} : {slot.given} to {type_.text}"
    else:
        # It is not `writable`, so bufferization copies it if the function would write it.
        tensor = slot.shaped("tensor")
        yield f"{value}_view = bufferization.to_tensor {given} restrict : {slot.given} to {tensor}"
        yield f"{value} = tensor.cast {value}_view : {tensor} to {type_.text}"


def result_lines(slot: Slot, position: int) -> Iterator[str]:
    value, given, type_ = f"%value{slot.index}", f"%given{slot.index}", slot.type
    if type_.kind == "scalar":
        yield f"memref.store {value}, {given}[] : {slot.given}"
        return
    if type_.kind == "vector":
        indices, bounds = slot.transfer
        operands = f"{value}, {given}[{indices}] {bounds}"
        yield f"vector.transfer_write {operands} : {type_.text}, {slot.given}"
        return
    yield f"{value}_fits0 = arith.constant true"
    for axis in range(slot.rank):
        name = f"{value}_{axis}"
        yield f"{name} = {type_.kind}.dim {value}, %c{axis} : {type_.text}"
        yield f"{name}_wanted = memref.dim {given}, %c{axis} : {slot.given}"
        yield f"{name}_same = arith.cmpi eq, {name}, {name}_wanted : index"
        yield f"{value}_fits{axis + 1} = arith.andi {value}_fits{axis}, {name}_same : i1"
        yield f"{name}_word = arith.index_cast {name} : index to i64"
        yield from note(f"{name}_word", "i64", "%extents", position + axis)
    yield f"scf.if {value}_fits{slot.rank} {{"
    if type_.kind == "memref":
        yield f"linalg.copy ins({value} : {type_.text}) outs({given} : {slot.given})"
    else:
        types = f"({type_.text}, {slot.given}) -> ()"
        yield f"bufferization.materialize_in_destination {value} in writable {given} : {types}"
    yield "}"


def block_lines(value: str, type_: Type, position: int) -> Iterator[str]:
    rank = len(type_.dimensions or ())
    descriptor = f"!llvm.struct<(ptr, ptr, i64{f', array<{rank} x i64>' * (2 if rank else 0)})>"
    yield f"{value}_all = builtin.unrealized_conversion_cast {value} : {type_.text} to {descriptor}"
    yield f"{value}_block = llvm.extractvalue {value}_all[0] : {descriptor}"
    yield from note(f"{value}_block", "!llvm.ptr", "%blocks", position)


def note(value: str, type_: str, table: str, position: int) -> Iterator[str]:
    types = f"(!llvm.ptr) -> !llvm.ptr, {type_}"
    yield f"{value}_place = llvm.getelementptr {table}[{position}] : {types}"
    yield f"llvm.store {value}, {value}_place : {type_}, !llvm.ptr"


def adapter_lines(declaration: Declaration, function: Function) -> Iterator[str]:
    """In C++."""
    parameters, results = slots_of(declaration, function)
    operands = [operand for slot in parameters + results for operand in expanded(slot)]
    types, values = zip(*operands, ("long *", "extents"), ("void **", "blocks"), strict=True)
    yield '#include "memrefs.h"'
    yield f'extern "C" void {WRAPPER}({", ".join(types)});'
    yield f'extern "C" void {ADAPTER}({adapter_parameters(declaration)}) {{'
    yield f"  long extents[{sum(slot.rank for slot in results) + 1}];"
    yield f"  void *blocks[{len(function.results) + 1}] = {{}};"
    yield f"  {WRAPPER}({', '.join(values)});"
    for index, type_ in enumerate(function.results):
        if type_.kind == "memref":
            yield f"  enzyme_mlir::freeResult<{index}>(blocks);"
    axes = [(slot, axis) for slot in results for axis in range(slot.rank)]
    for position, (slot, axis) in enumerate(axes):
        if slot.dimensions[axis] is None:
            actual, wanted = f"extents[{position}]", f"{variable(slot.index)}_{axis}"
            about = f'{json.dumps(slot.parameter.name)}, "elements along axis {axis}"'
            yield f"  if ({actual} != {wanted})"
            yield f"    enzyme_mlir_refuse_extent({about}, {actual}, {wanted});"
    yield "}\n"


def expanded(slot: Slot) -> list[tuple[str, str]]:
    """The fields of a memref. Its block is null, so that nothing frees the caller's memory."""
    name = variable(slot.index)
    if slot.parameter.role == "size":
        return [("long", name)]
    sizes = [f"{name}_{axis}" for axis in range(slot.rank)]
    strides = [" * ".join(sizes[axis + 1 :]) or "1" for axis in range(slot.rank)]
    return [
        ("void *", "nullptr"),
        ("void *", name),
        *(("long", n) for n in ["0", *sizes, *strides]),
    ]
