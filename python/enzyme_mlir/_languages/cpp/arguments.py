"""Chooses how each parameter of a C++ function is passed, and where its results are."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..._declaration import Declaration, Parameter
from ..actuals import Actual
from ..debug_types import POINTERS, RECORDS, Node, is_public
from ..layouts import (
    Dense,
    Layout,
    Numbers,
    Sequence,
    Types,
    extent_of,
    fixed_shape,
    needs_results,
    needs_shape,
    value_of,
)
from ..matching import resolve
from ..structs import flatten

VOID = Numbers("")


@dataclass(frozen=True)
class Argument(Actual):
    layout: Layout = VOID
    """Of the value, or of each element that a pointer or span has."""
    holder: str = "One"
    """Its class in runtime/arguments.h."""
    length: int | None = None
    """Of a span."""
    access: str = "{}"
    """For a result: the expression that takes it from what the function returns."""

    @property
    def whole(self) -> Layout:
        if self.holder == "Rows":
            return Sequence(Sequence(self.layout))
        if self.holder in ("Pointer", "Span"):
            return Sequence(self.layout, self.length)
        return self.layout

    def holder_for(self, parameter: Parameter) -> str:
        """A pointer may lead to one object."""
        is_single = self.holder == "Pointer" and self.layout.fits(parameter.shape)
        return "One" if is_single and not isinstance(self.layout, Numbers) else self.holder

    def fits(self, parameter: Parameter) -> bool:
        is_single = self.holder == "Pointer" and self.layout.fits(parameter.shape)
        return is_single or self.whole.fits(parameter.shape)


class Structs(Types):
    """A field of these may be a container too."""

    def field(self, member: Node) -> Actual:
        plain, reference = super().field(member), member["baseType"]
        layout, (node, is_const) = self.layout(reference), self.strip(reference)
        if layout and not isinstance(layout, Numbers) and not is_const:
            return Argument(plain.text, layout.dtype, plain.name, layout=layout)
        while node.get("tag") == "pointer_type":
            reference = node.get("baseType", "null")
            node, _ = self.strip(reference)
        if node and not isinstance(self.layout(reference), Numbers):
            return replace(plain, dtype=None)
        return plain

    def lazy_fields(self, record: Node) -> Callable[[], list[Actual]] | None:
        is_library = self.template(record).startswith(("std::", "Eigen::"))
        return None if is_library else super().lazy_fields(record)


def argument(types: Types, reference: str, text: str, name: str) -> Argument:
    node, is_const = types.strip(reference)
    by_value, pointers = node.get("tag") not in POINTERS, 0
    while node.get("tag") in POINTERS:
        pointers += node["tag"] == "pointer_type"
        reference = node.get("baseType", "null")
        node, is_const = types.strip(reference)
    fields = types.lazy_fields(node) if isinstance(types, Structs) and pointers < 2 else None
    unknown = Argument(text, None, name, by_value, read_only=is_const, fields=fields)
    template = types.instance(node)
    if template in ("std::span", "Eigen::Map", "Eigen::Ref"):
        view = span if template == "std::span" else mapped
        return unknown if pointers else view(types, node, replace(unknown, by_value=False))
    layout = types.layout(reference) if node else VOID
    if not layout or pointers > (2 if isinstance(layout, Numbers) else 1):
        return unknown
    # Nothing tells one container from an array of them, and the first is what C++ means.
    holder = ("One", "Pointer", "Rows")[pointers if fixed_shape(layout.pattern) is not None else 0]
    return replace(unknown, dtype=layout.dtype, layout=layout, holder=holder)


def span(types: Types, node: Node, unknown: Argument) -> Argument:
    element, extent = types.arguments(node)
    layout, is_const = types.layout(element["type"]), types.strip(element["type"])[1]
    if not layout:
        return unknown
    known = replace(unknown, dtype=layout.dtype, layout=layout, read_only=is_const)
    return replace(known, holder="Span", length=extent_of(extent))


def mapped(types: Types, node: Node, unknown: Argument) -> Argument:
    plain, alignment, stride = types.arguments(node)
    matrix, is_const = types.strip(plain["type"])
    layout = types.dense(matrix)
    strides = {value_of(value) for value in types.arguments(types.strip(stride["type"])[0])}
    if not layout or strides - ({-1, 0, 1} if types.instance(node) == "Eigen::Ref" else {0}):
        return unknown
    # Column by column, the two parts of a complex number would lie apart.
    is_copied = value_of(alignment) or (is_by_column(layout) and layout.scalar.pattern)
    known = replace(unknown, dtype=layout.dtype, layout=layout)
    holder = "MappedCopy" if is_copied else "Mapped"
    # The copy of a const view may write, so only the matrix's own const counts.
    return replace(known, holder=holder, read_only=is_const)


def is_by_column(layout: Layout) -> bool:
    return isinstance(layout, Dense) and not layout.as_vector and not layout.is_row_major


def results(types: Types, reference: str | None, access: str = "{}") -> list[Argument]:
    """A pair, a tuple and a struct that is not plain numbers give one for each member."""
    node, _ = types.strip(reference)
    if node.get("tag") in ("reference_type", "rvalue_reference_type"):
        return results(types, node["baseType"], access)
    if not node:
        return []
    layout, template = types.layout(reference), types.instance(node)
    parts: list[tuple[str, str]] = []
    if template in ("std::pair", "std::tuple"):
        elements = enumerate(types.arguments(node))
        parts = [(element["type"], f"::std::get<{i}>({access})") for i, element in elements]
    elif template == "std::span":
        view = span(types, node, Argument("", None))
        layout = Sequence(view.layout, view.length, is_view=True) if view.dtype else None
    elif not layout and is_open_struct(types, node):
        parts = [(field, f"{access}.{types.node(field)['name']}") for field in types.fields(node)]
    if parts:
        return [result for part in parts for result in results(types, *part)]
    text = types.spell(types.canonical(reference))
    if not layout:
        return [Argument(text, None)]
    shape = fixed_shape(layout.pattern)
    return [Argument(text, layout.dtype, shape=shape or (), layout=layout, access=access)]


def is_open_struct(types: Types, node: Node) -> bool:
    """Whether all of it is in public members with names."""
    return node.get("tag") in RECORDS[:2] and all(
        is_public(node, field) and "name" in field and "BitField" not in field.get("flags", "")
        for field in map(types.node, types.fields(node))
    )


def fit(declared: Declaration, arguments: list[Argument], found: list[Argument]) -> Declaration:
    """As `matching.resolve`, with the shapes that the layouts need."""
    resolved = resolve(declared, arguments, found)
    actuals: list[Actual] = [*flatten(declared, arguments), *(found if resolved.results else [])]
    parameters = []
    for parameter, actual in zip(resolved.everything, actuals, strict=True):
        if not isinstance(actual, Argument):
            parameters.append(parameter)
            continue
        if not actual.fits(parameter):
            about = f"'{parameter.name}' has the type '{actual.text}'"
            if declared.results is None and parameter not in resolved.parameters:
                declared.fail(f"{about}, {needs_results([each.layout.pattern for each in found])}")
            declared.fail(f"{about}, {needs_shape(actual.whole.pattern, parameter.shape)}")
        is_copied = actual.holder == "MappedCopy" or (
            actual.holder == "One" and not isinstance(actual.layout, Numbers)
        )
        read_only = parameter.read_only or is_copied
        by_column = actual.holder == "Mapped" and is_by_column(actual.layout)
        parameters.append(replace(parameter, read_only=read_only, column_major=by_column))
    return resolved.with_everything(parameters)
