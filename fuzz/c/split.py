"""Prints a request in split mode, whose arguments' memory is overwritten between the halves."""

from ..generate import INPUTS
from ..requests import SCRIBBLE, Request
from ..tree import Program
from .calls import Call, array, show
from .syntax import allocations, startup


class Split(Call):
    def __init__(self, program: Program, request: Request) -> None:
        super().__init__(program, request)
        # Here the first half returns the result, and the record holds only gradients.
        self.shows_result, self.with_primal = self.with_primal, False
        self.entry_point = f"__enzyme_reverse_{self.name}"
        self.first_half = f"__enzyme_augmentfwd_{self.name}"

    def declarations(self) -> list[str]:
        pair = f"struct first_{self.name} {{ void *tape; double result; }} "
        result = pair if self.shows_result else "void *"
        return [*super().declarations(), f"{result}{self.first_half}(void *, ...);"]

    def tape_arguments(self, tape: int) -> list[str]:
        return self.arguments(self.pointers([tape]), "other_n" if tape else "n")

    def record(self, tape: int) -> list[str]:
        call = f"{self.first_half}({', '.join([self.function, *self.tape_arguments(tape)])})"
        memory = f'show("memory", x, {self.point.defined});'
        if not self.shows_result:
            return [f"void *tape{tape} = {call};", memory]
        return [
            f"struct first_{self.name} first{tape} = {call};",
            f"void *tape{tape} = first{tape}.tape;",
            show("result", f"first{tape}.result"),
            memory,
        ]

    def record_two(self, other: Program) -> list[str]:
        """The second run starts from the same globals as the first, as it does in the oracle."""
        late = [each for each, _ in startup(self.program)]
        names = [g.variable.name for g in self.program.globals if not g.const and g not in late]
        return [
            *(f"char old_{g}[sizeof {g}];\nmemcpy(old_{g}, &{g}, sizeof {g});" for g in names),
            *self.record(0),
            *(f"memcpy(&{g}, old_{g}, sizeof {g});" for g in names),
            *allocations(self.program),
            array("other_x", other.point.memory),
            "memcpy(x, other_x, sizeof x);",
            f"volatile int other_n = {other.point.n};",
            *self.record(1),
        ]

    def scribble(self) -> list[str]:
        size = len(self.point.constants)
        return [
            f'show("constants", c, {size});',
            f"for (int i = 0; i < {INPUTS}; ++i) x[i] = c[i % {size}] = {SCRIBBLE};",
        ]

    def sweep(self, direction: int, tape: int, keeps_tape: bool = False) -> str:
        seed = [str(self.request.directions[direction].seed)] * self.has_result
        arguments = [*self.tape_arguments(tape), *seed, f"tape{tape}"]
        return self.call(f"r{direction}", ["enzyme_nofree"] * keeps_tape + arguments)

    def two_tapes(self, other: Program) -> list[str]:
        order = (0, 1) if self.program.seed % 2 else (1, 0)
        lines = [*self.record_two(other), *self.scribble(), *(self.sweep(i, i) for i in order)]
        return lines + self.show_derivatives("r0", 0) + self.show_derivatives("r1", 1)

    def one_tape(self) -> list[str]:
        """A second sweep has the same shadow as the first, with other seeds in it."""
        lines, is_reused = [*self.record(0), *self.scribble()], len(self.request.directions) > 1
        lines += [self.sweep(0, 0, keeps_tape=is_reused), *self.show_derivatives("r0", 0)]
        if is_reused:
            lines += ["memcpy(dx0, dx1, sizeof dx0);", self.sweep(1, 0)]
            lines += self.show_derivatives("r1", 0)
        return lines

    def statements(self) -> list[str]:
        other = self.request.other
        return self.shadows() + (self.two_tapes(other.program) if other else self.one_tape())
