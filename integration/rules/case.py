"""A case is a few ops on values of any type, wrapped as a function from an array to an array.

The wrapper runs the ops twice in a loop that carries their operands: in the loop's own body, and
then through a call. So the operands are also arguments, results and fields of tapes.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .row import Range

ARRAY = "memref<?xf64>"

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(5))

# %i is 0 in the first run and 1 in the second, and %k is 2. The compiler knows neither.
FUNCTIONS = """
func.func private @{name}_call({parameters}, %i: index, %k: index) -> {result}
    attributes {{no_inline}} {{
  {constants}
  {body}
  return %r : {result}
}}
func.func @{name}(%in: {array}, %out: {array}) {{
  {constants}
  %in_length = memref.dim %in, %c0 : {array}
  %inputs = arith.constant {inputs} : index
  %outputs = arith.constant {outputs} : index
  %k = arith.divui %in_length, %inputs : index
  {first}
  %last:{count} = scf.for %i = %c0 to %k step %c1 iter_args({carried}) -> ({types}) {{
    %is_first = arith.cmpi eq, %i, %c0 : index
    %value = scf.if %is_first -> {result} {{
      {body}
      scf.yield %r : {result}
    }} else {{
      %r = func.call @{name}_call({operands}, %i, %k) : ({types}, index, index) -> {result}
      scf.yield %r : {result}
    }}
    %place = arith.muli %i, %outputs : index
    {store}
    {second}
    scf.yield {following} : {types}
  }}
  return
}}
"""


def grouped(numbers: Sequence[Any], shape: Sequence[int]) -> Any:
    """Nested lists of that shape."""
    if not shape:
        return numbers[0]
    rows = list(numbers)
    for size in reversed(shape[1:]):
        rows = [rows[k : k + size] for k in range(0, len(rows), size)]
    return rows


def flat(value: Any) -> list[Any]:
    return [x for part in value for x in flat(part)] if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Type:
    """A float, a complex number, or a vector or a memref of either."""

    text: str

    @cached_property
    def float(self) -> str:
        return str(re.findall(r"b?f\d+", self.text)[0])

    @cached_property
    def is_complex(self) -> bool:
        return "complex" in self.text

    @cached_property
    def shape(self) -> list[int]:
        return [int(size) for size in re.findall(r"(\d+)x", self.text)]

    @cached_property
    def size(self) -> int:
        """The number of reals."""
        return math.prod(self.shape) * (2 if self.is_complex else 1)

    def value(self, reals: list[Any]) -> Any:
        if self.is_complex:
            reals = [complex(*pair) for pair in zip(reals[::2], reals[1::2], strict=True)]
        return grouped(reals, self.shape)

    def reals(self, value: Any) -> list[Any]:
        if self.is_complex:
            return [part for z in flat(value) for part in (z.real, z.imag)]
        return flat(value)

    def convert(self, op: str, name: str, source: str) -> str:
        """Converts a row of this many reals to or from f64."""
        wide, own = f"vector<{self.size}xf64>", f"vector<{self.size}x{self.float}>"
        types = f"{wide} to {own}" if op == "truncf" else f"{own} to {wide}"
        return f"{name} = {'arith.bitcast' if wide == own else 'arith.' + op} {source} : {types}\n"

    def view(self, name: str, array: str, start: str) -> str:
        """A memref of f64 in this shape, which lies in `array`."""
        strides = [math.prod(self.shape[k + 1 :]) for k in range(len(self.shape))]
        return (
            f"{name} = memref.reinterpret_cast {array} to offset: [{start}], sizes: {self.shape}, "
            f"strides: {strides} : {ARRAY} to {self.viewed}\n"
        )

    @cached_property
    def viewed(self) -> str:
        strides = [math.prod(self.shape[k + 1 :]) for k in range(len(self.shape))]
        return f"{self.text[:-1]}, strided<{strides}, offset: ?>>"

    def load(self, name: str, start: str) -> str:
        """Memory is on the stack, so that each run has its own to overwrite."""
        if self.text.startswith("memref"):
            return (
                f"{self.view(name + '_view', '%in', start)}{name} = memref.alloca() : {self.text}\n"
                f"memref.copy {name}_view, {name} : {self.viewed} to {self.text}\n"
            )
        row = f"vector<{self.size}x{self.float}>"
        text = f"{name}_wide = vector.load %in[{start}] : {ARRAY}, vector<{self.size}xf64>\n"
        text += self.convert("truncf", f"{name}_row", f"{name}_wide")
        if self.is_complex:
            text += f"{name}_parts:2 = vector.to_elements {name}_row : {row}\n"
            return text + f"{name} = complex.create {name}_parts#0, {name}_parts#1 : {self.text}\n"
        if self.text.startswith("vector"):
            return text + f"{name} = vector.shape_cast {name}_row : {row} to {self.text}\n"
        return text + f"{name} = vector.extract {name}_row[0] : {self.text} from {row}\n"

    def store(self) -> str:
        if self.text.startswith("memref"):
            text = self.view("%target", "%out", "%place")
            return text + f"memref.copy %value, %target : {self.text} to {self.viewed}\n"
        row = f"vector<{self.size}x{self.float}>"
        if self.is_complex:
            text = f"""%value_re = complex.re %value : {self.text}
                       %value_im = complex.im %value : {self.text}
                       %value_row = vector.from_elements %value_re, %value_im : {row}\n"""
        else:
            op = "shape_cast" if self.text.startswith("vector") else "broadcast"
            text = f"%value_row = vector.{op} %value : {self.text} to {row}\n"
        text += self.convert("extf", "%value_wide", "%value_row")
        return text + f"vector.store %value_wide, %out[%place] : {ARRAY}, vector<{self.size}xf64>\n"


@dataclass(frozen=True)
class Case:
    """`body` computes %r from %a, %b and %c, which have the types in `signature`.

    The signature reads "f64, vector<2xf64> -> f64". In the body, $A, $B, $C and $R stand for these
    types, and %c0 to %c4 are indices. A memref operand must hold f64. `reference` takes and returns
    numbers and nested lists; with `takes_run` it also gets %i.
    """

    name: str
    signature: str
    reference: Callable[..., Any]
    body: str
    ranges: Sequence[Range] = ()
    """For the reals of each operand, unless they may be anything."""
    declarations: str = ""
    takes_run: bool = False

    @cached_property
    def operands(self) -> list[Type]:
        return [Type(text) for text in self.signature.split(" -> ")[0].split(", ")]

    @cached_property
    def result(self) -> Type:
        return Type(self.signature.split(" -> ")[1])

    def input_ranges(self) -> list[Range]:
        ranges = self.ranges or [(-2, 2)] * len(self.operands)
        return [r for t, r in zip(self.operands, ranges, strict=True) for _ in range(t.size)] * 2

    def evaluate(self, x: list[float]) -> list[float]:
        rest, y = iter(x), []
        for run in range(2):
            operands = [t.value([next(rest) for _ in range(t.size)]) for t in self.operands]
            y += self.result.reals(self.reference(*operands, *[run] * self.takes_run))
        return y

    def loads(self, prefix: str, start: int) -> Iterator[str]:
        for letter, operand in zip("abc", self.operands, strict=False):
            yield f"{prefix}{letter}_start = arith.constant {start} : index\n"
            yield operand.load(prefix + letter, f"{prefix}{letter}_start")
            start += operand.size

    def mlir(self, name: str) -> str:
        letters = "abc"[: len(self.operands)]
        types = dict(zip(letters, (operand.text for operand in self.operands), strict=True))
        inputs = sum(operand.size for operand in self.operands)
        text = self.declarations + FUNCTIONS.format(
            name=name,
            array=ARRAY,
            constants=CONSTANTS,
            body=self.body,
            result=self.result.text,
            parameters=", ".join(f"%{letter}: {text}" for letter, text in types.items()),
            operands=", ".join(f"%{letter}" for letter in letters),
            types=", ".join(types.values()),
            count=len(letters),
            carried=", ".join(f"%{letter} = %first_{letter}" for letter in letters),
            following=", ".join(f"%second_{letter}" for letter in letters),
            inputs=inputs,
            outputs=self.result.size,
            first="".join(self.loads("%first_", 0)),
            second="".join(self.loads("%second_", inputs)),
            store=self.result.store(),
        )
        types["r"] = self.result.text
        return re.sub(r"\$([ABCR])", lambda match: types[match[1].lower()], text)
