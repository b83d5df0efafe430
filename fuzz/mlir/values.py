"""Lowers expressions, and the statements that do not branch."""

from collections.abc import Callable, Mapping, Sequence

from .. import tree as t
from ..datatypes import VOID, Pointer, Type, Vector, is_real
from .builder import (
    Builder,
    Kind,
    MemRef,
    Size,
    Value,
    buffer,
    commas,
    convert,
    indented,
    is_aggregate,
    kinds,
)
from .style import Style

FLOAT_OPS = {
    "+": "arith.addf",
    "-": "arith.subf",
    "*": "arith.mulf",
    "/": "arith.divf",
    "fmax": "arith.maximumf",
    "fmin": "arith.minnumf",
    "fabs": "math.absf",
    "pow": "math.powf",
}
INTEGER_OPS = {"+": "addi", "-": "subi", "*": "muli", "%": "remsi", "^": "xori"}
INTEGER_TESTS = {"<": "slt", ">": "sgt", "==": "eq", "!=": "ne"}
FLOAT_TESTS = {"<": "olt", ">": "ogt"}


def reads_memory(expr: t.Expr) -> bool:
    return any(isinstance(node, t.Element) for node in t.walk(expr))


def operand(value: Value) -> str:
    """As a view takes it."""
    return value.name if value.constant is None else str(value.constant)


class Values(Builder):
    def __init__(self, style: Style, functions: Mapping[str, t.Function]) -> None:
        super().__init__()
        self.style, self.functions = style, functions
        # A variable is an SSA value, or is in a slot, or else is a global.
        self.variables: dict[str, Value] = {}
        self.slots: dict[str, Value] = {}

    def kind(self, type: Type) -> Kind:
        return convert(type, self.style)

    def affine(self, index: t.Expr) -> str | None:
        """`index` as an affine expression of SSA values, if it is one."""
        match index:
            case t.Const(_, number):
                return str(number)
            case t.Var(_, name) if (value := self.variables.get(name)) and value.is_affine_index:
                return value.name
            case t.Op(_, "+" | "-" | "*" | "%" as name, (left, right)):
                if name in "*%" and not isinstance(left if name == "*" else right, t.Const):
                    return None
                first, second = self.affine(left), self.affine(right)
                return first and second and f"({first} {name.replace('%', 'mod')} {second})"
        return None

    def locate(self, place: t.Expr) -> tuple[Value, list[t.Expr]]:
        """A memref and the first indices."""
        if isinstance(place, t.Var):
            kind = buffer(place.type, self.style)
            text = f"memref.get_global @{place.name} : {kind}"
            return self.slots.get(place.name) or self.op(text, kind), []
        assert isinstance(place, t.Element)
        if isinstance(place.base.type, Pointer):
            return self.value(place.base), [place.index]
        memory, indices = self.locate(place.base)
        return memory, [*indices, place.index]

    def access(self, place: t.Expr) -> tuple[str, str]:
        """The dialect of a load or a store, and the end of its text."""
        memory, indices = self.locate(place)
        forms = [self.affine(each) for each in indices]
        if self.style.affine and all(forms):
            return "affine", f"{memory}[{commas(forms)}] : {memory.kind}"
        return "memref", f"{memory}[{commas([*map(self.index, indices)])}] : {memory.kind}"

    def index(self, expr: t.Expr) -> Value:
        return self.cast(self.value(expr), "index")

    def load(self, place: t.Expr) -> Value:
        kind = self.kind(place.type)
        match place:
            case t.Var(_, name) if name in self.variables:
                return self.variables[name]
            case t.Element(_, t.Expr(Vector()) as base, index):
                vector, lane = self.value(base), operand(self.index(index))
                return self.op(f"vector.extract {vector}[{lane}] : {kind} from {vector.kind}", kind)
        return self.op("{}.load {}".format(*self.access(place)), kind)

    def store(self, place: t.Expr, value: Value) -> None:
        match place:
            case t.Var(type, name) if name in self.variables:
                is_view = isinstance(type, Pointer)
                self.variables[name] = value if is_view else self.cast(value, self.kind(type))
            case t.Element(_, t.Expr(Vector()) as base, index):
                vector, lane = self.value(base), operand(self.index(index))
                text = f"vector.insert {value}, {vector}[{lane}] : {value.kind} into {vector.kind}"
                self.store(base, self.op(text, vector.kind))
            case _:
                value, (dialect, rest) = self.cast(value, self.kind(place.type)), self.access(place)
                self.emit(f"{dialect}.store {value}, {rest}")

    def assign(self, place: t.Expr, expr: t.Expr) -> None:
        if not is_aggregate(place.type):
            self.store(place, self.value(expr))
        elif isinstance(expr, t.Aggregate):
            for position, item in enumerate(expr.items):
                self.assign(t.Element(item.type, place, t.integer(position)), item)
        else:
            source, target = (self.array(each) for each in (expr, place))
            self.copy_view(source, target)

    def length(self, memory: Value, dimension: int = 0) -> Value:
        if size := memory.memref.shape[dimension]:
            return self.constant(size)
        return self.op(f"memref.dim {memory}, {self.constant(dimension)} : {memory.kind}", "index")

    def subview(self, memory: Value, starts: Sequence[Value], length: Value | None = None) -> Value:
        """Drops a dimension for each start but the last. By default it goes on to the end."""
        kind, last = memory.memref, len(starts) - 1
        if not length:
            if not last and starts[0].constant == 0:
                return memory
            length = self.arithmetic("-", self.length(memory, last), starts[-1])
        # A static 1 would leave open which dimensions are dropped.
        size = length.constant if (length.constant or 0) > 1 else None
        inner, offset = kind.shape[last + 1 :], kind.offset
        for start, stride in zip(starts, kind.strides, strict=False):
            offset = advance(offset, start.constant, stride)
        result = MemRef((size, *inner), kind.element, (kind.strides[last:], offset))
        offsets = commas([*map(operand, starts), *[0] * len(inner)])
        sizes, steps = commas([*[1] * last, size or length, *inner]), commas([1] * len(kind.shape))
        text = f"memref.subview {memory}[{offsets}] [{sizes}] [{steps}] : {kind} to {result}"
        return self.op(text, result)

    def array(self, place: t.Expr) -> Value:
        memory, indices = self.locate(place)
        return self.subview(memory, [*map(self.index, indices), self.constant(0)])

    def allocation(self, name: str, kind: MemRef, length: Value) -> Value:
        kind = MemRef((length.constant or None, *kind.shape[1:]), kind.element)
        return self.op(f"memref.{name}({'' if length.constant else length}) : {kind}", kind)

    def local(self, kind: MemRef, emit: Callable[[str, Kind], Value]) -> Value:
        """Stack memory, which for a matrix may be a view of another shape."""
        if len(kind.shape) != 2 or not self.style.reshape:
            return emit(f"memref.alloca() : {kind}", kind)
        rows, columns = (size or 0 for size in kind.shape)
        shape, middle, word = {
            "expand_shape": (
                (rows * columns,),
                f"[[0, 1]] output_shape [{rows}, {columns}]",
                "into",
            ),
            "collapse_shape": ((rows, 2, columns // 2), "[[0], [1, 2]]", "into"),
            "reinterpret_cast": (
                (columns, rows),
                f"to offset: [0], sizes: [{rows}, {columns}], strides: [{columns}, 1]",
                "to",
            ),
        }[self.style.reshape]
        other = MemRef(shape, kind.element)
        memory = emit(f"memref.alloca() : {other}", other)
        return emit(f"memref.{self.style.reshape} {memory} {middle} : {other} {word} {kind}", kind)

    def copy_view(self, source: Value, target: Value) -> None:
        self.emit(f"memref.copy {source}, {target} : {source.kind} to {target.kind}")

    def free(self, memory: Value) -> None:
        self.emit(f"memref.dealloc {memory} : {memory.kind}")

    def clear(self, memory: Value, indices: Sequence[Value] = ()) -> None:
        kind, zero = memory.memref, self.constant(0)
        if len(indices) == len(kind.shape):
            text = f"arith.constant dense<0.0> : {kind.element}"
            is_vector = str(kind.element).startswith("vector")
            value = self.op(text, kind.element) if is_vector else self.constant(0, kind.element)
            self.emit(f"memref.store {value}, {memory}[{commas(indices)}] : {kind}")
            return
        index, end = self.fresh("index", "i"), self.length(memory, len(indices))
        with self.region() as body:
            self.clear(memory, [*indices, index])
        header = f"scf.for {index} = {zero} to {end} step {self.constant(1)} {{"
        self.emit(header, *indented(body), "}")

    def allocate(self, allocate: t.Allocate) -> Value:
        length, kind = self.index(allocate.count), buffer(allocate.element, self.style, None)
        new = self.allocation("alloca" if allocate.how == "array" else "alloc", kind, length)
        if allocate.how == "calloc":
            self.clear(new)
        if allocate.old:
            old, zero = self.value(allocate.old), [self.constant(0)]
            kept = self.op(f"arith.minsi {length}, {self.length(old)} : index", "index")
            self.copy_view(self.subview(old, zero, kept), self.subview(new, zero, kept))
            self.free(old)
        return new

    def copy(self, copy: t.Copy) -> None:
        assert isinstance(copy.target.type, Pointer)
        length = self.elements_in(copy.size, copy.target.type.target.size)
        target = self.window(copy.target, length)
        if copy.source is None:
            self.clear(target)
            return
        source = self.window(copy.source, length)
        if copy.how == "memcpy":
            self.copy_view(source, target)
            return
        held = self.allocation("alloc", source.memref, length)
        self.copy_view(source, held)
        self.copy_view(held, target)
        self.free(held)

    def elements_in(self, size: t.Expr, unit: int) -> Value:
        match size:
            case t.Const(_, number):
                return self.constant(number // unit)
            case t.Op(_, "*", (count, t.Const(_, number))) if number == unit:
                return self.index(count)
        return self.op(f"arith.divsi {self.index(size)}, {self.constant(unit)} : index", "index")

    def window(self, pointer: t.Expr, length: Value | None = None) -> Value:
        if not isinstance(pointer, t.Address):
            return self.subview(self.value(pointer), [self.constant(0)], length)
        memory, indices = self.locate(pointer.place)
        return self.subview(memory, [*map(self.index, indices)], length)

    def call(self, function: t.Function, values: Sequence[Value]) -> list[Value]:
        pairs = zip(values, function.parameters, strict=True)
        arguments = [self.cast(value, self.kind(each.type)) for value, each in pairs]
        results = [] if function.result == VOID else [self.kind(function.result)]
        signature = f"({kinds(arguments)}) -> ({commas(results)})"
        return self.define(
            results, f"func.call @{function.name}({commas(arguments)}) : {signature}"
        )

    def value(self, expr: t.Expr) -> Value:
        match expr:
            case t.Const(Pointer()):
                return self.poison(self.kind(expr.type))
            case t.Const(type, number):
                return self.constant(number, self.kind(type))
            case t.Var() | t.Element():
                return self.load(expr)
            case t.Address():
                return self.window(expr)
            case t.Op():
                return self.operate(expr)
            case t.Aggregate(type, items):
                lanes, kind = commas([*map(self.value, items)]), self.kind(type)
                return self.op(f"vector.from_elements {lanes} : {kind}", kind)
            case t.Allocate():
                return self.allocate(expr)
            case t.Call(_, t.FunctionName(_, name), arguments):
                return self.call(self.functions[name], [*map(self.value, arguments)])[0]
        raise ValueError(f"cannot lower {expr}")

    def operate(self, op: t.Op) -> Value:
        kind = self.kind(op.type)
        if op.name == "select":
            return self.select(op, kind)
        values = [*map(self.value, op.operands)]
        if op.name == "cast":
            return self.cast(values[0], kind)
        if op.name == "broadcast":
            return self.op(f"vector.broadcast {values[0]} : {values[0].kind} to {kind}", kind)
        if op.name == "sum":
            text = f"vector.reduction <add>, {values[0]} : {values[0].kind} into {kind}"
            return self.op(text, kind)
        if is_real(op.type) or isinstance(op.type, Vector):
            name = FLOAT_OPS.get(op.name, f"math.{op.name}")
            flags = " fastmath<fast>" * self.style.fast_math
            return self.op(f"{name} {commas(values)}{flags} : {kind}", kind)
        return self.arithmetic(op.name, *(self.cast(each, kind) for each in values))

    def arithmetic(self, name: str, left: Value, right: Value) -> Value:
        if name == "-" and left.constant is not None and right.constant is not None:
            return self.constant(left.constant - right.constant, left.kind)
        return self.op(f"arith.{INTEGER_OPS[name]} {left}, {right} : {left.kind}", left.kind)

    def select(self, op: t.Op, kind: Kind) -> Value:
        test, *arms = op.operands
        condition = self.condition(test)

        def arm(position: int) -> Callable[[], Value]:
            return lambda: self.cast(self.value(arms[position]), kind)

        if any(map(reads_memory, arms)):
            return self.choose(condition, kind, arm(0), arm(1))
        return self.op(f"arith.select {condition}, {arm(0)()}, {arm(1)()} : {kind}", kind)

    def choose(self, condition: Value, kind: Kind, *arms: Callable[[], Value]) -> Value:
        regions = []
        for arm in arms:
            with self.region() as lines:
                self.emit(f"scf.yield {arm()} : {kind}")
            regions.append(indented(lines))
        header = f"scf.if {condition} -> ({kind}) {{"
        return self.define([kind], header, *regions[0], "} else {", *regions[1], "}")[0]

    def condition(self, test: t.Expr) -> Value:
        match test:
            case t.Op(_, "&&" | "||" as name, (left, right)):
                first = self.condition(left)
                if not reads_memory(right):
                    logic = "andi" if name == "&&" else "ori"
                    return self.op(f"arith.{logic} {first}, {self.condition(right)} : i1", "i1")
                arms = [lambda: self.condition(right), lambda: first]
                return self.choose(first, "i1", *(arms if name == "&&" else arms[::-1]))
            case t.Op(_, name, (left, right)) if name in INTEGER_TESTS:
                first = self.value(left)
                operands = f"{first}, {self.cast(self.value(right), first.kind)} : {first.kind}"
                if is_real(left.type):
                    return self.op(f"arith.cmpf {FLOAT_TESTS[name]}, {operands}", "i1")
                return self.op(f"arith.cmpi {INTEGER_TESTS[name]}, {operands}", "i1")
        return self.condition(t.test("!=", test, t.integer(0)))


def advance(offset: Size, start: Size, stride: Size) -> Size:
    if start == 0:
        return offset
    return None if offset is None or start is None or stride is None else offset + start * stride
