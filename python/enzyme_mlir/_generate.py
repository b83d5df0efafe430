"""Writes kernels as C++. Each calls the one before it, plainly or through a request.

A kernel takes its sizes, its inputs and its outputs. It leaves its inputs alone and writes all of
its outputs, which is what lets any of these steps follow any other.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from . import _extent
from ._declaration import C_TYPES, FLOATS, Declaration, Parameter
from ._extent import Extent
from ._languages.matching import ADAPTER


@dataclass(frozen=True)
class Array:
    """An input or output of a kernel. It is row-major."""

    name: str
    dtype: str
    shape: tuple[Extent, ...]
    active: bool
    """It can have a derivative."""

    @property
    def type(self) -> str:
        return C_TYPES[self.dtype]


@dataclass(frozen=True)
class Source:
    """A kernel's interface, and its code with that of the kernels that it calls."""

    sizes: tuple[str, ...]
    inputs: tuple[Array, ...]
    outputs: tuple[Array, ...]
    depth: int = 0
    code: str = ""

    @property
    def function(self) -> str:
        return f"kernel{self.depth}"

    @property
    def size_variables(self) -> list[str]:
        return [f"s{index}" for index in range(len(self.sizes))]

    @property
    def input_variables(self) -> list[str]:
        return [f"in{index}" for index in range(len(self.inputs))]

    @property
    def output_variables(self) -> list[str]:
        return [f"out{index}" for index in range(len(self.outputs))]

    @property
    def active_outputs(self) -> tuple[int, ...]:
        return active_among(self.outputs)

    def extent(self, extent: Extent) -> str:
        return _extent.to_cpp(extent, dict(zip(self.sizes, self.size_variables, strict=True)))

    def count(self, array: Array) -> str:
        return " * ".join(map(self.extent, array.shape)) or "1"

    def after(self, inner: "Source") -> "Source":
        return replace(self, depth=inner.depth + 1, code=inner.code)

    def with_body(self, body: Sequence[str]) -> "Source":
        parameters = [f"Size {name}" for name in self.size_variables]
        parameters += [f"const {a.type} *__restrict in{i}" for i, a in enumerate(self.inputs)]
        parameters += [f"{a.type} *__restrict out{i}" for i, a in enumerate(self.outputs)]
        head = f"static void {self.function}({', '.join(parameters)})"
        return replace(self, code=self.code + definition(head, body))


def active_among(arrays: Sequence[Array]) -> tuple[int, ...]:
    return tuple(index for index, array in enumerate(arrays) if array.active)


def definition(head: str, body: Sequence[str]) -> str:
    return "".join([f"{head} {{\n", *(f"  {line}\n" for line in body), "}\n"])


def array_of(parameter: Parameter) -> Array:
    active = parameter.role != "const" and parameter.dtype in FLOATS
    return Array(parameter.name, parameter.dtype, parameter.stored_shape, active)


def derivative_of(array: Array, kind: str, width: int) -> Array:
    shape = array.shape if width == 1 else (width, *array.shape)
    return replace(array, name=f"{kind} of {array.name}", shape=shape)


def target(declaration: Declaration, may_throw: bool) -> Source:
    """Calls the adapter, on zeroed outputs and on copies of the inputs that it may write."""
    inputs, outputs = declaration.inputs, declaration.outputs
    source = Source(declaration.sizes, (*map(array_of, inputs),), (*map(array_of, outputs),))
    body: list[str] = []
    arguments: list[tuple[str, str]] = []
    for index, parameter in enumerate(declaration.everything):
        if parameter.role == "size":
            arguments.append(("Size", source.extent(parameter.name)))
            continue
        array, given = array_of(parameter), ""
        if parameter.is_input:
            given = f"in{inputs.index(parameter)}"
        if parameter.is_output:
            place = f"out{outputs.index(parameter)}"
        elif given and parameter.read_only:
            place = given
        else:
            body.append(f"Scratch<{array.type}> own{index}({source.count(array)});")
            place = f"own{index}.data"
        if place != given:
            fill = f"copy({place}, {given}, " if given else f"zero({place}, "
            body.append(f"{fill}{source.count(array)});")
        arguments += [
            ("const void *", place),
            *(("Size", source.extent(e)) for e in parameter.shape),
        ]
    types, values = (", ".join(column) for column in zip(*arguments, strict=True))
    head = '#include "kernel.h"\nusing namespace enzyme_mlir;\n'
    head += f'extern "C" void {ADAPTER}({types}){"" if may_throw else " noexcept"};\n'
    return replace(source, code=head).with_body([*body, f"{ADAPTER}({values});"])


def request(
    entry: str, inner: Source, arguments: Sequence[str], width: int = 1, after: str = ""
) -> str:
    words = [f"(void *){inner.function}", *([f"enzyme_width, {width}"] if width > 1 else [])]
    words += [f"enzyme_const, {size}" for size in inner.size_variables]
    return f"{entry}({', '.join([*words, *arguments, *filter(None, [after])])});"


def duplicated(
    inner: Source, array: Array, value: str, shadow: str | None, width: int = 1, need: bool = True
) -> str:
    """An argument of a request. Without a shadow it is constant."""
    if shadow is None:
        return f"enzyme_const, {value}"
    marker = "enzyme_dup" if need else "enzyme_dupnoneed"
    if width > 1:
        marker += f"v, Size({inner.count(array)} * sizeof({array.type}))"
    return f"{marker}, {value}, {shadow}"


def places_of_values(inner: Source, with_value: bool) -> tuple[list[str], list[str]]:
    """Where the outputs of `inner` go, and the lines that make room for them."""
    if with_value:
        return inner.output_variables, []
    arrays = list(enumerate(inner.outputs))
    lines = [f"Scratch<{a.type}> value{index}({inner.count(a)});" for index, a in arrays]
    return [f"value{index}.data" for index, _ in arrays], lines


def request_lines(
    entry: str,
    inner: Source,
    of_inputs: Mapping[int, str],
    of_outputs: Mapping[int, str],
    with_value: bool,
    width: int,
) -> list[str]:
    """Differentiates `inner` with these shadows. What has none is constant."""
    values, lines = places_of_values(inner, with_value)
    arguments = [
        duplicated(inner, array, f"in{i}", of_inputs.get(i), width)
        for i, array in enumerate(inner.inputs)
    ] + [
        duplicated(inner, array, values[i], of_outputs.get(i), width, with_value)
        for i, array in enumerate(inner.outputs)
    ]
    return [*lines, request(f"{entry}<void>", inner, arguments, width)]


def zeroing(inner: Source, names: Mapping[int, str], arrays: Sequence[Array]) -> list[str]:
    pairs = zip(names.values(), arrays, strict=True)
    return [f"zero({name}, {inner.count(array)});" for name, array in pairs]


def jvp(inner: Source, wrt: Sequence[int], with_value: bool, width: int) -> Source:
    """(inputs, a tangent for each of `wrt`) -> (outputs if wanted, tangents of the active ones)"""
    given = [derivative_of(inner.inputs[i], "tangent", width) for i in wrt]
    found = [derivative_of(inner.outputs[i], "tangent", width) for i in inner.active_outputs]
    kept = inner.outputs if with_value else ()
    source = Source(inner.sizes, (*inner.inputs, *given), (*kept, *found)).after(inner)
    tangents = {i: f"in{len(inner.inputs) + k}" for k, i in enumerate(wrt)}
    results = {i: f"out{len(kept) + k}" for k, i in enumerate(inner.active_outputs)}
    call = request_lines("__enzyme_fwddiff", inner, tangents, results, with_value, width)
    return source.with_body([*zeroing(inner, results, found), *call])


def vjp(inner: Source, wrt: Sequence[int], with_value: bool, width: int) -> Source:
    """(inputs, a seed for each active output) -> (outputs if wanted, the gradients of `wrt`)"""
    given = [derivative_of(inner.outputs[i], "seed", width) for i in inner.active_outputs]
    found = [derivative_of(inner.inputs[i], "gradient", width) for i in wrt]
    kept = inner.outputs if with_value else ()
    source = Source(inner.sizes, (*inner.inputs, *given), (*kept, *found)).after(inner)
    gradients = {i: f"out{len(kept) + k}" for k, i in enumerate(wrt)}
    seeds = {i: f"seed{k}.data" for k, i in enumerate(inner.active_outputs)}
    body = []
    # The sweep uses up its seeds.
    for k, array in enumerate(given):
        body.append(f"Scratch<{array.type}> seed{k}({inner.count(array)});")
        body.append(f"copy(seed{k}.data, in{len(inner.inputs) + k}, {inner.count(array)});")
    call = request_lines("__enzyme_autodiff", inner, gradients, seeds, with_value, width)
    return source.with_body([*body, *zeroing(inner, gradients, found), *call])


def batched(inner: Source, mapped: Sequence[int]) -> Source:
    """One more size, the last, is the first extent of the `mapped` inputs and of all outputs."""
    size = f"batch {inner.depth}"
    inputs = [
        replace(array, shape=(size, *array.shape)) if index in mapped else array
        for index, array in enumerate(inner.inputs)
    ]
    outputs = [replace(array, shape=(size, *array.shape)) for array in inner.outputs]
    source = Source((*inner.sizes, size), tuple(inputs), tuple(outputs)).after(inner)
    arguments = inner.size_variables + [
        f"in{index} + i * {inner.count(array)}" if index in mapped else f"in{index}"
        for index, array in enumerate(inner.inputs)
    ]
    arguments += [f"out{index} + i * {inner.count(a)}" for index, a in enumerate(inner.outputs)]
    loop = f"for (Size i = 0; i < {source.extent(size)}; ++i)"
    return source.with_body([loop, f"  {inner.function}({', '.join(arguments)});"])


def selected(inner: Source, kept: Sequence[int]) -> Source:
    """Has only the outputs `kept`. Unlike a zero seed, that hides an infinite slope of another."""
    source = Source(inner.sizes, inner.inputs, (*(inner.outputs[i] for i in kept),)).after(inner)
    values, lines = places_of_values(inner, with_value=False)
    body = [line for index, line in enumerate(lines) if index not in kept]
    arguments = inner.size_variables + inner.input_variables
    arguments += [f"out{kept.index(i)}" if i in kept else value for i, value in enumerate(values)]
    return source.with_body([*body, f"{inner.function}({', '.join(arguments)});"])


def unpack(source: Source) -> Iterator[str]:
    """Declares the parameters of a kernel from `call`."""
    arrays = [(f"in{index}", array) for index, array in enumerate(source.inputs)]
    arrays += [(f"out{index}", array) for index, array in enumerate(source.outputs)]
    yield f"expectCounts(call, {len(source.sizes)}, {len(arrays)});"
    for index, name in enumerate(source.size_variables):
        yield f"Size {name} = call->sizes[{index}];"
    for index, (name, array) in enumerate(arrays):
        length = f"{source.count(array)} * sizeof({array.type})"
        memory = f"memoryOf(call, {index}, {length}, {json.dumps(array.name)})"
        yield f"auto *{name} = static_cast<{array.type} *>({memory});"


def entry_point(name: str, body: Sequence[str], is_serial: bool) -> str:
    guarded = f"return guard({name}, call, {json.dumps(is_serial)});"
    return definition(f"static void {name}(EnzymeCall *call)", body) + definition(
        f'extern "C" const char *enzyme_mlir_{name}(EnzymeCall *call)', [guarded]
    )


def runner(source: Source, is_serial: bool) -> str:
    arguments = source.size_variables + source.input_variables + source.output_variables
    body = [*unpack(source), f"{source.function}({', '.join(arguments)});"]
    return source.code + entry_point("run", body, is_serial)


def recorder(source: Source, wrt: Sequence[int], is_serial: bool) -> str:
    """The two halves of `vjp(source, wrt)`, and the release of a tape. See runtime/call.h."""
    arrays = [*source.inputs, *source.outputs]
    first_output = len(source.inputs)
    active = [*wrt, *(first_output + index for index in source.active_outputs)]
    shadows = {index: f"own->shadow<{arrays[index].type}>({k})" for k, index in enumerate(active)}
    own = f"Owner<Recording<{len(active)}>> own"

    record = [*unpack(source), f"{own}(new Recording<{len(active)}>);"]
    for k, array in enumerate(arrays[index] for index in active):
        record.append(f"own->makeShadow<{array.type}>({k}, {source.count(array)});")
    arguments = [
        "enzyme_not_overwritten, " + duplicated(source, array, f"in{i}", shadows.get(i))
        for i, array in enumerate(source.inputs)
    ] + [
        duplicated(source, array, f"out{i}", shadows.get(first_output + i))
        for i, array in enumerate(source.outputs)
    ]
    record.append("own->tape = " + request("__enzyme_augmentfwd", source, arguments))
    record.append("call->tape = own.release();")

    seeds, gradients = active[len(wrt) :], active[: len(wrt)]
    half = Source(source.sizes, (*(arrays[i] for i in seeds),), (*(arrays[i] for i in gradients),))
    sweep = [f"{own}(call->tape);", "call->tape = nullptr;", *unpack(half)]
    for k, index in enumerate(seeds):
        sweep.append(f"copy({shadows[index]}, in{k}, {source.count(arrays[index])});")
    arguments = [
        duplicated(source, array, f"static_cast<{array.type} *>(nullptr)", shadows.get(index))
        for index, array in enumerate(arrays)
    ]
    sweep.append(request("__enzyme_reverse<void>", source, arguments, after="own->tape"))
    for k, index in enumerate(gradients):
        sweep.append(f"copy(out{k}, {shadows[index]}, {source.count(arrays[index])});")

    release = [f"{own}(call->tape);", "call->tape = nullptr;", "__enzyme_free_tape(own->tape);"]
    return (
        source.code
        + entry_point("record", record, is_serial)
        + entry_point("sweep", sweep, is_serial)
        + entry_point("release", release, is_serial)
    )
