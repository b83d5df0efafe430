"""C++. The adapter is compiled with the function's file, and calls it by name as C++ would."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ..._build import Build, Command
from ..._declaration import Declaration, Parameter
from ...errors import DeclarationError
from ..actuals import Actual
from ..filling import TYPES, Filling
from ..homes import ABSENT, DEFINED, likely_homes, rank, split_name
from ..matching import ADAPTER, adapter_parameters, variable
from ..structs import Pair, pair_up
from .arguments import Argument, argument, fit, results
from .probe import HEADER, NO_MACROS, Overload, Probe, split_parameter

SOURCES = (".cpp", ".cc", ".cxx", ".c++", ".C")
HEADERS = (".hpp", ".hh", ".hxx")
# Eigen's fast sine and cosine of floats work on bits, and so have no derivative.
EIGEN = ("-DEIGEN_FAST_MATH=0", "-idirafter", "/usr/include/eigen3")
# Copies of arguments need their alignment in older standards too.
DEFAULTS = ("-std=gnu++20", "-faligned-allocation", *EIGEN)


@dataclass(frozen=True)
class Choice:
    """An overload that fits the declaration."""

    declaration: Declaration
    overload: Overload
    selector: str
    arguments: list[Argument]
    results: list[Argument]


def build(build: Build, sources: list[Path], declaration: Declaration | None) -> Declaration | None:
    command = [*build.clang([*DEFAULTS, *build.options.flags["c++"]]), "-xc++"]
    build.may_throw = True
    found = find(build, command, sources, declaration) if declaration else None
    if found:
        probe, choice = found
        adapter = build.write("adapter.cpp", "\n".join(adapter_lines(probe.function, choice)))
        with_source = [*command, *HEADER, "-include", probe.source]
        build.compile(with_source, adapter, f"compile {probe.source}")
    for source in sources:
        if source.suffix in SOURCES and not (found and source == found[0].source):
            build.compile(command, source, f"compile {source}")
    return found[1].declaration if found else None


def find(
    build: Build, command: Command, sources: list[Path], declaration: Declaration
) -> tuple[Probe, Choice] | None:
    """Overloads may be in several files, so a misfit is an error only if no other file has one."""
    function, misfit = declaration.function, None
    if not split_name(function)[1].isidentifier():
        return None
    for source in likely_homes(sources, function):
        if misfit and rank(source, function) != DEFINED:
            break
        probe = Probe(build, command, source, function)
        if overloads := probe.overloads():
            try:
                return probe, choose(probe, overloads, declaration)
            except DeclarationError as error:
                misfit = misfit or error
        elif rank(source, function) != ABSENT:
            build.suggestions += probe.suggestions()
    if misfit:
        raise misfit
    return None


def choose(probe: Probe, overloads: list[Overload], declaration: Declaration) -> Choice:
    if len(overloads) == 1:
        return examine(probe, overloads[0], declaration, is_alone=True)
    count = len(declaration.members)
    fitting: dict[str, Choice] = {}
    reasons = dict.fromkeys(overloads, "it takes another number of parameters")
    for overload in (overload for overload in overloads if overload.takes(count)):
        try:
            choice = examine(probe, overload, declaration, is_alone=False)
            fitting.setdefault(choice.selector, choice)
        except DeclarationError as error:
            reasons[overload] = declaration.reason_of(error)
    if len(fitting) == 1:
        return fitting.popitem()[1]
    if fitting:
        listed = "".join(f"\n  {probe.name}{choice.overload}" for choice in fitting.values())
        remedy = "declare dtypes as in 'in float64 x', or load a small function that calls one"
        declaration.fail(f"several overloads fit; {remedy}:{listed}")
    listed = "".join(f"\n  {probe.name}{overload}: {why}" for overload, why in reasons.items())
    declaration.fail(f"no overload fits:{listed}")


def examine(probe: Probe, overload: Overload, declaration: Declaration, is_alone: bool) -> Choice:
    for selector in probe.selectors(overload, is_alone):
        if not isinstance(described := probe.describe(selector), str):
            break
    if isinstance(described, str):
        declaration.fail(explain(probe, overload, described))
    types, (result, *references) = described
    written = [split_parameter(text) for text in overload.parameters]
    if overload.is_variadic or len(written) != len(references):
        written = [(types.spell(types.canonical(reference)), "") for reference in references]
    elif overload.takes(count := len(declaration.members)):
        references, written = references[:count], written[:count]
    pairs = zip(references, written, strict=True)
    arguments = [argument(types, reference, *words) for reference, words in pairs]
    found = results(types, result)
    return Choice(fit(declaration, arguments, found), overload, selector, arguments, found)


def explain(probe: Probe, overload: Overload, complaint: str) -> str:
    """Why the compiler cannot tell the type of a function."""
    wrap = "load a small function that calls it"
    if "non-static member" in complaint:
        return f"it is a method, which needs an object; {wrap}"
    if any(parameter.endswith((", ...", "(...")) for parameter in overload.parameters):
        return f"it takes a variable number of arguments; {wrap}"
    instance = f"if it is a template, name an instance like '{probe.name}<double>'"
    remedy = "give all its template arguments" if probe.arguments else instance
    # The complaint would be about the probe's own code.
    why = "" if re.search("enzyme_mlir|signatureOf|type-id", complaint) else f" ({complaint})"
    return f"it has no one type{why}; {remedy}, or {wrap}"


class Holders(Filling):
    def initializer(self, type_: str) -> str:
        return f" = ::enzyme_mlir::byDefault<{type_}>()"

    def container(self, index: int, actual: Actual, place: str) -> None:
        parameter, layout = self.declaration.parameters[index], cast(Argument, actual).layout.code
        self.before.append(f"{layout}::load({place}, {slice_of(index, parameter)});")
        if parameter.is_output:
            self.after.append(f"{layout}::store({place}, {slice_of(index, parameter)});")

    def argument(self, position: int, pair: Pair[Argument]) -> str:
        type_ = f"enzyme_mlir_signature::Parameter<{position}>"
        if pair.index is None:
            struct = self.struct(pair, f"::enzyme_mlir::Target<{type_}>")
            return f"::enzyme_mlir::pass<{type_}>({struct})"
        parameter, name = self.declaration.parameters[pair.index], variable(pair.index)
        self.before.append(f"{holder(pair.index, type_, parameter, pair.actual)};")
        if parameter.is_output:
            self.after.append(f"{name}_held.finish();")
        return f"{name}_held.get()"


def adapter_lines(function: str, choice: Choice) -> Iterator[str]:
    declaration = choice.declaration
    holders = Holders(declaration)
    arguments = [holders.argument(*p) for p in enumerate(pair_up(declaration, choice.arguments))]
    yield '#pragma clang diagnostic ignored "-Weverything"'
    yield NO_MACROS + choice.selector
    yield 'extern "C" __attribute__((visibility("default")))'
    yield f"void {ADAPTER}({adapter_parameters(declaration)}) {{"
    yield from (f"  {line}" for line in holders.before)
    call = f"{function}({', '.join(arguments)})"
    if declaration.results:
        yield f"  const enzyme_mlir_signature::Result &enzyme_mlir_result = {call};"
        pairs = zip(declaration.results, choice.results, strict=True)
        for index, (parameter, result) in enumerate(pairs, len(declaration.parameters)):
            value = result.access.format("enzyme_mlir_result")
            yield f"  {result.layout.code}::store({value}, {slice_of(index, parameter)});"
    else:
        yield f"  {call};"
    yield from (f"  {line}" for line in holders.finish())
    yield "}\n"


def holder(index: int, type_: str, parameter: Parameter, actual: Argument) -> str:
    name, scalar = variable(index), TYPES[parameter.dtype]
    if parameter.role == "size":
        return f"::enzyme_mlir::Integer<{type_}, {scalar}> {name}_held({name})"
    arguments = f"{type_}, {actual.layout.code}, {scalar}, {len(parameter.shape)}"
    kind = f"::enzyme_mlir::{actual.holder_for(parameter)}<{arguments}>"
    return f"{kind} {name}_held({slice_of(index, parameter)})"


def slice_of(index: int, parameter: Parameter) -> str:
    name, scalar, axes = variable(index), TYPES[parameter.dtype], len(parameter.shape)
    shape = "".join(f"{{{name}_{axis}, " for axis in range(axes)) + "{}" + "}" * axes
    fields = f"({scalar} *){name}, {json.dumps(parameter.name, ensure_ascii=False)}, {shape}"
    return f"::enzyme_mlir::Slice<{scalar}, {axes}>{{{fields}}}"
