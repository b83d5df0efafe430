"""Collects the text of one function: its values, regions and blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from math import prod

from ..datatypes import CHAR, DOUBLE, FLOAT, INT, LONG, Array, Pointer, Type, Vector
from .style import Style

# None stands for `?`.
Size = int | None
SCALARS: dict[Type, str] = {DOUBLE: "f64", FLOAT: "f32", INT: "index", LONG: "i64", CHAR: "i8"}
BITS = {"i8": 8, "i32": 32, "i64": 64, "f32": 32, "f64": 64}


def spell(size: Size) -> str:
    return "?" if size is None else str(size)


@dataclass(frozen=True)
class MemRef:
    shape: tuple[Size, ...]
    element: Kind
    # The strides and the offset, unless the layout is the identity.
    layout: tuple[tuple[Size, ...], Size] | None = None

    @property
    def strides(self) -> tuple[Size, ...]:
        """Only the first dimension can be dynamic."""
        inner = [size or 0 for size in self.shape]
        dense = tuple(prod(inner[i + 1 :]) for i in range(len(inner)))
        return self.layout[0] if self.layout else dense

    @property
    def offset(self) -> Size:
        return self.layout[1] if self.layout else 0

    def __str__(self) -> str:
        body = "".join(f"{spell(size)}x" for size in self.shape) + str(self.element)
        if self.layout:
            strides = ", ".join(map(spell, self.strides))
            body += f", strided<[{strides}], offset: {spell(self.offset)}>"
        return f"memref<{body}>"


# A type of MLIR.
Kind = str | MemRef


@dataclass(frozen=True)
class Value:
    name: str
    kind: Kind
    constant: int | None = None
    is_affine_index: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def memref(self) -> MemRef:
        assert isinstance(self.kind, MemRef)
        return self.kind


def is_aggregate(type: Type) -> bool:
    return isinstance(type, Array) and not isinstance(type, Vector)


def buffer(type: Type, style: Style, *outer: Size) -> MemRef:
    """The memref that holds `type`, with more dimensions in front."""
    if isinstance(type, Array) and is_aggregate(type):
        return buffer(type.element, style, *outer, type.length)
    return MemRef(outer, convert(type, style))


def convert(type: Type, style: Style) -> Kind:
    if isinstance(type, Vector):
        return f"vector<{type.length}x{SCALARS[type.element]}>"
    if not isinstance(type, Pointer):
        return SCALARS[type]
    plain = buffer(type.target, style, None)
    if style.layout == "identity":
        return plain
    strides = plain.strides if style.layout == "offset" else (None,) * len(plain.shape)
    return MemRef(plain.shape, plain.element, (strides, None))


def commas(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def kinds(values: Sequence[Value]) -> str:
    return commas([each.kind for each in values])


def typed(values: Sequence[Value]) -> str:
    """The operands of a terminator."""
    return f"{commas(values)} : {kinds(values)}" if values else ""


def declared(values: Sequence[Value]) -> str:
    return commas([f"{each}: {each.kind}" for each in values])


def indented(lines: Sequence[str]) -> list[str]:
    """The lines of a region. Its labels get a space, so that they differ from the outer ones."""
    return [f" {line}" if line.startswith("^") else f"  {line}" for line in lines]


class Builder:
    def __init__(self) -> None:
        self.numbers = count()
        # What starts the first block, and so is visible everywhere.
        self.top: list[str] = []
        self.lines: list[str] = []
        self.shared: dict[str, Value] = {}
        self.is_terminated = False

    def fresh(self, kind: Kind, stem: str = "") -> Value:
        return Value(f"%{stem}{'_' * bool(stem)}{next(self.numbers)}", kind)

    def label(self) -> str:
        return f"^bb{next(self.numbers)}"

    def emit(self, *lines: str) -> None:
        if self.is_terminated:
            self.start(self.label())
        self.lines += lines

    def start(self, header: str) -> None:
        self.lines.append(f"{header}:")
        self.is_terminated = False

    def terminate(self, line: str) -> None:
        self.emit(line.strip())
        self.is_terminated = True

    def op(self, text: str, kind: Kind) -> Value:
        return self.define([kind], text)[0]

    def define(self, results: Sequence[Kind], first: str, *rest: str) -> list[Value]:
        values = [self.fresh(kind) for kind in results]
        self.emit(f"{commas(values)} = {first}" if values else first, *rest)
        return values

    def hoisted(self, text: str, kind: Kind, stem: str = "") -> Value:
        value = self.fresh(kind, stem)
        self.top.append(f"{value} = {text}")
        return value

    def once(self, text: str, kind: Kind, stem: str) -> Value:
        if text not in self.shared:
            self.shared[text] = self.hoisted(text, kind, stem)
        return self.shared[text]

    def constant(self, number: float, kind: Kind = "index") -> Value:
        if str(kind).startswith("f"):
            return self.once(f"arith.constant {float(number)} : {kind}", kind, "cst")
        value = self.once(f"arith.constant {int(number)} : {kind}", kind, f"c{abs(int(number))}")
        return Value(value.name, kind, int(number))

    def poison(self, kind: Kind) -> Value:
        return self.once(f"ub.poison : {kind}", kind, "none")

    @contextmanager
    def region(self) -> Iterator[list[str]]:
        """Meanwhile ops go to the list."""
        self.emit()
        outer, self.lines = self.lines, []
        yield self.lines
        self.lines, self.is_terminated = outer, False

    def cast(self, value: Value, kind: Kind) -> Value:
        if value.kind == kind:
            return value
        if isinstance(kind, MemRef):
            return self.op(f"memref.cast {value} : {value.kind} to {kind}", kind)
        if value.constant is not None:
            return self.constant(value.constant, kind)
        old = str(value.kind)
        from_float, to_float = old.startswith("f"), kind.startswith("f")
        if "index" in (old, kind):
            if from_float or to_float:
                return self.cast(self.cast(value, "i64"), kind)
            name = "index_cast"
        elif from_float != to_float:
            name = "sitofp" if to_float else "fptosi"
        elif BITS[kind] > BITS[old]:
            name = "extf" if to_float else "extsi"
        else:
            name = "truncf" if to_float else "trunci"
        return self.op(f"arith.{name} {value} : {old} to {kind}", kind)
