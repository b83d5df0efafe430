"""Measures vector mode and Hessian-vector products against scalar first derivatives."""

import argparse
import math
from dataclasses import replace

from . import suite, tools
from .program import FLAGS, SOURCES, TIMEOUT, WrongResultError, execute
from .tools import Builder, Tool

NAMES = ["modes_jacobian", "modes_width", "modes_hessian"]
HESSIAN_INPUTS = ["gmm_d10_K25", "lstm_l2_c1024", "bruss", "stencil", "cholesky", "mlp", "nbody"]
OSCILLATOR_STEPS = 1_000_000
DIFFERENCE_TOLERANCE = 1e-5


def ways_to_jacobian(tool: Tool) -> list[Tool]:
    vector = replace(tool, baseline="vector")
    return [
        replace(tool, name=f"{tool.name}, reverse twice"),
        replace(vector, name=f"{tool.name}, reverse at width 2"),
        replace(vector, name=f"{tool.name}, forward at width 15", flags=(*tool.flags, "-DFORWARD")),
    ]


def run(
    builder: Builder, ways: list[Tool], names: list[str], args: argparse.Namespace
) -> list[suite.Result]:
    plan = suite.QUICK if args.quick else suite.FULL
    return suite.Runner(builder, ways, plan).run(names, args.data, ())


def bench_jacobian(builder: Builder, args: argparse.Namespace) -> None:
    ways = ways_to_jacobian(tools.ours(builder.compiler))
    if args.enzyme:
        ways += ways_to_jacobian(tools.enzyme(args.enzyme, args.enzyme_clang))
    [result] = run(builder, ways, ["ba1_n49_m7776_p31843"], args)
    print(f"\nThe Jacobian of {result.name}")
    for way, cost in result.costs.items():
        ratio = cost.seconds / result.objective_seconds
        print(f"{way:<34}{1000 * cost.seconds:8.3f} ms ({ratio:.1f} objectives)")
    for way, failure in result.failures.items():
        print(f"{way:<34}{failure.kind}")


def bench_width(builder: Builder, args: argparse.Namespace) -> None:
    compiler, program = builder.compiler, builder.folder / "oscillators"
    flags = [*FLAGS, *tools.ours(compiler).flags]
    execute([compiler.clang, *flags, SOURCES / "oscillators.c", "-o", program])
    steps = OSCILLATOR_STEPS // 100 if args.quick else OSCILLATOR_STEPS
    times, *rows = execute([program, str(steps)], timeout=TIMEOUT).splitlines()
    for row in rows:
        *derivatives, difference = map(float, row.split())
        if not all(math.isclose(d, difference, rel_tol=DIFFERENCE_TOLERANCE) for d in derivatives):
            raise WrongResultError(f"oscillators: got {derivatives}, but expected {difference}")
    one, eight = map(float, times.split())
    print(f"\nForward mode on {steps} steps of two oscillators")
    print(f"width 1 {1000 * one:8.3f} ms")
    print(f"width 8 {1000 * eight:8.3f} ms ({eight / one:.2f} times width 1)")


def bench_hessian(builder: Builder, args: argparse.Namespace) -> None:
    gradient = tools.ours(builder.compiler)
    product = replace(gradient, baseline="hessian")
    orders = [
        replace(product, name="forward over reverse"),
        replace(product, name="reverse over forward", flags=(*product.flags, "-DOVER_FORWARD")),
    ]
    results = run(builder, [gradient, *orders], HESSIAN_INPUTS, args)
    print("\nA Hessian-vector product with its gradient, in gradients")
    print(f"{'':<16}{'gradient':>12}" + "".join(f"{order.name:>22}" for order in orders))
    for result in results:
        unit = result.costs[gradient.name].seconds
        cells = "".join(f"{result.costs[order.name].seconds / unit:22.2f}" for order in orders)
        print(f"{result.name:<16}{1000 * unit:9.3f} ms{cells}")


def bench(builder: Builder, names: list[str], args: argparse.Namespace) -> None:
    for name, measure in zip(NAMES, (bench_jacobian, bench_width, bench_hessian), strict=True):
        if name in names:
            measure(builder, args)
