"""Lowers and runs an MLIR program with each pipeline setting.

The program has a `@main` that calls `@expect`, or has comments from which one is made:

    // EXPECT: @power(2, 5) is 32 with slope 80

This checks `@power(f64, index) -> f64` and its derivative in both modes.
"""

import argparse
import re
import sys
from pathlib import Path

from .commands import PIPELINES, compile_checks, lower_mlir, run_in_turn

EXPECTATION = re.compile(r"@(\w+)\((\S+), (\d+)\) is (\S+) with slope (\S+)")

MAIN = """
func.func private @expect(f64, f64)
func.func private @opaque(f64) -> f64
func.func private @opaqueInt(i32) -> i32
func.func @main() -> i32 {{
  %seed = arith.constant -1.5 : f64
{checks}
  %status = arith.constant 0 : i32
  return %status : i32
}}
"""

# The arguments come from calls, so that no loop or branch folds away.
CHECK = """
  scf.execute_region {{
    %known_x = arith.constant {x:.17e} : f64
    %known_n = arith.constant {n} : i32
    %x = func.call @opaque(%known_x) : (f64) -> f64
    %opaque_n = func.call @opaqueInt(%known_n) : (i32) -> i32
    %n = arith.index_cast %opaque_n : i32 to index
    %value = arith.constant {value:.17e} : f64
    %slope = arith.constant {slope:.17e} : f64
    %derivative = arith.mulf %slope, %seed : f64
    %reverse:2 = autodiff.diff reverse @{name}(%x, %n, %seed) [active, const] -> [active]
        {{with_primal}} : (f64, index, f64) -> (f64, f64)
    func.call @expect(%reverse#0, %value) : (f64, f64) -> ()
    func.call @expect(%reverse#1, %derivative) : (f64, f64) -> ()
    %forward:2 = autodiff.diff forward @{name}(%x, %seed, %n) [dup, const] -> [dup]
        {{with_primal}} : (f64, f64, index) -> (f64, f64)
    func.call @expect(%forward#0, %value) : (f64, f64) -> ()
    func.call @expect(%forward#1, %derivative) : (f64, f64) -> ()
    scf.yield
  }}"""


def with_main(source: Path, folder: Path) -> Path:
    text, checks = source.read_text(), ""
    for line in re.findall(r"^// EXPECT: (.*)", text, re.MULTILINE):
        if not (match := EXPECTATION.fullmatch(line)):
            sys.exit(f"{source}: malformed expectation: {line}")
        name, x, n, value, slope = match.groups()
        checks += CHECK.format(name=name, x=float(x), n=n, value=float(value), slope=float(slope))
    if not checks:
        return source
    program = folder / source.name
    program.write_text(text + MAIN.format(checks=checks))
    return program


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("source", type=Path)
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()

    checks = compile_checks(args.output)
    source = with_main(args.source, args.output)
    passed = True
    for name, pipeline in PIPELINES.items():
        program, ir = args.output / name, args.output / f"{name}.ll"
        passed &= run_in_turn(
            *lower_mlir(source, [*args.options, pipeline], ir),
            ["clang", "-O2", "-w", "-fuse-ld=lld", ir, checks, "-lm", "-o", program],
            [program],
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
