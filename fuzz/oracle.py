"""Interprets a program on dual numbers. It shares nothing with the engine."""

import functools
import operator
from dataclasses import dataclass, replace

from . import dual
from . import tree as t
from .datatypes import DOUBLE, Array, Record, Scalar, Vector, is_real
from .dual import Dual, UnfitError
from .memory import UNSET, ZERO, Location, Object, Value, encode, fresh, release, usable
from .second_order import Hessian

MOST_STEPS = 2500
MOST_DEPTH = 12
COMPARISONS = {"<": operator.lt, ">": operator.gt, "==": operator.eq, "!=": operator.ne}
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "^": operator.xor,
    "cast": operator.pos,
}


@dataclass(frozen=True)
class Returned:
    value: Value


# What ends a statement early.
Exit = t.Break | t.Continue | t.Goto | Returned | None


@dataclass(frozen=True)
class Truth:
    result: Dual
    memory: list[Dual]
    globals: list[Dual]
    leaks: bool


def holds_label(statement: t.Stmt, label: str) -> bool:
    if isinstance(statement, t.Label):
        return statement.name == label
    return any(holds_label(child, label) for child in t.substatements(statement))


def find_label(statements: tuple[t.Stmt, ...], label: str) -> int | None:
    return next((i for i, each in enumerate(statements) if holds_label(each, label)), None)


def calculate(name: str, size: int, operands: list[int]) -> int:
    if name == "%" and (operands[0] < 0 or operands[1] <= 0):
        raise UnfitError("a negative remainder")
    result: int = ARITHMETIC[name](*operands)  # type: ignore[operator]
    if abs(result) >= 1 << (8 * min(size, 4) - 1):
        raise UnfitError("an overflow")
    return result


def operate_on_lanes(op: t.Op, operands: list[Value]) -> Value:
    type = op.operands[0].type if op.name == "sum" else op.type
    assert isinstance(type, Vector)
    if op.name == "broadcast":
        return encode(type.element, operands[0]) * type.length
    vectors = [Location(Object(each)) for each in operands]
    starts = range(0, type.size, type.element.size)
    lanes = [[each.plus(start).load(type.element) for each in vectors] for start in starts]
    if op.name == "sum":
        return functools.reduce(
            lambda x, y: dual.apply("+", op.type, (x, y)), (lane[0] for lane in lanes)
        )
    results = (dual.apply(op.name, type.element, lane) for lane in lanes)
    return [byte for result in results for byte in encode(type.element, result)]


class Interpreter:
    def __init__(self, program: t.Program) -> None:
        self.program = program
        self.functions = {function.name: function for function in program.functions}
        self.globals: dict[str, Location] = {}
        self.locals: dict[str, Location] = {}
        self.heap: list[Location] = []
        self.arrays: list[Location] = []
        self.steps = self.depth = 0
        # The statement at which the run turned out to be unfit.
        self.culprit: t.Stmt | None = None

    def run(self, second_order: bool = False) -> Truth:
        for each in self.program.globals:
            where = self.globals[each.variable.name] = fresh(each.variable.type.size, ZERO)
            self.perform(each, None)
            where.object.writable = not each.const
        point = self.program.point
        values = (*point.memory, *point.scalars)
        flat = Hessian([0.0] * len(values) ** 2) if second_order else None
        *inputs, a, b = (
            Dual(value, slopes=[float(i == j) for j in range(len(values))], reach=1, hessian=flat)
            for i, value in enumerate(values)
        )
        # The gradient of a `float` is one too.
        b = replace(b, slope_error=2.0**-23)
        x, c = self.row(inputs), self.row([Dual(value) for value in point.constants])
        c.object.writable = False
        arguments = [point.depth, x, x.plus(8 * point.y_offset), c, a, b, point.n]
        result = self.call(self.program.entry, arguments) or Dual(0)
        memory = [x.plus(8 * i).load(DOUBLE) for i in range(len(inputs))]
        numbers = [self.value(t.cast(DOUBLE, place)) for place in t.observed(self.program)]
        return Truth(result, memory, numbers, any(each.object.alive for each in self.heap))

    def row(self, values: list[Dual]) -> Location:
        start = fresh(8 * len(values))
        start.write([byte for value in values for byte in encode(DOUBLE, value)])
        return start

    def call(self, function: t.Function, arguments: list[Value]) -> Value:
        if self.depth == MOST_DEPTH:
            raise UnfitError("too deep")
        outer, self.locals = self.locals, {}
        restricted = []
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if parameter.name in function.restricted and argument:
                restricted.append(argument := argument.restricted())
            self.locals[parameter.name] = fresh(parameter.type.size)
            self.locals[parameter.name].store(parameter.type, argument)
        self.depth += 1
        exit = self.block(function.body, None)
        self.depth -= 1
        for pointer in restricted:
            pointer.end_restriction()
        for where in self.locals.values():
            where.object.alive = False
        self.locals = outer
        if not isinstance(exit, Returned):
            raise UnfitError("no result")
        return usable(exit.value)

    def block(self, block: t.Block, label: str | None) -> Exit:
        """Runs from the start, or from `label`, as do the methods for other statements."""
        statements = block.statements
        declared = [each.variable for each in statements if isinstance(each, t.Declare)]
        self.locals.update((each.name, fresh(each.type.size)) for each in declared)
        outer_arrays = len(self.arrays)
        exit: Exit = None
        position = find_label(statements, label) if label else 0
        while position is not None and position < len(statements):
            exit, label = self.execute(statements[position], label), None
            if isinstance(exit, t.Goto):
                position, label = find_label(statements, exit.label), exit.label
            else:
                position = None if exit else position + 1
        for each in declared:
            self.locals.pop(each.name).object.alive = False
        while len(self.arrays) > outer_arrays:
            self.arrays.pop().object.alive = False
        return exit

    def execute(self, statement: t.Stmt, label: str | None) -> Exit:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise UnfitError("too long")
        try:
            return self.perform(statement, label)
        except UnfitError:
            self.culprit = self.culprit or statement
            raise

    def perform(self, statement: t.Stmt, label: str | None) -> Exit:
        match statement:
            case t.Assign(place, value) | t.Declare(place, t.Expr() as value):
                result = self.value(value)
                self.place(place).store(place.type, result)
            case t.Declare(variable):
                self.place(variable).write([UNSET] * variable.type.size)
            case t.Block():
                return self.block(statement, label)
            case t.If(test, then, otherwise):
                taken = holds_label(then, label) if label else self.value(test)
                return self.block(then if taken else otherwise, label)
            case t.Loop():
                return self.loop(statement, label)
            case t.Switch():
                return self.switch(statement, label)
            case t.Break() | t.Continue() | t.Goto():
                return statement
            case t.Return(value):
                return Returned(self.value(value))
            case t.Copy():
                self.copy(statement)
            case t.Free(pointer):
                if (where := self.value(pointer)) is not None:
                    release(where)
        return None

    def loop(self, loop: t.Loop, label: str | None) -> Exit:
        going = label or not loop.test_first or self.value(loop.test)
        while going:
            exit, label = self.execute(loop.body, label), None
            if exit and not isinstance(exit, t.Continue):
                return None if isinstance(exit, t.Break) else exit
            self.perform(loop.step, None)
            going = self.value(loop.test)
        return None

    def switch(self, switch: t.Switch, label: str | None) -> Exit:
        first = find_label(switch.cases, label) if label else self.value(switch.value)
        for case in switch.cases[first if first in range(len(switch.cases)) else -1 :]:
            exit, label = self.block(case, label), None
            if exit:
                return None if isinstance(exit, t.Break) else exit
        return None

    def copy(self, copy: t.Copy) -> None:
        target, size = self.pointer(copy.target).plus(copy.skip), self.value(copy.size)
        if size < 0:
            raise UnfitError("a negative size")
        if copy.source is None:
            target.write([ZERO] * size)
            return
        source = self.pointer(copy.source).plus(copy.skip)
        overlap = source.object is target.object and abs(source.offset - target.offset) < size
        if overlap and copy.how == "memcpy":
            raise UnfitError("an overlapping memcpy")
        target.write(source.read(size))

    def pointer(self, expr: t.Expr) -> Location:
        where = self.value(expr)
        if not isinstance(where, Location):
            raise UnfitError("a null pointer")
        return where

    def place(self, expr: t.Expr) -> Location:
        match expr:
            case t.Var() if where := self.locals.get(expr.name) or self.globals.get(expr.name):
                return where
            case t.Member(_, t.Expr(Record() as record) as base, position):
                return self.place(base).plus(record.offsets[position])
            case t.Element(type, t.Expr(Array(_, length)) as base, index):
                if (position := self.value(index)) not in range(length):
                    raise UnfitError("out of bounds")
                return self.place(base).plus(position * type.size)
            case t.Element(type, base, index):
                return self.pointer(base).plus(self.value(index) * type.size)
        raise UnfitError("not a place")

    def value(self, expr: t.Expr) -> Value:
        match expr:
            case t.Op():
                return self.operate(expr)
            case t.Var() | t.Element() | t.Member():
                return self.place(expr).load(expr.type)
            case t.Const(type, value) if is_real(type):
                return Dual(value)
            case t.Const(type, value):
                return value if isinstance(type, Scalar) else None
            case t.Address(_, place):
                return usable(self.place(place))
            case t.FunctionName(_, name):
                return name
            case t.Aggregate():
                return self.aggregate(expr)
            case t.Allocate():
                return self.allocate(expr)
            case t.Call(_, callee, arguments) if function := self.functions.get(self.value(callee)):
                return self.call(function, [self.value(each) for each in arguments])
        raise UnfitError("not a value")

    def operate(self, op: t.Op) -> Value:
        first = self.value(op.operands[0])
        if op.name == "select":
            return self.value(op.operands[1 if first else 2])
        if op.name in ("&&", "||"):
            return int(
                bool(first if bool(first) == (op.name == "||") else self.value(op.operands[1]))
            )
        operands = [first, *map(self.value, op.operands[1:])]
        if isinstance(op.type, Vector) or op.name == "sum":
            return operate_on_lanes(op, operands)
        if op.name in COMPARISONS:
            if isinstance(first, Dual):
                dual.require_apart(*operands)
                operands = [each.value for each in operands]
            return int(COMPARISONS[op.name](*operands))
        if is_real(op.type):
            return dual.apply(
                op.name, op.type, operands if isinstance(first, Dual) else [Dual(first)]
            )
        if isinstance(first, Dual):
            operands = [dual.truncate(first)]
        return calculate(op.name, op.type.size, operands)

    def aggregate(self, aggregate: t.Aggregate) -> Value:
        type, whole = aggregate.type, fresh(aggregate.type.size)
        for position, item in enumerate(aggregate.items, aggregate.first):
            if isinstance(type, Array):
                offset, part = position * type.element.size, type.element
            else:
                assert isinstance(type, Record)
                offset, part = type.offsets[position], type.members[position]
            whole.plus(offset).store(part, self.value(item))
        return whole.object.content

    def allocate(self, allocate: t.Allocate) -> Location:
        size = self.value(allocate.count) * allocate.element.size
        if size <= 0:
            raise UnfitError("an empty block")
        new = fresh(size, ZERO if allocate.how == "calloc" else UNSET, allocate.how != "array")
        if allocate.old and (old := self.value(allocate.old)):
            release(old)
            new.write(old.object.content[:size])
        (self.heap if new.object.heap else self.arrays).append(new)
        return new
