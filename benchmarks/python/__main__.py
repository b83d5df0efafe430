"""Prints the output of `./dev bench python`."""

import argparse
import functools
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

import enzyme_mlir

from .. import cases, suite
from ..inputs import InputError
from ..program import SOURCES, TOLERANCE
from .models import model_of
from .ways import Call, all_ways

INPUTS = ("lstm_l2_c1024", "lstm_l4_c4096", "gmm_d2_K5", "gmm_d10_K25", "gmm_d32_K25")
SMALL = {"lstm": (2, 6, 3), "gmm": (3, 2, 5)}
ARRAY_COUNTS = (1, 4, 8)


def shortest_times(
    calls: Mapping[str, Callable[[], object]], plan: suite.Plan, batch: int = 1
) -> dict[str, float]:
    """The calls take turns, so that a slow spell of the machine hits them alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(plan.rounds):
        for name, call in calls.items():
            end, spent = time.perf_counter() + plan.turn_seconds, times[name]
            while True:
                start = time.perf_counter()
                for _ in range(batch):
                    call()
                spent.append((time.perf_counter() - start) / batch)
                if time.perf_counter() >= end:
                    break
    return {name: min(spent) for name, spent in times.items()}


def trivial_calls(count: int) -> dict[str, Callable[[], object]]:
    """Of a function with `count` arrays and so little work that its time is all overhead."""
    names = [f"x{index}" for index in range(count)]
    parameters = "".join(f"const double *{name}, " for name in names)
    product = "".join(f" * {name}[0]" for name in names)
    code = f"double f({parameters}double k, int m, int n) {{ return k * m{product}; }}"
    inputs = "".join(f"in {name}[n], " for name in names)
    f = enzyme_mlir.load(enzyme_mlir.Code(code), f"f({inputs}const k, const m, size n)")
    arguments = [*(np.ones(1) for _ in names), 2.0, 3]
    return {
        "value": functools.partial(f, *arguments),
        "grad": functools.partial(f.grad, *arguments),
        "value_and_grad": functools.partial(f.value_and_grad, *arguments),
        "vjp": functools.partial(f.vjp, *arguments, seeds=1.0),
    }


def bench_overhead(plan: suite.Plan, counts: Sequence[int]) -> None:
    print("\nA whole NumPy call with a real, an integer and this many arrays")
    for count in counts:
        calls = trivial_calls(count)
        for call in calls.values():
            call()
        times = shortest_times(calls, plan, batch=1000)
        print(count, *(f"{name} {1e6 * time:.1f} us" for name, time in times.items()), sep="    ")


def check(name: str, call: Call, case: cases.Case) -> None:
    value, *gradients = (np.asarray(array).ravel() for array in call())
    found, expected = np.concatenate(gradients), np.array(case.expected[1:])
    errors = abs(value[0] / case.expected[0] - 1), abs(found - expected).max() / abs(expected).max()
    if not all(error <= TOLERANCE for error in errors):
        sys.exit(f"{case.name}: {name} differs from {case.expected_from} by {max(errors):.1e}")


def bench_model(label: str, case: cases.Case, plan: suite.Plan) -> None:
    model, source = model_of(case), SOURCES / f"{case.program}.c"
    calls = all_ways(enzyme_mlir.load(source, model.declaration, flags="-DNO_REQUEST"), model)
    for name, call in calls.items():
        check(name, call, case)
    times = shortest_times(calls, plan)
    for name, seconds in times.items():
        ratio = seconds / next(iter(times.values()))
        print(f"{label:<16}{name:<18}{1000 * seconds:10.3f} ms{ratio:12.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of ADBench inputs")
    parser.add_argument("--quick", action="store_true", help="one short round on small inputs")
    args = parser.parse_args()
    plan = suite.QUICK if args.quick else suite.FULL
    bench_overhead(plan, ARRAY_COUNTS[:1] if args.quick else ARRAY_COUNTS)
    print(f"\nValue and gradient in float64; shortest times; all checked to {TOLERANCE:.0e}")
    print(f"{'':<34}{'time':>13}{'over NumPy':>12}")
    for name in SMALL if args.quick else INPUTS:
        case = cases.generated(name, SMALL[name]) if args.quick else cases.adbench(name, args.data)
        bench_model(name, case, plan)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
