"""Compiles a group of cases, and checks their derivatives in each mode against differences."""

import argparse
import ctypes
import operator
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ..Inputs.commands import PIPELINES, lower_mlir, run_in_turn
from .case import ARRAY, Case
from .cases import GROUPS

Numbers = list[float]

STEP = 2**-12
TOLERANCES = {"bf16": 4e-2, "f16": 6e-3, "f32": 2e-5, "f64": 1e-7}

# The requests of each mode, on x, y and their shadows, which end in a digit.
BOTH = "@$NAME(%x, %x1, %y, %y1) [dup, dup] -> []"
WIDE = "@$NAME(%x, %x1, %x2, %y, %y1, %y2) [dup, dup] -> [] {width = 2 : i32}"
OUTER = "(%x, %x2, %x1, %x3, %y, %y2, %y1, %y3) [dup, dup, dup, dup] -> []"
REQUESTS = {
    "forward": f"autodiff.diff forward {BOTH} : ($4) -> ()",
    "reverse": f"autodiff.diff reverse {BOTH} : ($4) -> ()",
    "wide_forward": f"autodiff.diff forward {WIDE} : ($6) -> ()",
    "wide_reverse": f"autodiff.diff reverse {WIDE} : ($6) -> ()",
    "split": f"""%tape = autodiff.diff reverse {BOTH} {{split}} : ($4) -> !llvm.ptr
                 memref.copy %x2, %x : $1 to $1
                 autodiff.sweep %tape(%x1, %y1) : ($2) -> ()""",
    "over_reverse": f"autodiff.diff forward @$NAME_reverse{OUTER} : ($8) -> ()",
    "over_forward": f"autodiff.diff reverse @$NAME_forward{OUTER} : ($8) -> ()",
}
PLAIN_MODES = ["forward", "reverse"]
OTHER_MODES = [mode for mode in REQUESTS if mode not in PLAIN_MODES]


def parameters(mode: str) -> list[str]:
    return (
        ["x", "x1", "y", "y1"]
        if mode in PLAIN_MODES
        else [f"{side}{digit}" for side in "xy" for digit in ("", 1, 2, 3)]
    )


def request(name: str, mode: str) -> str:
    declared = ", ".join(f"%{parameter}: $1" for parameter in parameters(mode))
    text = f"func.func @$NAME_{mode}({declared}) {{\n{REQUESTS[mode]}\nreturn\n}}\n"
    return re.sub(r"\$(\d)", lambda m: ", ".join([ARRAY] * int(m[1])), text).replace("$NAME", name)


def slope(function: Callable[[Numbers], Numbers], x: Numbers, v: Numbers, h: float) -> Numbers:
    """Along `v`, by central differences of the fourth order."""
    samples = [function([a + k * h * b for a, b in zip(x, v, strict=True)]) for k in (-2, -1, 1, 2)]
    return [(a - 8 * b + 8 * c - d) / (12 * h) for a, b, c, d in zip(*samples, strict=True)]


def gradient(case: Case, x: Numbers, w: Numbers, h: float = STEP) -> Numbers:
    units = ([float(i == j) for j in range(len(x))] for i in range(len(x)))
    return [sum(map(operator.mul, w, slope(case.evaluate, x, unit, h))) for unit in units]


def is_close(actual: Sequence[float], expected: Numbers, tolerance: float) -> bool:
    scale = max(1, *map(abs, expected))
    return all(abs(a - e) <= tolerance * scale for a, e in zip(actual, expected, strict=True))


def is_on_kink(case: Case, x: Numbers, v: Numbers) -> bool:
    """Exactly on one, as at a tie, central differences of all widths agree."""
    sides = (case.evaluate([a + h * b for a, b in zip(x, v, strict=True)]) for h in (-1e-6, 1e-6))
    return not is_close([(a + b) / 2 for a, b in zip(*sides, strict=True)], case.evaluate(x), 1e-9)


@dataclass
class Point:
    """Inputs away from kinks and jumps, with two tangents and two seeds."""

    x: Numbers
    v: list[Numbers]
    w: list[Numbers]

    @staticmethod
    def of(case: Case) -> "Point":
        random = Random(case.name)

        def draw(ranges: Sequence[tuple[float, float]]) -> Numbers:
            """Numbers that even bf16 holds."""
            numbers = (ctypes.c_float(random.uniform(*bounds)) for bounds in ranges)
            bits = (ctypes.c_uint32.from_buffer(number).value & ~0xFFFF for number in numbers)
            return [ctypes.c_float.from_buffer(ctypes.c_uint32(b)).value for b in bits]

        for _ in range(1000):
            x = draw(case.input_ranges())
            v = [draw([(-1, 1)] * len(x)) for _ in range(2)]
            w = [draw([(-1, 1)] * len(case.evaluate(x))) for _ in range(2)]
            coarse, fine = (gradient(case, x, w[0], h) for h in (4 * STEP, STEP))
            if is_close(coarse, fine, 1e-9) and not is_on_kink(case, x, v[0]):
                return Point(x, v, w)
        sys.exit(f"{case.name} is smooth nowhere")

    def trial(self, case: Case, mode: str) -> tuple[dict[str, Numbers], dict[str, Numbers]]:
        """What the arrays hold before a request, if not zeros, and what some must hold after."""
        x, v, w = self.x, self.v, self.w
        if mode.startswith("over"):
            product = slope(lambda z: gradient(case, z, w[0]), x, v[0], STEP)
            if mode == "over_reverse":
                return {"x2": v[0], "y1": w[0]}, {"x3": product}
            return {"x1": v[0], "y3": w[0]}, {"x2": product, "x3": gradient(case, x, w[0])}
        directions = range(2 if mode.startswith("wide") else 1)
        if mode.endswith("forward"):
            tangents = {f"y{k + 1}": slope(case.evaluate, x, v[k], STEP) for k in directions}
            return {f"x{k + 1}": v[k] for k in directions}, tangents
        gradients = {f"x{k + 1}": gradient(case, x, w[k]) for k in directions}
        return {f"y{k + 1}": w[k] for k in directions}, gradients


def check(function: Callable[..., int], case: Case, mode: str, point: Point) -> bool:
    given, expected = point.trial(case, mode)
    given["x"], expected["y"] = point.x, case.evaluate(point.x)
    sizes = {"x": len(point.x), "y": len(expected["y"])}
    arrays = {p: (ctypes.c_double * sizes[p[0]])(*given.get(p, [])) for p in parameters(mode)}
    descriptors = [(a, a, *map(ctypes.c_int64, (0, len(a), 1))) for a in arrays.values()]
    function(*(field for descriptor in descriptors for field in descriptor))
    tolerance = max(TOLERANCES[name] for name in re.findall(r"b?f\d+", case.signature + case.body))
    if mode.startswith("over"):
        tolerance = max(4 * tolerance, 1e-5)
    wrong = [p for p in expected if not is_close(list(arrays[p]), expected[p], tolerance)]
    for p in wrong:
        print(f"{case.name} ({case.signature}), {mode}: {p} is {list(arrays[p])}")
        print(f"  expected {expected[p]}\n  at {point.x}")
    return not wrong


def run(trials: list[tuple[Case, list[str]]], options: list[str], stem: Path) -> bool:
    """Links no library but libc and libm."""
    source, ir, library = (stem.with_suffix(suffix) for suffix in (".mlir", ".ll", ".so"))
    names = [
        f"case{k}_{re.sub(r'[^a-z0-9]', '_', case.name)}" for k, (case, _) in enumerate(trials)
    ]
    texts = (
        case.mlir(name) + "".join(request(name, mode) for mode in modes)
        for name, (case, modes) in zip(names, trials, strict=True)
    )
    source.write_text("".join(texts))
    link = ["clang", "-w", "-shared", "-fPIC", "-fuse-ld=lld", "-Wl,-z,defs", "-lm"]
    if not run_in_turn(*lower_mlir(source, options, ir), [*link, ir, "-o", library]):
        return False
    functions, results = ctypes.CDLL(str(library)), []
    for name, (case, modes) in zip(names, trials, strict=True):
        point = Point.of(case)
        results += [check(functions[f"{name}_{mode}"], case, mode, point) for mode in modes]
    print(f"{library.name}: {sum(results)} of {len(results)} derivatives are right")
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--all", action="store_true", help="run each case in every way")
    parser.add_argument("--plain", action="store_true", help="only forward and reverse mode")
    parser.add_argument("--on-memrefs", action="store_true", help="bufferize the cases first")
    parser.add_argument("group", choices=GROUPS)
    args = parser.parse_args()

    args.output.mkdir(parents=True, exist_ok=True)
    cases = [case for case in GROUPS[args.group] if re.search(args.only, case.name)]
    passed = bool(cases)

    def modes_of(k: int) -> list[str]:
        others = OTHER_MODES if args.all else [OTHER_MODES[k % len(OTHER_MODES)]]
        return PLAIN_MODES + ([] if args.plain else others)

    # To save time, the cases take turns with the pipelines and with the rarer modes.
    for turn, (name, pipeline) in enumerate(PIPELINES.items()):
        trials = [
            (case, modes_of(k))
            for k, case in enumerate(cases)
            if args.all or k % len(PIPELINES) == turn
        ]
        options = ["--autodiff-bufferize"] * args.on_memrefs + [pipeline]
        passed &= run(trials, options, args.output.resolve() / name)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
