"""Replaces the complex ops whose lowering has no right derivative by functions of C's library.

MLIR lowers `complex.exp` with a test for a real operand, where it yields a constant as the
imaginary part. The value is right there, and the derivative is not.
"""

import re
from collections.abc import Iterator

NAMES = "exp|expm1|sqrt|tan|tanh|pow|atan2"
GENERIC_OP = rf'"complex\.({NAMES})"(\(.*?\)) .*?: (\(.*?\) -> complex<(\w+)>)'


def is_needed(text: str) -> bool:
    return bool(re.search(rf"\bcomplex\.({NAMES})\b", text))


def replace(generic: str) -> tuple[str, str]:
    """A module in the generic form with calls for those ops, and the functions that it lacks."""
    used: set[tuple[str, str]] = set()

    def call(op: re.Match[str]) -> str:
        used.add((op[1], op[4]))
        return f'"func.call"{op[2]} <{{callee = @enzyme_mlir_{op[1]}_{op[4]}}}> : {op[3]}'

    text = re.sub(GENERIC_OP, call, generic)
    lines = [line for pair in sorted(used) for line in function_lines(*pair)]
    for name in sorted({name for name, _ in used}):
        lines.append(
            f"func.func private @enzyme_mlir_complex_{name}(f64, f64, f64, f64, i32) -> f64"
        )
    return text, "".join(f"{line}\n" for line in lines)


def function_lines(name: str, part: str) -> Iterator[str]:
    type_, is_binary = f"complex<{part}>", name in ("pow", "atan2")
    widen, narrow = ("bitcast",) * 2 if part == "f64" else ("extf", "truncf")
    parameters = f"%z: {type_}" + f", %w: {type_}" * is_binary
    yield f"func.func private @enzyme_mlir_{name}_{part}({parameters}) -> {type_} {{"
    for index, (operand, kind) in enumerate((o, k) for o in "zw" for k in ("re", "im")):
        yield f"%part{index} = complex.{kind} %{operand if is_binary else 'z'} : {type_}"
        yield f"%wide{index} = arith.{widen} %part{index} : {part} to f64"
    for index in range(2):
        operands = f"%wide0, %wide1, %wide2, %wide3, %which{index}"
        yield f"%which{index} = arith.constant {index} : i32"
        yield f"%found{index} = call @enzyme_mlir_complex_{name}({operands})"
        yield "    : (f64, f64, f64, f64, i32) -> f64"
        yield f"%result{index} = arith.{narrow} %found{index} : f64 to {part}"
    yield f"%result = complex.create %result0, %result1 : {type_}"
    yield f"return %result : {type_}\n}}"
