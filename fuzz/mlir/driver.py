"""Writes the function through which runtime.c runs the checks of a program."""

from collections.abc import Sequence

from .. import tree as t
from ..checks import CHECKS
from ..datatypes import DOUBLE, ROW, SPAN
from ..requests import Request, inner_of
from .builder import MemRef, Value, commas, indented, kinds
from .calls import Caller, Y
from .style import Style

ANY_ROW = MemRef((None,), "f64", ((None,), None))
NUMBERS = {name: number for number, name in enumerate(("plain", *CHECKS))}


def uses_grad(program: t.Program, request: Request) -> bool:
    """Whether `--autodiff-grad` can write the request."""
    point = program.point
    return request.check.name == "reverse" and not point.with_primal and point.needs_y


class Driver(Caller):
    """The inputs are in public globals, so that no optimizer knows them."""

    def __init__(self, program: t.Program, style: Style) -> None:
        super().__init__(program, style)
        self.name = f"run_{program.seed}"
        self.declarations: list[str] = []

    def data(self, numbers: object, kind: MemRef) -> Value:
        name = f"@{self.name}_input{len(self.declarations)}"
        self.declarations.append(f"memref.global {name} : {kind} = dense<{numbers}>")
        return self.op(f"memref.get_global {name} : {kind}", kind)

    def scalar(self, number: float, kind: str) -> Value:
        memory = self.data(number, MemRef((), kind))
        return self.op(f"memref.load {memory}[] : {memory.kind}", kind)

    def row(self, numbers: Sequence[float]) -> Value:
        if self.style.layout != "strided":
            return self.data(list(numbers), MemRef((len(numbers),), "f64"))
        matrix = self.data([[9.0, each] for each in numbers], MemRef((len(numbers), 2), "f64"))
        kind = MemRef((len(numbers),), "f64", ((2,), 1))
        text = f"memref.subview {matrix}[0, 1] [{len(numbers)}, 1] [1, 1] : {matrix.kind} to {kind}"
        return self.op(text, kind)

    def memory(self, numbers: Sequence[float]) -> tuple[list[Value], list[Value]]:
        """`x` and `y`, and the rows of SPAN elements that hold `numbers`."""
        y = self.point.y_offset
        if self.style.layout == "identity":
            rows = [self.row(numbers[:SPAN]), self.row(numbers[SPAN:])]
            pointers = [rows[0], rows[y // SPAN]]
        else:
            whole, span = self.row(numbers), self.constant(SPAN)
            rows = [self.subview(whole, [self.constant(start)], span) for start in (0, SPAN)]
            pointers = [whole, self.subview(whole, [self.constant(y)])]
        return [self.cast(each, self.kind(ROW)) for each in pointers], rows

    def show(self, name: str, values: Sequence[Value]) -> None:
        for value in values:
            kind = ANY_ROW if isinstance(value.kind, MemRef) else "f64"
            self.emit(f"func.call @show_{name}({self.cast(value, kind)}) : ({kind}) -> ()")

    def text(self, requests: Sequence[Request]) -> str:
        point = self.point
        pointers, rows = self.memory(point.memory)
        constants = self.cast(self.row(point.constants), self.kind(ROW))
        scalars = map(self.scalar, point.scalars, ("f64", "f32"))
        depth, n = self.scalar(point.depth, "index"), self.scalar(point.n, "index")
        self.switch(requests, [depth, *pointers, constants, *scalars, n])
        self.show("memory", rows[: point.defined // SPAN])
        self.show("constants", [constants])
        self.show(
            "globals", [self.value(t.cast(DOUBLE, each)) for each in t.observed(self.program)]
        )
        function = self.function(f"@{self.name}(%check: index)", "return")
        return "\n".join([*self.declarations, function])

    def switch(self, requests: Sequence[Request], arguments: Sequence[Value]) -> None:
        lines = []
        for request in (*requests, None):
            with self.region() as body:
                if request:
                    self.run(request, arguments)
                else:
                    self.show("result", self.call(self.program.entry, arguments))
            title = f"case {NUMBERS[request.check.name]}" if request else "default"
            lines += [f"{title} {{", *indented([*body, "scf.yield"]), "}"]
        self.emit("scf.index_switch %check", *lines)

    def run(self, request: Request, arguments: Sequence[Value]) -> None:
        memories = [[*map(self.memory, each.rows)] for each in request.directions]
        shadows = [[p for pointers, _ in each for p in pointers] for each in memories]
        inner_rows: list[Value] = []
        if request.check.inner:
            [direction] = inner_of(self.program, request.check.inner)[1].directions
            pointers, inner_rows = self.memory(direction.shadow)
            arguments = [*arguments[: Y + 1], *pointers, *arguments[Y + 1 :]]
        if uses_grad(self.program, request):
            self.show("derivative", self.call_grad(self.operands(request, arguments, shadows)[0]))
        else:
            primal, derivatives = self.diff(request, arguments, shadows)
            self.show("result", primal)
            self.show("derivative", derivatives)
        self.show("inner", inner_rows)
        self.show("shadow", [row for each in memories for _, rows in each for row in rows])

    def call_grad(self, inputs: Sequence[Value]) -> list[Value]:
        name, gradients = f"@d{self.program.entry.name}", self.gradients()
        signature = f"({kinds(inputs)}) -> ({commas(gradients)})"
        self.declarations.append(f"func.func private {name}{signature}")
        return self.define(gradients, f"func.call {name}({commas(inputs)}) : {signature}")
