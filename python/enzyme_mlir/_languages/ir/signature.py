"""Relates the parameters of a declaration to those of a function in LLVM IR."""

import math
import re
from dataclasses import dataclass, replace

from ..._declaration import Declaration, Parameter, bits_of
from ..cpp import arguments as cpp
from ..cpp.arguments import Argument, fit
from ..layouts import Numbers, Types
from ..matching import generic_count
from .accesses import Accesses, Walk
from .text import DTYPES, Function, Module, Value

HEADER = "add a header that declares the function to the sources"


@dataclass(frozen=True)
class Plan:
    declaration: Declaration
    function: Function
    parts: list[list[Value]]
    """What the ABI has made of each declared parameter."""
    arguments: list[Argument]
    sret: Value | None

    @property
    def result_type(self) -> str:
        return (self.sret and self.sret.attribute("sret")) or self.function.result


def size_of(argument: Argument) -> int:
    """In bytes. Zero for a container."""
    layout = argument.layout
    return bits_of(layout.dtype) // 8 * math.prod(extent or 0 for extent in layout.pattern)


class Reader:
    def __init__(self, module: Module, function: Function, declared: Declaration) -> None:
        self.module, self.function, self.declared = module, function, declared
        self.sret = next((p for p in function.parameters if p.attribute("sret")), None)
        self.values = [p for p in function.parameters if p is not self.sret]
        walk = Walk(module)
        self.accesses = {p: walk.accesses(function, p) for p in self.values if p.type == "ptr"}

    def plan(self, splits_results: bool) -> Plan:
        """`splits_results` takes a struct for several results, even if they are of one kind."""
        if any(value.type == "..." for value in self.values):
            self.declared.fail(f"it takes a variable number of arguments; {HEADER}")
        if described := self.debug_types():
            arguments, results = described
            parts = self.group(arguments)
        else:
            parts = [[value] for value in self.values]
            given = [*self.declared.parameters, *[None] * len(parts)]
            arguments = [self.argument(*pair) for pair in zip(self.values, given, strict=False)]
            results = self.results(splits_results)
        resolved = fit(self.declared, arguments, results)
        for parameter, argument, values in zip(resolved.parameters, arguments, parts, strict=True):
            if values[0].type == "ptr" and not argument.by_value:
                self.check_pointer(parameter, values[0])
        return Plan(resolved, self.function, parts, arguments, self.sret)

    def debug_types(self) -> tuple[list[Argument], list[Argument]] | None:
        """Only C and C++ pass their types as debug information suggests."""
        if not self.function.debug:
            return None
        types = Types(self.module.text)
        subprogram = types.node(self.function.debug)
        unit, signature = types.node(subprogram.get("unit")), types.node(subprogram.get("type"))
        is_c = re.fullmatch(r"DW_LANG_C([0-9]*|_plus_plus\w*)", unit.get("language", ""))
        if not is_c or unit["emissionKind"] != "FullDebug" or not types.items(signature["types"]):
            return None
        if signature.get("cc") == "DW_CC_nocall":
            self.declared.fail("the optimizer has changed its parameters; do not make it static")
        result, *references = types.items(signature["types"])
        names = types.parameter_names(self.function.debug)
        names = names if len(names) == len(references) else [""] * len(references)
        arguments = [
            cpp.argument(types, reference, types.spell(reference), name)
            for reference, name in zip(references, names, strict=True)
        ]
        results = cpp.results(types, result)
        if len(results) > 1 and not self.has_fields_for(results):
            results = [whole_result(types, result)]
        for argument in arguments + (results if self.declared.results != () else []):
            is_plain = isinstance(argument.layout, Numbers) and argument.holder in (
                "One",
                "Pointer",
            )
            if argument.dtype is None or not is_plain:
                about = f"'{argument.name or 'result'}' has the type '{argument.text}'"
                self.declared.fail(
                    f"{about}, which LLVM IR alone does not let Python make; {HEADER}"
                )
        return arguments, results

    def has_fields_for(self, members: list[Argument]) -> bool:
        """Whether the IR's result has a field for each. A tuple's are in another order."""
        fields = self.results(splits=True)
        return (
            len(fields) == len(members)
            and all(
                member.dtype and field.dtype and size_of(member) == size_of(field)
                for member, field in zip(members, fields, strict=True)
            )
            and not any("get<" in member.access for member in members)
        )

    def group(self, arguments: list[Argument]) -> list[list[Value]]:
        """A small struct is passed in several registers."""
        values, parts = list(self.values), []
        for argument in arguments:
            taken, values = values[:1], values[1:]
            is_address = [value.type for value in taken] == ["ptr"]
            if argument.by_value and not is_address:
                while values and self.size(taken) < size_of(argument):
                    taken.append(values.pop(0))
            if not is_address and not (argument.by_value and self.size(taken) == size_of(argument)):
                values.append(Value("", (), ""))
                break
            parts.append(taken)
        if values:
            self.declared.fail(f"its parameters are not those of its debug information; {HEADER}")
        return parts

    def size(self, values: list[Value]) -> float:
        return sum(self.module.size(value.type) or math.inf for value in values)

    def argument(self, value: Value, given: Parameter | None) -> Argument:
        name = "" if value.name[1:].isdigit() else value.name[1:].strip('"')
        if value.type == "ptr" and not value.attribute("byval"):
            return self.pointer(self.accesses[value], given, name, "readonly" in value.attributes)
        plain = self.plain(value.attribute("byval") or value.type, given)
        return replace(plain, name=name, by_value=True)

    def plain(self, type_: str, given: Parameter | None) -> Argument:
        scalars = self.module.scalars(type_)
        if not scalars:
            return Argument(type_, None)
        dtype, shape = as_declared(scalars[0], given), (scalars[1],) if scalars[1] > 1 else ()
        return Argument(type_, dtype, shape=shape, layout=Numbers(dtype, shape))

    def pointer(self, seen: Accesses, given: Parameter | None, name: str, const: bool) -> Argument:
        text = "ptr" + (f" to {' and '.join(sorted(seen.types))}" if seen.types else "")
        if len(seen.types) > 1 or seen.types - DTYPES.keys():
            return Argument(text, None, name)
        dtype = "".join(as_declared(DTYPES[type_], given) for type_ in seen.types)
        return Argument(text, dtype, name, read_only=const, layout=Numbers(dtype), holder="Pointer")

    def results(self, splits: bool) -> list[Argument]:
        type_ = (self.sret and self.sret.attribute("sret")) or self.function.result
        if type_ == "void":
            return []
        declared, fields = self.declared.results or (), self.module.fields(type_) or []
        is_split = fields and (splits or len(declared) > 1 or not self.module.scalars(type_))
        given = [*declared, *[None] * (len(fields) + 1)]
        pairs = zip(fields if is_split else [type_], given, strict=False)
        return [self.plain(*pair) for pair in pairs]

    def check_pointer(self, parameter: Parameter, value: Value) -> None:
        size, alignment = bits_of(parameter.dtype) // 8, self.accesses[value].alignment
        if alignment > size:
            self.declared.fail(
                f"the code takes '{parameter.name}' to be aligned to {alignment} bytes, "
                f"and an array of {parameter.dtype} may not be; {HEADER}"
            )
        least = int(value.attribute("dereferenceable") or 0) // size
        if least > (generic_count(parameter.shape) or least):
            self.declared.fail(
                f"'{parameter.name}' has at least {least} numbers, unlike {parameter}"
            )


def whole_result(types: Types, reference: str) -> Argument:
    layout, text = types.layout(reference), types.spell(reference)
    if not isinstance(layout, Numbers):
        return Argument(text, None)
    return Argument(text, layout.dtype, shape=layout.pattern, layout=layout)


def as_declared(dtype: str, given: Parameter | None) -> str:
    """The IR has no sign for an integer, and keeps a bool in a byte."""
    alike = (f"u{dtype}", "bool" if dtype == "int8" else "")
    return given.dtype if given and given.dtype and given.dtype in alike else dtype
