"""Reads the types of C from the debug information in LLVM's text."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from .._declaration import bits_of
from .actuals import Actual

Node = dict[str, str]

TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "member", "inheritance")
POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
RECORDS = ("structure_type", "class_type", "union_type")
KINDS = {"float": "float", "signed": "int", "signed_char": "int"}
KINDS |= {"unsigned": "uint", "unsigned_char": "uint"}


@dataclass(frozen=True)
class Typed(Actual):
    pointers: int = 0
    """0 for a value, 1 for an address, 2 for the addresses of rows."""

    def sealed(self) -> Self:
        return self if self.pointers else super().sealed()


class Metadata:
    def __init__(self, text: str) -> None:
        self.lines = dict(re.findall(r"^(![0-9]+) = (?:distinct )?(.*)$", text, re.MULTILINE))

    def node(self, reference: str | None) -> Node:
        """Its fields, without quotes and without the prefix of a tag. Empty for `void`."""
        line = self.lines.get(reference or "", "")
        fields = re.findall(r'(\w+): (?:"([^"]*)"|(?:DW_TAG_|DW_ATE_)?([^,)]*))', line)
        return {key: text or word for key, text, word in fields}

    def items(self, reference: str | None) -> list[str]:
        return re.findall(r"![0-9]+|null", self.lines.get(reference or "", ""))

    def find(self, kind: str, **fields: str) -> list[str]:
        return [
            reference
            for reference, line in self.lines.items()
            if line.startswith(f"!{kind}(") and fields.items() <= self.node(reference).items()
        ]

    def type_of(self, variable: str) -> str:
        """Of a global variable."""
        return self.node(self.find("DIGlobalVariable", name=variable)[0])["type"]

    def target_of(self, pointer: str) -> Node:
        """The type that a global pointer leads to."""
        return self.strip(self.strip(self.type_of(pointer))[0].get("baseType"))[0]

    def strip(self, reference: str | None) -> tuple[Node, bool]:
        """The type behind typedefs and qualifiers, and whether it is const."""
        node, is_const = self.node(reference), False
        while node.get("tag") in TRANSPARENT:
            is_const |= node["tag"] == "const_type"
            node = self.node(node.get("baseType"))
        if node.get("tag") == "array_type":
            is_const |= self.strip(node.get("baseType"))[1]
        return node, is_const

    def spell(self, reference: str | None) -> str:
        node = self.node(reference)
        tag, base = node.get("tag", ""), node.get("baseType")
        if "name" in node:
            keyword = {"structure_type": "struct ", "union_type": "union "}.get(tag, "")
            return ("enum " if tag == "enumeration_type" else keyword) + node["name"]
        if not tag:
            return "function" if node else "void"
        if not base and tag not in ("pointer_type", "const_type"):
            return tag.removesuffix("_type")
        forms = {"pointer_type": "{} *", "reference_type": "{} &", "array_type": "{}[]"}
        is_pointer = self.node(base).get("tag") == "pointer_type"
        forms["rvalue_reference_type"] = "{} &&"
        forms["const_type"] = "{}const" if is_pointer else "const {}"
        return forms.get(tag, "{}").format(self.spell(base))

    def scalars(self, reference: str | None) -> tuple[str, int] | None:
        """The dtype and number of its scalars, if they are alike and have no gaps between them."""
        node, _ = self.strip(reference)
        tag, bits = node.get("tag"), int(node.get("size", 0))
        if "encoding" in node:
            return basic_scalars(node["encoding"], bits)
        if tag == "enumeration_type":
            return self.scalars(node.get("baseType"))
        if tag == "array_type":
            element = self.scalars(node.get("baseType"))
            counts = [self.node(item).get("count", "") for item in self.items(node.get("elements"))]
            fixed = math.prod(int(count) for count in counts if count.isdigit())
            return element and (element[0], element[1] * fixed)
        if tag in RECORDS:
            return self.member_scalars(node)
        return None

    def member_scalars(self, record: Node) -> tuple[str, int] | None:
        members = self.fields(record)
        parts = [self.scalars(member) for member in members]
        dtypes = {part[0] if part else "" for part in parts}
        if len(dtypes) != 1 or "" in dtypes:
            return None
        counts = [part[1] for part in parts if part]
        dtype, count = dtypes.pop(), max(counts) if record["tag"] == "union_type" else sum(counts)
        has_bits = any("BitField" in self.node(member).get("flags", "") for member in members)
        bits = bits_of(dtype)
        return (dtype, count) if not has_bits and int(record["size"]) == bits * count else None

    def fields(self, record: Node) -> list[str]:
        """Its members and base classes, but for those that take no memory in it."""
        return [item for item in self.items(record.get("elements")) if self.is_field(item)]

    def is_field(self, reference: str) -> bool:
        node = self.node(reference)
        if node.get("tag") == "inheritance":
            base, _ = self.strip(reference)
            return "elements" not in base or bool(self.fields(base))
        return node.get("tag") == "member" and "StaticMember" not in node.get("flags", "")

    def alignment(self, reference: str | None) -> int:
        """In bits, where an attribute or a vector type raises it. Arrays promise none of that."""
        node = self.node(reference)
        if not node or node.get("tag") in POINTERS:
            return 0
        own = int(node.get("size" if "Vector" in node.get("flags", "") else "align", 0))
        parts = self.fields(node) if node.get("tag") in RECORDS else [node.get("baseType", "")]
        return max([own, *map(self.alignment, parts)])

    def typed(self, reference: str, name: str = "") -> Typed:
        text, pointers, target = self.spell(reference), 0, reference
        node, is_const = self.strip(reference)
        is_array = node.get("tag") == "pointer_type"
        while node.get("tag") in POINTERS:
            pointers, target = pointers + 1, node.get("baseType", "null")
            node, is_const = self.strip(target)
        fields = self.lazy_fields(node) if pointers < 2 else None
        known = Typed(text, None, name, not pointers, read_only=is_const, pointers=pointers)
        scalars = self.scalars(target) if node else ("", 1)
        if scalars and self.alignment(target) > bits_of(scalars[0] or "int8"):
            return replace(known, text=text + " (aligned beyond its numbers)", fields=fields)
        if not scalars or pointers > 2:
            return replace(known, fields=fields)
        dtype, count = scalars
        return replace(known, dtype=dtype, count=count or 1, is_array=is_array, fields=fields)

    def lazy_fields(self, record: Node) -> Callable[[], list[Actual]] | None:
        is_struct = record.get("tag") in RECORDS[:2]
        return functools.partial(self.open_fields, record) if is_struct else None

    def open_fields(self, record: Node) -> list[Actual]:
        """The public ones, with those of base classes and of structs without a name."""
        found: list[Actual] = []
        for member in map(self.node, self.fields(record)):
            if not is_public(record, member):
                continue
            inner, _ = self.strip(member["baseType"])
            if "name" not in member and inner.get("tag") in RECORDS[:2]:
                found += self.open_fields(inner)
            else:
                found.append(self.field(member))
        return found

    def field(self, member: Node) -> Actual:
        reference = member["baseType"]
        typed, (node, _) = self.typed(reference, member.get("name", "")), self.strip(reference)
        if "BitField" in member.get("flags", "") or "size" not in member or not typed.name:
            return Typed(typed.text, None, typed.name)
        if node.get("tag") == "array_type" and typed.dtype:
            length = int(self.node(self.items(node["elements"])[0])["count"])
            typed = replace(typed, count=typed.count // length, is_array=True, room=typed.count)
        return replace(typed, by_value=False)

    def signature(self, function: Node, names: list[str]) -> tuple[list[Typed], list[Typed]]:
        """The parameters and results of a subroutine type. The `...` of one is left out."""
        result, *types = self.items(function["types"])
        types = [reference for reference in types if reference != "null"]
        names = names if len(names) == len(types) else [""] * len(types)
        parameters = [self.typed(*pair) for pair in zip(types, names, strict=True)]
        if not self.strip(result)[0]:
            return parameters, []
        returned = self.typed(result)
        # Nothing tells who owns the memory behind a pointer.
        dtype = None if returned.pointers else returned.dtype
        return parameters, [replace(returned, dtype=dtype, read_only=False, fields=None)]

    def parameter_names(self, subprogram: str) -> list[str]:
        variables = map(self.node, self.find("DILocalVariable", scope=subprogram))
        named = {int(v["arg"]): v.get("name", "") for v in variables if "arg" in v}
        return [named[position] for position in sorted(named)]


def is_public(record: Node, member: Node) -> bool:
    flags = member.get("flags", "")
    is_hidden = "Private" in flags or "Protected" in flags
    return "Public" in flags or (record.get("tag") == "structure_type" and not is_hidden)


def basic_scalars(encoding: str, bits: int) -> tuple[str, int] | None:
    if encoding == "boolean":
        return ("bool", 1) if bits == 8 else None
    count = 2 if encoding == "complex_float" else 1
    kind = KINDS.get(encoding.removeprefix("complex_"))
    widths = (32, 64) if kind == "float" else (8, 16, 32, 64)
    return (f"{kind}{bits // count}", count) if kind and bits // count in widths else None
