"""Finds what LLVM IR loads and stores through a pointer parameter, which has no type of its own."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .text import NAME, Function, Module, Value, split

LOCAL = f"%{NAME}"
MODIFIERS = r"(?:volatile |atomic )*"
# An integer that only these touch may be the bits of anything.
MOVES = ("load", "store", "phi", "select", "bitcast", "ret", "insertvalue", "freeze")


@dataclass
class Accesses:
    types: set[str] = field(default_factory=set)
    """Of scalars, such as `double`, `i32` and `ptr`."""
    alignment: int = 1
    """The most that an access assumes."""
    offsets: set[int | None] = field(default_factory=set)
    """In bytes, from the last address that was not computed by indexing. None if it varies."""


@dataclass(frozen=True)
class Instruction:
    result: str
    opcode: str
    rest: str

    @property
    def operands(self) -> list[str]:
        return split(re.sub(f"^{MODIFIERS}", "", self.rest))


class Body:
    def __init__(self, function: Function) -> None:
        pattern = rf"^  (?:({LOCAL}) = )?(?:tail |musttail |notail )?(\w+) (.*)$"
        self.users: defaultdict[str, list[Instruction]] = defaultdict(list)
        self.definitions: dict[str, Instruction] = {}
        self.instructions = [
            Instruction(*g) for g in re.findall(pattern, function.body, re.MULTILINE)
        ]
        for instruction in self.instructions:
            self.definitions[instruction.result] = instruction
            for operand in set(re.findall(LOCAL, instruction.rest)):
                self.users[operand].append(instruction)

    def opcode_of(self, value: str) -> str:
        return self.definitions[value].opcode if value and value in self.definitions else "load"

    def offset_of(self, pointer: str) -> int | None:
        """LLVM writes a constant offset as one index of bytes."""
        if self.opcode_of(pointer) == "phi":
            sources = re.findall(rf"\[ ({LOCAL}),", self.definitions[pointer].rest)
            steps = [u.result for u in self.users[pointer] if u.opcode == "getelementptr"]
            return None if set(steps) & set(sources) else 0
        if self.opcode_of(pointer) != "getelementptr":
            return 0
        match = re.search(r"\bi8, ptr \S+, i64 (-?[0-9]+)", self.definitions[pointer].rest)
        return int(match[1]) if match else None

    def is_computed_with(self, value: str) -> bool:
        """Whether an integer is more than moved. The bits of a float may be masked and shifted."""
        opcodes = [self.opcode_of(value), *(user.opcode for user in self.users[value])]
        return any(op not in (*MOVES, "and", "or", "xor", "lshr", "shl", "trunc") for op in opcodes)


class Walk:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.bodies: dict[str, Body] = {}

    def accesses(self, function: Function, parameter: Value) -> Accesses:
        found = Accesses(alignment=int(parameter.attribute("align") or 1))
        pending = [(function, parameter.name)]
        seen = {(function.symbol, parameter.name)}
        while pending:
            owner, pointer = pending.pop()
            if owner.symbol not in self.bodies:
                self.bodies[owner.symbol] = Body(owner)
            for user in self.bodies[owner.symbol].users[pointer]:
                for place, value in self.visit(owner, user, pointer, found):
                    if (place.symbol, value) not in seen:
                        seen.add((place.symbol, value))
                        pending.append((place, value))
        return found

    def visit(
        self, owner: Function, user: Instruction, pointer: str, found: Accesses
    ) -> list[tuple[Function, str]]:
        """Notes an access, and returns the other values that `pointer` becomes."""
        body = self.bodies[owner.symbol]
        if user.opcode in ("getelementptr", "phi", "select", "freeze"):
            return [(owner, user.result)]
        if user.opcode in ("call", "invoke"):
            return self.passed(user, pointer)
        if user.opcode not in ("load", "store"):
            return []
        value, address = map(Value.parse, user.operands[:2])
        if address.name == pointer:
            note(found, user, value.type, body.is_computed_with(user.result or value.name))
            found.offsets.add(body.offset_of(pointer))
        elif body.opcode_of(address.name) == "alloca":
            # Unoptimized code keeps each variable in memory.
            return [
                (owner, u.result) for u in body.users[address.name] if u.rest.startswith("ptr,")
            ]
        return []

    def passed(self, call: Instruction, pointer: str) -> list[tuple[Function, str]]:
        match = re.search(rf"@({NAME})\((.*)", call.rest)
        if not match or match[1] not in self.module.definitions:
            return []
        callee = self.module.function(match[1])
        pairs = zip(map(Value.parse, split(match[2])), callee.parameters, strict=False)
        return [(callee, parameter.name) for given, parameter in pairs if given.name == pointer]


def note(found: Accesses, access: Instruction, type_: str, is_computed_with: bool) -> None:
    scalars = set(re.findall(r"\b(?:i[0-9]+|ptr|half|bfloat|float|double|x86_fp80|fp128)\b", type_))
    found.types |= {s for s in scalars if is_computed_with or not s.startswith("i")}
    if alignment := re.search(r", align ([0-9]+)", access.rest):
        found.alignment = max(found.alignment, int(alignment[1]))
