"""Prints programs as one module, with a function for each program that runtime.c calls."""

from collections.abc import Sequence
from itertools import compress

from .. import tree as t
from ..datatypes import is_real
from ..requests import Subject
from .builder import buffer, commas
from .calls import inner_function
from .control import Control
from .driver import ANY_ROW, Driver, uses_grad
from .style import Style

PREAMBLE = "\n".join(
    [
        *(f"func.func private @__enzyme_checkpoint{unit}(index)" for unit in ("", "_bytes")),
        *(f"func.func private @show_{name}(f64)" for name in ("result", "derivative", "globals")),
        *(
            f"func.func private @show_{name}({ANY_ROW})"
            for name in ("memory", "constants", "inner", "shadow")
        ),
    ]
)


def grad_options(subjects: Sequence[Subject]) -> list[str]:
    programs = [s.program for s in subjects for each in s.requests if uses_grad(s.program, each)]
    return [
        f"--autodiff-grad=func={each.entry.name} "
        f"wrt={commas([1, 2, *compress((4, 5), each.point.active)]).replace(' ', '')}"
        for each in programs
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


def source(subjects: Sequence[Subject]) -> str:
    pieces = [PREAMBLE]
    for subject in subjects:
        program, requests = subject.program, subject.requests
        style, functions = Style.of(program.seed), {each.name: each for each in program.functions}
        pieces += [global_variable(each, style) for each in program.globals]
        pieces += [Control(style, functions, each).text() for each in program.functions]
        pieces += [inner_function(program, style, each) for each in requests if each.check.inner]
        pieces.append(Driver(program, style).text(requests))
    return "\n\n".join(pieces) + "\n"
