"""Generates programs of a given length, in the shapes that large code takes.

Each defines `gradient`, for an objective of 64 inputs between 0 and 1. With NO_REQUEST it
yields the objective's value instead. Statements mix values in that range into another, so
that a finite difference stays accurate at any length.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

INPUTS = 64
Lines = Iterator[str]

C_HEADER = """\
#include <math.h>
#include <stdlib.h>

#ifdef NO_REQUEST
#define DIFFERENTIATE(f, x, dx) (*dx += f(x))
#else
void __enzyme_autodiff(void *, ...);
#define DIFFERENTIATE(f, x, dx) __enzyme_autodiff(f, x, dx)
#endif

struct Body {
  int id;
  double mass, position[3];
};
"""
C_REQUEST = "void gradient(double *x, double *dx) { DIFFERENTIATE(objective, x, dx); }"


def weight(rng: Random) -> str:
    return f"{rng.uniform(0.1, 0.5):.4f}"


def element(rng: Random) -> str:
    return f"x[{rng.randrange(INPUTS)}]"


def mix(rng: Random, a: str, b: str) -> str:
    p, q, c = weight(rng), weight(rng), element(rng)
    return rng.choice(
        [
            f"{p} * {a} + {q} * {b} * {c}",
            f"{p} * {a} * {b} + {q} * {c}",
            f"({p} * {a} + {q} * {b}) / (1 + {c})",
            f"{p} * sin({a}) + {q} * {b}",
        ]
    )


def kernel(rng: Random) -> Lines:
    """Ten lines that update `sum`, with a loop, a branch, an array and a struct."""
    length = rng.randrange(3, 9)
    members = f"{length}, {element(rng)}, {{t, {element(rng)}, {weight(rng)}}}"
    yield f"  struct Body body = {{{members}}};"
    yield f"  double work[{length}], sum = 0;"
    yield f"  for (int i = 0; i < {length}; ++i)"
    yield f"    work[i] = {mix(rng, f'x[i + {rng.randrange(50)}]', 'body.position[i % 3]')};"
    yield "  for (int i = 1; i < body.id; ++i) {"
    yield f"    if (work[i] > {weight(rng)})"
    yield f"      sum += {weight(rng)} * work[i] * work[i - 1] / body.id;"
    yield "    else"
    yield f"      sum += {weight(rng)} * body.mass * exp(-work[i]) / body.id;"
    yield "  }"


def tree(rng: Random, lines: int) -> Lines:
    count = lines // 14
    for index in reversed(range(count)):
        yield f"static double node{index}(const double *x, double t) {{"
        yield from kernel(rng)
        children = range(3 * index + 1, min(3 * index + 4, count))
        calls = "".join(f" + node{child}(x, {mix(rng, 't', 'sum')})" for child in children)
        yield f"  return sum{calls};"
        yield "}\n"
    yield "static double objective(double *x) { return node0(x, x[0]); }"


def chain(rng: Random, lines: int) -> Lines:
    count = lines // 5
    yield f"double link{count}(const double *x, double t) {{ return t * x[0]; }}"
    for index in reversed(range(count)):
        yield f"double link{index}(const double *x, double t) {{"
        yield f"  double u = {mix(rng, 't', element(rng))};"
        yield f"  return u * t + link{index + 1}(x, u);"
        yield "}\n"
    yield "static double objective(double *x) { return link0(x, x[0]); }"


def requests(rng: Random, lines: int) -> Lines:
    count = lines // 20
    for index in range(count):
        yield f"static double term{index}(double *x) {{"
        yield f"  double t = {element(rng)};"
        yield from kernel(rng)
        yield "  return sum;"
        yield "}\n"
        yield f"void addGradient{index}(double *x, double *dx) {{"
        yield f"  DIFFERENTIATE(term{index}, x, dx);"
        yield "}\n"
    yield "void gradient(double *x, double *dx) {"
    yield from (f"  addGradient{index}(x, dx);" for index in range(count))
    yield "}"


def arithmetic(rng: Random, lines: int) -> Lines:
    yield "static double objective(double *x) {\n  double sum = 0, t0 = x[0];"
    for i in range(1, lines * 7 // 8):
        yield f"  double t{i} = {mix(rng, f't{i - 1}', f't{rng.randrange(max(0, i - 20), i)}')};"
        if i % 7 == 0:
            yield f"  sum += t{i};"
    yield "  return sum;\n}"


def arrays(rng: Random, lines: int) -> Lines:
    yield f"static double objective(double *x) {{\n  double sum = 0, *y = x + {INPUTS // 2};"
    yield f"  int k = x[0] * {INPUTS // 4};"
    for i in range(lines):
        a, b, c = (rng.randrange(INPUTS // 4) for _ in range(3))
        if i % 8 == 0:
            yield f"  sum += y[k + {a}] * x[{b}];"
        else:
            p, q = weight(rng), weight(rng)
            yield f"  y[k + {a}] = {p} * y[{b}] + {q} * y[k + {c}] + x[{a}] / 9;"
    yield "  return sum;\n}"


def loops(rng: Random, lines: int) -> Lines:
    yield f"static double objective(double *x) {{\n  double sum = 0, a[{INPUTS}], b[{INPUTS}];"
    yield f"  int n = {INPUTS // 2} + x[0] * {INPUTS // 4};"
    yield f"  for (int i = 0; i < {INPUTS}; ++i)\n    a[i] = b[i] = x[i];"
    for _ in range(lines // 4):
        to, source = rng.sample("ab", 2)
        yield "  for (int i = 1; i < n; ++i) {"
        yield f"    {to}[i] = {mix(rng, f'{source}[i - 1]', 'x[i]')};"
        yield f"    sum += {to}[i] * {source}[i];"
        yield "  }"
    yield "  return sum;\n}"


def branches(rng: Random, lines: int) -> Lines:
    yield "static double objective(double *x) {\n  double sum = 0, t = x[0];"
    for _ in range(lines // 40):
        for _ in range(6):
            yield f"  if ({element(rng)} > {weight(rng)} + t) {{"
            yield f"    t = {mix(rng, 't', element(rng))};"
            yield "  } else {"
            yield f"    t = {mix(rng, element(rng), 't')};"
            yield "    sum += t * t;"
            yield "  }"
        yield f"  if (t > 1 + {element(rng)}) {{"
        yield f"    sum *= {element(rng)};"
        yield "    return sum;"
        yield "  }"
    yield "  return sum;\n}"


def switch(rng: Random, lines: int) -> Lines:
    count = lines // 4
    yield "static double objective(double *x) {\n  double sum = 0, t = x[0];"
    yield f"  for (int step = 0; step < {count}; ++step) {{"
    yield f"    switch (step * 7919 % {count}) {{"
    for case in range(count):
        yield f"    case {case}:"
        yield f"      t = {mix(rng, 't', element(rng))};"
        yield f"      sum += t * {element(rng)};"
        yield "      break;"
    yield "    }\n  }\n  return sum;\n}"


def mallocs(rng: Random, lines: int) -> Lines:
    count = lines // 6
    yield "static double objective(double *x) {\n  double sum = 0;\n  int n = 8 + x[0] * 8;"
    yield "  double *p0 = calloc(n, sizeof(double));"
    for i in range(1, count):
        yield f"  double *p{i} = malloc(n * sizeof(double));"
        yield "  for (int i = 0; i < n; ++i)"
        yield f"    p{i}[i] = {mix(rng, f'p{i - 1}[i]', 'x[i]')};"
        yield f"  sum += p{i}[0] * p{i}[n - 1];"
        yield f"  free(p{i - 1});\n"
    yield f"  free(p{count - 1});\n  return sum;\n}}"


def mlir_tree(rng: Random, lines: int) -> Lines:
    count = lines // 25
    array = f"memref<{INPUTS}xf64>"
    for index in range(count):
        name = f"private @node{index}" if index else "@objective"
        yield f"func.func {name}(%x: {array}) -> f64 {{"
        yield f"  %first = arith.constant {rng.randrange(30)} : index"
        yield f"  %last = arith.constant {rng.randrange(32, INPUTS)} : index"
        yield "  %step = arith.constant 1 : index"
        yield f"  %weight = arith.constant {weight(rng)} : f64"
        yield f"  %work = memref.alloca() : {array}"
        yield "  %sum0 = scf.for %i = %first to %last step %step iter_args(%s = %weight) -> f64 {"
        yield f"    %v = memref.load %x[%i] : {array}"
        yield "    %isLarge = arith.cmpf ogt, %v, %weight : f64"
        yield "    %t = scf.if %isLarge -> f64 {"
        yield "      %product = arith.mulf %v, %s : f64"
        yield "      scf.yield %product : f64"
        yield "    } else {"
        yield f"      %wave = math.{rng.choice(['sin', 'cos', 'tanh'])} %v : f64"
        yield "      scf.yield %wave : f64"
        yield "    }"
        yield f"    memref.store %t, %work[%i] : {array}"
        yield "    %next = arith.addf %t, %weight : f64"
        yield "    scf.yield %next : f64"
        yield "  }"
        yield f"  %kept = memref.load %work[%first] : {array}"
        yield "  %sum1 = arith.mulf %sum0, %kept : f64"
        children = range(3 * index + 1, min(3 * index + 4, count))
        for i, child in enumerate(children, start=1):
            yield f"  %child{i} = func.call @node{child}(%x) : ({array}) -> f64"
            yield f"  %sum{i + 1} = arith.addf %sum{i}, %child{i} : f64"
        yield f"  return %sum{len(children) + 1} : f64"
        yield "}"


@dataclass(frozen=True)
class Shape:
    generate: Callable[[Random, int], Lines]
    # The shorter of the two lengths that are measured.
    lines: int = 500
    is_mlir: bool = False
    has_own_requests: bool = False

    def source(self, lines: int) -> str:
        parts = list(self.generate(Random(lines), lines))
        if not self.is_mlir:
            parts = [C_HEADER, *parts, "" if self.has_own_requests else C_REQUEST]
        return "\n".join(parts) + "\n"


SHAPES = {
    "tree": Shape(tree, lines=2000),
    "chain": Shape(chain),
    "requests": Shape(requests, has_own_requests=True),
    "arithmetic": Shape(arithmetic),
    "arrays": Shape(arrays),
    "loops": Shape(loops),
    "branches": Shape(branches),
    "switch": Shape(switch),
    "mallocs": Shape(mallocs),
    "mlir": Shape(mlir_tree, lines=2000, is_mlir=True),
}
