"""Cases on tensors, each with static and with dynamic sizes.

A size written as #3 is 3 in the first variant, and ? in the second. A body can use %n1 to %n9,
which hold those sizes but are no constants, and the shorthand `%z = filled 0.0 : tensor<...>`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .case import Case, Type
from .row import Range

SIZES = """%nothing = arith.subi %k, %c2 : index\n""" + "".join(
    f"%known{n} = arith.constant {n} : index\n%n{n} = arith.addi %known{n}, %nothing : index\n"
    for n in range(1, 10)
)


def dynamic(text: str) -> str:
    return re.sub(r"#\d+(?=x)", "?", text)


def static(text: str) -> str:
    return re.sub(r"#(\d+)(?=x)", r"\1", text)


def tensor(*shape: int | str, element: str = "f64") -> str:
    """Each number in `shape` is dynamic in the second variant; a string stays as it is."""
    sizes = "".join(f"#{size}x" if isinstance(size, int) else f"{size}x" for size in shape)
    return f"tensor<{sizes}{element}>"


@dataclass(frozen=True)
class Tensor(Type):
    written: str

    @cached_property
    def shape(self) -> list[int]:
        return Type(static(self.written)).shape

    def of(self, container: str, element: str = "f64") -> str:
        return f"{container}<{''.join(f'{size}x' for size in self.shape)}{element}>"

    def load(self, name: str, start: str) -> str:
        memory, wide = Type(self.of("memref")), self.of("tensor")
        text = memory.view(f"{name}_view", "%in", start)
        text += f"{name}_wide = bufferization.to_tensor {name}_view : {memory.viewed} to {wide}\n"
        op = "tensor.cast" if self.float == "f64" else "arith.truncf"
        text += f"{name}_whole = {op} {name}_wide : {wide} to {static(self.written)}\n"
        sizes = []
        for index, (mark, size) in enumerate(re.findall(r"(#?)(\d+)x", self.written)):
            text += f"""{name}_more{index} = arith.constant {int(size) - 2} : index
                        {name}_size{index} = arith.addi {name}_more{index}, %k : index\n"""
            sizes.append(f"{name}_size{index}" if mark else size)
        return text + (
            f"{name} = tensor.extract_slice {name}_whole{[0] * len(sizes)} [{', '.join(sizes)}] "
            f"{[1] * len(sizes)} : {static(self.written)} to {self.text}\n"
        )

    def store(self) -> str:
        memory, wide = Type(self.of("memref")), self.of("tensor")
        op = "tensor.cast" if self.float == "f64" else "arith.extf"
        return f"""{memory.view("%target", "%out", "%place")}
            %value_whole = tensor.cast %value : {self.text} to {static(self.written)}
            %value_wide = {op} %value_whole : {static(self.written)} to {wide}
            bufferization.materialize_in_destination %value_wide in writable %target
                : ({wide}, {memory.viewed}) -> ()\n"""


def parse(text: str) -> Type:
    return Tensor(dynamic(text), text) if text.startswith("tensor") else Type(text)


class TensorCase(Case):
    @cached_property
    def operands(self) -> list[Type]:
        return [parse(text) for text in self.signature.split(" -> ")[0].split(", ")]

    @cached_property
    def result(self) -> Type:
        return parse(self.signature.split(" -> ")[1])

    def mlir(self, name: str) -> str:
        """$ID keeps the declarations of the two variants apart."""
        return super().mlir(name).replace("$ID", name)


def fill(match: re.Match[str]) -> str:
    name, value, shape, element = match.groups()
    sizes = ", ".join(f"%n{size}" for size in re.findall(r"#(\d+)x", shape))
    whole = f"tensor<{shape}{element}>"
    return f"""{name}_value = arith.constant {value} : {element}
        {name}_blank = tensor.empty({sizes}) : {whole}
        {name} = linalg.fill ins({name}_value : {element})
            outs({name}_blank : {whole}) -> {whole}"""


def variants(
    name: str,
    signature: str,
    reference: Callable[..., Any],
    body: str,
    ranges: Sequence[Range] = (),
    declarations: str = "",
    takes_run: bool = False,
) -> list[Case]:
    """In `body`, $3 is the size 3 as an operand of a slice: a number, or a value."""
    *operands, result = re.split(", | -> ", signature)
    for letter, text in [*zip("ABC", operands, strict=False), ("R", result)]:
        body = body.replace(f"${letter}", text)

    def variant(own: Callable[[str], str], size: str, suffix: str) -> Case:
        text = re.sub(r"(%\w+) = filled (\S+) : tensor<((?:#?\d+x)*)(\w+)>", fill, own(body))
        text = SIZES + dynamic(re.sub(r"\$(\d)", size, text))
        outside = dynamic(own(declarations))
        return TensorCase(
            name + suffix, own(signature), reference, text, ranges, outside, takes_run
        )

    found = [variant(static, r"\1", ""), variant(str, r"%n\1", " dynamic")]
    return found if "#" in signature else found[:1]


def one_of(cases: list[Case], turn: int) -> list[Case]:
    """For many ops that share all their code, one variant each is enough."""
    return [cases[turn % len(cases)]]


def at(array: Any, position: Sequence[int]) -> Any:
    for index in position:
        array = array[index]
    return array


def each(function: Callable[..., Any]) -> Callable[..., Any]:
    """Applies `function` to the elements of arrays of one shape."""

    def apply(*arrays: Any) -> Any:
        if isinstance(arrays[0], list):
            return [apply(*parts) for parts in zip(*arrays, strict=True)]
        return function(*arrays)

    return apply


def generic(maps: str, loops: str, ins: str, outs: str, body: str, name: str = "%r") -> str:
    """`maps` reads "ij,j->i", where an index may also be a bracketed expression.

    `loops` has a capital for each reduction, and `ins` and `outs` read "%a: $A; %b: $B".
    """
    texts = []
    for indices in re.split("->|,", maps):
        results = ", ".join(part.strip("[]") for part in re.findall(r"\[.*?\]|\w", indices))
        texts.append(f"affine_map<({', '.join(loops.lower())}) -> ({results})>")
    kinds = ", ".join('"reduction"' if loop.isupper() else '"parallel"' for loop in loops)

    def group(keyword: str, operands: str) -> tuple[str, str]:
        pairs = [operand.split(": ") for operand in operands.split("; ") if operand]
        names, types = (", ".join(pair[k] for pair in pairs) for k in range(2))
        return f"{keyword}({names} : {types})" if pairs else "", types

    outputs, results = group("outs", outs)
    return f"""{name} = linalg.generic {{indexing_maps = [{", ".join(texts)}],
        iterator_types = [{kinds}]}}
        {group("ins", ins)[0]} {outputs} {{ {body} }} -> ({results})\n"""
