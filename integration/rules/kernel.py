"""A kernel is one row at one type and shape: a function from an array to an array."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .row import LANES, Range, Row

FUNCTION = """
func.func @{name}(%in: !llvm.ptr, %out: !llvm.ptr) {{
{loads}
{body}
  llvm.store %r, %out {{alignment = 4}} : {result}, !llvm.ptr
  return
}}"""

LOAD = """
  %{operand}_address = llvm.getelementptr %in[{offset}] : (!llvm.ptr) -> !llvm.ptr, $F
  %{operand} = llvm.load %{operand}_address {{alignment = 4}} : !llvm.ptr -> {type}"""

REQUEST = """
func.func @{name}_{mode}(%in: !llvm.ptr, %din: !llvm.ptr, %out: !llvm.ptr, %dout: !llvm.ptr) {{
  autodiff.diff {mode} @{name}(%in, %din, %out, %dout) [dup, dup] -> []
      : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
  return
}}"""

C_PRELUDE = """#define _GNU_SOURCE
#include <math.h>
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
int one = 1;
"""

C_FUNCTIONS = """
static void {name}({t} *x, {t} *y) {{ {t} {operands}; *y = {expression}; }}
void {name}_reverse({t} *x, {t} *dx, {t} *y, {t} *dy) {{ __enzyme_autodiff({name}, x, dx, y, dy); }}
void {name}_forward({t} *x, {t} *dx, {t} *y, {t} *dy) {{ __enzyme_fwddiff({name}, x, dx, y, dy); }}
"""


def width(letter: str) -> int:
    return LANES if letter == "v" else 1


@dataclass(frozen=True)
class Kernel:
    name: str
    row: Row
    type: str
    shape: str

    @property
    def operands(self) -> str:
        return self.shape[:-2]

    def offset(self, operand: int) -> int:
        return sum(map(width, self.operands[:operand]))

    def input_ranges(self) -> list[Range]:
        pairs = zip(self.operands, self.row.ranges, strict=True)
        return [bounds for letter, bounds in pairs for _ in range(width(letter))]

    def reference(self, x: list[float]) -> list[float]:
        if self.row.is_elementwise:
            lanes = width(self.shape[0])
            return [self.row.reference(*x[lane::lanes]) for lane in range(lanes)]
        arguments = [
            x[self.offset(i) : self.offset(i + 1)] if letter == "v" else x[self.offset(i)]
            for i, letter in enumerate(self.operands)
        ]
        result = self.row.reference(*arguments)
        return result if isinstance(result, list) else [result]

    def expand(self, text: str) -> str:
        is_vector = self.shape[0] == "v"
        elements = {"T": self.type, "B": "i1", "I": "i32", "N": "f32", "W": "f64"}
        values = {key: f"vector<{LANES}x{t}>" if is_vector else t for key, t in elements.items()}
        values["F"] = self.type
        values["Z"] = self.type.replace("f", "i")
        values["V"] = f"vector<{LANES}x{self.type}>"
        values["f"] = "f" if self.type == "f32" else ""
        text = re.sub(r"\$\((.*?)\)", r"dense<\1>" if is_vector else r"\1", text)
        return re.sub(r"\$(\w)", lambda match: values[match[1]], text)

    def mlir(self) -> str:
        types = {"s": "$F", "v": "$V"}
        loads = "".join(
            LOAD.format(operand="abc"[i], offset=self.offset(i), type=types[letter])
            for i, letter in enumerate(self.operands)
        )
        result = types[self.shape[-1]]
        text = FUNCTION.format(name=self.name, loads=loads, body=self.row.body, result=result)
        text += "".join(REQUEST.format(name=self.name, mode=m) for m in ("reverse", "forward"))
        return self.expand(f"{self.row.declaration}{text}\n")

    def c(self) -> str:
        return C_FUNCTIONS.format(
            name=self.name,
            t="float" if self.type == "f32" else "double",
            operands=", ".join(f"{'abc'[i]} = x[{i}]" for i in range(len(self.operands))),
            expression=self.expand(self.row.c_expression),
        )


def kernels(rows: Sequence[Row]) -> Iterator[Kernel]:
    for number, row in enumerate(rows):
        shapes = [row.shape, row.shape.replace("s", "v")] if row.is_elementwise else [row.shape]
        for shape in shapes:
            for float_type in row.types:
                name = f"row{number}_{row.name.replace('.', '_')}_{shape[0]}_{float_type}"
                yield Kernel(name, row, float_type, shape)
