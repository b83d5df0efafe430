"""Prints programs as one module, with a function for each program that runtime.c calls."""

from collections.abc import Sequence
from itertools import compress

from .. import tree as t
from ..datatypes import DOUBLE, ROW, SPAN, VOID, is_real
from .builder import Kind, MemRef, Value, buffer, commas, indented, kinds
from .control import Control
from .style import Style
from .values import Values

ANY_ROW = MemRef((None,), "f64", ((None,), None))
MODE_NUMBERS = {"reverse": 1, "forward": 2}
PREAMBLE = "\n".join(
    [
        *(f"func.func private @__enzyme_checkpoint{unit}(index)" for unit in ("", "_bytes")),
        *(f"func.func private @show_{name}(f64)" for name in ("result", "derivative", "globals")),
        *(
            f"func.func private @show_{name}({ANY_ROW})"
            for name in ("memory", "constants", "shadow")
        ),
    ]
)


def uses_grad(program: t.Program) -> bool:
    """Whether `--autodiff-grad` can write the program's reverse request."""
    return not program.point.with_primal and program.point.needs_y


def grad_options(programs: Sequence[t.Program], modes: Sequence[str]) -> list[str]:
    return [
        f"--autodiff-grad=func={each.entry.name} "
        f"wrt={commas([1, 2, *compress((4, 5), each.point.active)]).replace(' ', '')}"
        for each in programs
        if uses_grad(each) and "reverse" in modes
    ]


def literal(expr: t.Expr) -> str:
    if isinstance(expr, t.Aggregate):
        return f"[{commas([*map(literal, expr.items)])}]"
    assert isinstance(expr, t.Const)
    return str(float(expr.value) if is_real(expr.type) else expr.value)


def global_variable(declare: t.Declare, style: Style) -> str:
    assert declare.value
    start = "memref.global " + '"private" ' * declare.static + "constant " * declare.const
    kind = buffer(declare.variable.type, style)
    return f"{start}@{declare.variable.name} : {kind} = dense<{literal(declare.value)}>"


class Driver(Values):
    """Writes the function that runs a program in the mode with a given number.

    The inputs are in public globals, so that no optimizer knows them.
    """

    def __init__(self, program: t.Program, style: Style) -> None:
        super().__init__(style, {})
        self.program, self.point = program, program.point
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

    def text(self, modes: Sequence[str]) -> str:
        point = self.point
        pointers, rows = self.memory(point.memory)
        constants = self.cast(self.row(point.constants), self.kind(ROW))
        scalars = map(self.scalar, point.scalars, ("f64", "f32"))
        depth, n = self.scalar(point.depth, "index"), self.scalar(point.n, "index")
        arguments = [depth, *pointers, constants, *scalars, n]
        lines = []
        for mode in (*modes, "plain"):
            with self.region() as body:
                self.run(mode, arguments)
            title = f"case {MODE_NUMBERS[mode]}" if mode in MODE_NUMBERS else "default"
            lines += [f"{title} {{", *indented([*body, "scf.yield"]), "}"]
        self.emit("scf.index_switch %mode", *lines)
        self.show("memory", rows[: point.defined // SPAN])
        self.show("constants", [constants])
        self.show(
            "globals", [self.value(t.cast(DOUBLE, each)) for each in t.observed(self.program)]
        )
        header = f"func.func @{self.name}(%mode: index) {{"
        return "\n".join(
            [*self.declarations, header, *indented([*self.top, *self.lines, "return"]), "}"]
        )

    def run(self, mode: str, arguments: Sequence[Value]) -> None:
        if mode == "plain":
            self.show("result", self.call(self.program.entry, arguments))
            return
        point, size, is_forward = self.point, len(self.point.memory), mode == "forward"
        shadows, rows = self.memory(point.direction[:size] if is_forward else point.weights)
        followers = {1: shadows[0], 2: shadows[1]}
        activities = ["const", "dup", "dup" if point.needs_y else "dupnoneed", *["const"] * 4]
        gradients: list[Kind] = []
        for position, tangent in compress(enumerate(point.direction[size:], 4), point.active):
            activities[position] = "dup" if is_forward else "active"
            gradients.append(arguments[position].kind)
            if is_forward:
                followers[position] = self.constant(tangent, arguments[position].kind)
        inputs = [
            each for i, own in enumerate(arguments) for each in (own, followers.get(i)) if each
        ]
        if not is_forward and uses_grad(self.program):
            self.show("derivative", self.call_gradient(inputs, gradients))
        else:
            self.request(mode, inputs, activities, gradients)
        self.show("shadow", rows)

    def call_gradient(self, inputs: Sequence[Value], gradients: Sequence[Kind]) -> list[Value]:
        name, signature = (
            f"@d{self.program.entry.name}",
            f"({kinds(inputs)}) -> ({commas(gradients)})",
        )
        self.declarations.append(f"func.func private {name}{signature}")
        return self.define(gradients, f"func.call {name}({commas(inputs)}) : {signature}")

    def request(
        self, mode: str, inputs: list[Value], activities: list[str], gradients: list[Kind]
    ) -> None:
        entry, is_forward = self.program.entry, mode == "forward"
        own: list[Kind] = [] if entry.result == VOID else ["f64"]
        primal = own * self.point.with_primal
        inputs = inputs + [self.constant(1, kind) for kind in own if not is_forward]
        results = primal + (own if is_forward else gradients)
        activity = ("dup" if is_forward else "active") * len(own)
        call = f"autodiff.diff {mode} @{entry.name}({commas(inputs)})"
        details = f"[{commas(activities)}] -> [{activity}]" + " {with_primal}" * len(primal)
        signature = f"({kinds(inputs)}) -> ({commas(results)})"
        values = self.define(results, f"{call} {details} : {signature}")
        self.show("result", values[: len(primal)])
        self.show("derivative", values[len(primal) :])


def source(programs: Sequence[t.Program], modes: Sequence[str]) -> str:
    pieces = [PREAMBLE]
    for program in programs:
        style, functions = Style.of(program.seed), {each.name: each for each in program.functions}
        pieces += [global_variable(each, style) for each in program.globals]
        pieces += [Control(style, functions, each).text() for each in program.functions]
        pieces.append(Driver(program, style).text(modes))
    return "\n\n".join(pieces) + "\n"
