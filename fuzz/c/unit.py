"""Prints programs as one C file, whose `main` runs one check of one of them."""

from collections.abc import Sequence

from .. import tree as t
from ..datatypes import VOID
from ..requests import Subject
from .calls import Call, array, show
from .split import Split
from .syntax import allocations, braced, expression, global_variable, prototype, records, statement

PREAMBLE = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int enzyme_const, enzyme_out, enzyme_dupnoneed, enzyme_primal_return;
extern int enzyme_width, enzyme_dupv, enzyme_dupnoneedv, enzyme_nofree;
void __enzyme_checkpoint(size_t), __enzyme_checkpoint_bytes(size_t);
typedef double (*Callback)(int, double *, double);

__attribute__((noinline)) static void *allocate(size_t size) { return malloc(size); }
__attribute__((noinline)) static void move(void *to, const void *from, size_t size) {
  memmove(to, from, size);
}

__attribute__((noinline)) static void show(const char *name, const double *values, int count) {
  printf("%s", name);
  for (int i = 0; i < count; ++i)
    printf(" %.17g", values[i]);
  printf("\\n");
}
"""


def driver(program: t.Program, calls: Sequence[Call]) -> str:
    point = program.point
    plain = f"{program.entry.name}(depth, x, x + {point.y_offset}, c, a, b, n)"
    runs = {"plain": [f"{plain};" if program.entry.result == VOID else show("result", plain)]}
    runs |= {each.request.check.name: each.statements() for each in calls}
    lines = [array("x", point.memory), array("c", point.constants)]
    lines += ["volatile double a = {};\nvolatile float b = {};".format(*point.scalars)]
    lines += [f"volatile int depth = {point.depth}, n = {point.n};", *allocations(program)]
    lines += [f'if (!strcmp(check, "{name}")) {braced(run)}' for name, run in runs.items()]
    lines += [f'show("memory", x, {point.defined});']
    lines += [f'show("constants", c, {len(point.constants)});']
    if places := t.observed(program):
        lines += [array("globals", map(expression, places))]
        lines += [f'show("globals", globals, {len(places)});']
    return f"static void run_{program.seed}(const char *check) {braced(lines)}"


def definitions(subject: Subject) -> list[str]:
    program = subject.program
    calls = [(Split if r.check.group == "split" else Call)(program, r) for r in subject.requests]
    return [
        *records(program),
        *(f"{prototype(function)};" for function in program.functions[:-1]),
        *map(global_variable, program.globals),
        *(f"\n{prototype(each)} {statement(each.body)}" for each in program.functions),
        "",
        *(line for each in calls for line in each.declarations()),
        f"{driver(program, calls)}\n",
    ]


def source(subjects: Sequence[Subject]) -> str:
    """The executable takes a seed, and "plain" or the name of a check."""
    pieces = [PREAMBLE, *(piece for each in subjects for piece in definitions(each))]
    seeds = [each.program.seed for each in subjects]
    calls = [f'if (!strcmp(argv[1], "{seed}")) run_{seed}(argv[2]);' for seed in seeds]
    return "\n".join([*pieces, f"int main(int argc, char **argv) {braced(calls)}\n"])
