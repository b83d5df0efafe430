"""Writes `autodiff.diff`, and the function that holds an inner request."""

import functools
from collections.abc import Sequence
from itertools import compress

from ..datatypes import VOID
from ..requests import Request, inner_of
from ..tree import Program
from .builder import Kind, Value, commas, declared, indented, kinds
from .style import Style
from .values import Values

# Where `y` is among the arguments, and `a` and `b`, counted from the end.
Y, A, B = 2, -3, -2


def inner_name(program: Program, request: Request) -> str:
    return f"inner_{request.check.name.replace('-', '_')}_{program.seed}"


class Caller(Values):
    def __init__(self, program: Program, style: Style) -> None:
        super().__init__(style, {})
        self.program, self.point = program, program.point

    def operands(
        self, request: Request, arguments: Sequence[Value], shadows: Sequence[Sequence[Value]]
    ) -> tuple[list[Value], list[str]]:
        """And their activities. Each direction has a shadow for each memref before `c`."""
        groups, activities = [[each] for each in arguments], ["const"] * len(arguments)
        for position, followers in enumerate(zip(*shadows, strict=True), 1):
            groups[position] += followers
            activities[position] = (
                "dupnoneed" if position == Y and not self.point.needs_y else "dup"
            )
        for which, position in compress(enumerate((A, B)), self.point.active):
            activities[position] = "dup" if request.is_forward else "active"
            tangents = [each.tangents[which] for each in request.directions] * request.is_forward
            groups[position] += [self.constant(each, arguments[position].kind) for each in tangents]
        return [each for group in groups for each in group], activities

    def gradients(self) -> list[Kind]:
        return list(compress(("f64", "f32"), self.point.active))

    def diff(
        self, request: Request, arguments: Sequence[Value], shadows: Sequence[Sequence[Value]]
    ) -> tuple[list[Value], list[Value]]:
        """The primal result, if that is asked for, and the derivatives, direction by direction."""
        entry, inner, width = self.program.entry, request.check.inner, request.width
        own: list[Kind] = ["f64"] if inner or entry.result != VOID else []
        inputs, activities = self.operands(request, arguments, shadows)
        if own and not request.is_forward:
            inputs += [self.constant(each.seed, "f64") for each in request.directions]
        primal, found = (
            own * self.point.with_primal,
            own if request.is_forward else self.gradients(),
        )
        results = primal + [kind for kind in found for _ in range(width)]
        flags = ["with_primal"] * len(primal) + [f"width = {width} : i32"] * (width > 1)
        callee = inner_name(self.program, request) if inner else entry.name
        activity = ("dup" if request.is_forward else "active") * len(own)
        call = f"autodiff.diff {request.check.mode} @{callee}({commas(inputs)})"
        details = f"[{commas(activities)}] -> [{activity}]" + f" {{{commas(flags)}}}" * bool(flags)
        values = self.define(
            results, f"{call} {details} : ({kinds(inputs)}) -> ({commas(results)})"
        )
        derivatives = values[len(primal) :]
        return values[: len(primal)], [each for i in range(width) for each in derivatives[i::width]]

    def add(self, x: Value, y: Value) -> Value:
        return self.op(f"arith.addf {x}, {self.cast(y, 'f64')} : f64", "f64")

    def function(self, header: str, last: str) -> str:
        return "\n".join([f"func.func {header} {{", *indented([*self.top, *self.lines, last]), "}"])


def inner_function(program: Program, style: Style, outer: Request) -> str:
    """Takes the inner shadows after `y`, and returns the sum of all that its request does."""
    assert outer.check.inner
    program, request = inner_of(program, outer.check.inner)
    caller = Caller(program, style)
    arguments = [Value(f"%{p.name}", caller.kind(p.type)) for p in program.entry.parameters]
    shadows = [Value(name, arguments[Y].kind) for name in ("%v", "%w")]
    primal, derivatives = caller.diff(request, arguments, [shadows])
    total = functools.reduce(caller.add, primal + derivatives, caller.constant(0, "f64"))
    parameters = declared([*arguments[: Y + 1], *shadows, *arguments[Y + 1 :]])
    header = f"private @{inner_name(program, outer)}({parameters}) -> f64"
    return caller.function(header, f"return {total} : f64")
