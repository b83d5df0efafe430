"""Prints the requests that take one call, and the function that holds an inner request."""

from collections.abc import Iterable, Sequence
from itertools import compress

from ..datatypes import DOUBLE, FLOAT, VOID, Type
from ..generate import INPUTS
from ..requests import Request, inner_of
from ..tree import Program
from .syntax import braced, spell

# The arguments' memory, and the shadow of an inner request.
MEMORIES = ("x", "v")


def numbers(values: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, values))}}}"


def array(name: str, values: Iterable[object]) -> str:
    return f"double {name}[] = {numbers(values)};"


def show(name: str, value: str) -> str:
    return f'show("{name}", &(double){{{value}}}, 1);'


class Call:
    def __init__(self, program: Program, request: Request, prefix: str = "") -> None:
        self.program, self.point, self.request = program, program.point, request
        self.name = f"{prefix}{request.check.name.replace('-', '_')}_{program.seed}"
        self.inner = request.check.inner
        self.function = f"inner_{self.name}" if self.inner else program.entry.name
        self.memories = MEMORIES if self.inner else MEMORIES[:1]
        self.has_result = bool(self.inner) or program.entry.result != VOID
        self.with_primal = self.has_result and self.point.with_primal
        self.entry_point = f"__enzyme_{'fwddiff' if request.is_forward else 'autodiff'}_{self.name}"

    def derivatives(self) -> list[Type]:
        if self.request.is_forward:
            return [DOUBLE] * self.has_result
        return list(compress((DOUBLE, FLOAT), self.point.active))

    def members(self) -> list[str]:
        """Of the record."""
        extent = f"[{self.request.width}]" * (self.request.width > 1)
        rest = [f"{spell(type)} m{i}{extent};" for i, type in enumerate(self.derivatives())]
        return ["double primal;"] * self.with_primal + rest

    def returned(self, record: str, direction: int) -> list[str]:
        index = f"[{direction}]" * (self.request.width > 1)
        return [f"{record}.m{i}{index}" for i in range(len(self.derivatives()))]

    def declarations(self) -> list[str]:
        members = " ".join(self.members())
        result = f"struct {self.name} {{ {members} }}" if members else "void"
        inner = self.inner_function(self.inner) if self.inner else []
        return [*inner, f"{result} {self.entry_point}(void *, ...);"]

    def inner_function(self, mode: str) -> list[str]:
        inner = Call(*inner_of(self.program, mode), prefix=f"{self.request.check.mode}_of_")
        terms = ["r.primal"] * inner.with_primal + inner.returned("r", 0)
        call = inner.call("r", inner.arguments(["x, v", "y, w"]))
        parameters = "int depth, double *x, double *y, double *v, double *w, const double *c"
        header = f"static double {self.function}({parameters}, double a, float b, int n)"
        body = braced([call, f"return {' + '.join(terms) or 0};"])
        return [*inner.declarations(), f"{header} {body}"]

    def shadow(self, memory: str, direction: int) -> str:
        return f"d{memory}[{direction}]" if self.request.strided else f"d{memory}{direction}"

    def pointers(self, directions: Sequence[int]) -> list[str]:
        """Each pointer argument with its marker and its shadows."""
        arguments = []
        for memory in self.memories:
            for offset in ("", f" + {self.point.y_offset}"):
                is_unneeded = memory == "x" and bool(offset) and not self.point.needs_y
                marker = "enzyme_dupnoneed" if is_unneeded else "enzyme_dup"
                words = [memory + offset, *(self.shadow(memory, i) + offset for i in directions)]
                if self.request.strided:
                    words = [f"{marker}v", f"sizeof d{memory}[0]", *words[:2]]
                elif is_unneeded:
                    words = [marker, *words]
                arguments.append(", ".join(words))
        return arguments

    def scalars(self) -> list[str]:
        arguments = []
        for position, name in enumerate("ab"):
            if not self.point.active[position]:
                arguments += ["enzyme_const", name]
            elif self.request.is_forward:
                arguments += [name, *(str(d.tangents[position]) for d in self.request.directions)]
            else:
                arguments += ["enzyme_out"] * (name == "b") + [name]
        return arguments

    def arguments(self, pointers: Sequence[str], n: str = "n") -> list[str]:
        return ["depth", *pointers, "enzyme_const, c", *self.scalars(), n]

    def flags(self) -> list[str]:
        width = [f"enzyme_width, {self.request.width}"] * (self.request.width > 1)
        return width + ["enzyme_primal_return"] * self.with_primal

    def call(self, record: str, arguments: Sequence[str]) -> str:
        call = f"{self.entry_point}({', '.join([self.function, *self.flags(), *arguments])});"
        return f"struct {self.name} {record} = {call}" if self.members() else call

    def shadows(self) -> list[str]:
        lines = []
        for position, memory in enumerate(self.memories):
            rows = [each.rows[position] for each in self.request.directions]
            if self.request.strided:
                # The padding tells a stride from the size of a row.
                lines.append(f"double d{memory}[][{INPUTS + 1}] = {numbers(map(numbers, rows))};")
            else:
                lines += [array(self.shadow(memory, i), row) for i, row in enumerate(rows)]
        return lines

    def show_derivatives(self, record: str, direction: int) -> list[str]:
        shadows = [self.shadow(memory, direction) for memory in self.memories]
        return [
            *(show("derivative", each) for each in self.returned(record, direction)),
            *(f'show("shadow", {each}, {INPUTS});' for each in shadows),
        ]

    def statements(self) -> list[str]:
        directions, lines = range(self.request.width), self.shadows()
        if self.inner:
            lines.append(array("v", inner_of(self.program, self.inner)[1].directions[0].shadow))
        lines.append(self.call("r", self.arguments(self.pointers(directions))))
        lines += [show("result", "r.primal")] * self.with_primal
        lines += [f'show("inner", v, {INPUTS});'] * bool(self.inner)
        return lines + [line for i in directions for line in self.show_derivatives("r", i)]
