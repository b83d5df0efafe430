"""Reads functions and types from MLIR's text, as the tool prints it with no aliases."""

import re
from dataclasses import dataclass

from ..ir.text import split
from ..layouts import Pattern

SYMBOL = r'(?:"(?:\\.|[^"\\])*"|[\w$.]+)'
DTYPES = {"f32": "float32", "f64": "float64", "i1": "bool", "index": "int64"} | {
    f"{sign}i{bits}": f"{'u' if sign == 'u' else ''}int{bits}"
    for sign in ("", "s", "u")
    for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Type:
    text: str
    kind: str
    """`scalar`, `vector`, `memref` or `tensor`."""
    element: str
    dimensions: Pattern | None
    """None if it is unranked."""
    layout: str = ""

    @staticmethod
    def parse(text: str) -> "Type":
        match = re.fullmatch(r"(vector|memref|tensor)<((?:[0-9?*]+x)*)(.*)>", text)
        if not match:
            return Type(text, "scalar", text, ())
        element, *layout = split(match[3])
        extents = tuple(int(e) if e.isdigit() else None for e in match[2].split("x")[:-1])
        return Type(
            text, match[1], element, None if "*" in match[2] else extents, ", ".join(layout)
        )

    @property
    def is_complex(self) -> bool:
        return self.element.startswith("complex<")

    @property
    def dtype(self) -> str | None:
        """None if Python cannot pass it. A vector of i1 is packed into bits."""
        if self.kind == "vector" and (self.element == "i1" or not self.dimensions):
            return None
        return DTYPES.get(self.element.removeprefix("complex<").removesuffix(">"))

    @property
    def pattern(self) -> Pattern:
        return (*(self.dimensions or ()), *[2] * self.is_complex)

    @property
    def admits_row_major(self) -> bool:
        """Whether its layout holds for any contiguous array of its shape."""
        match = re.fullmatch(r"strided<\[(.*)\](, offset: [0?])?>", self.layout)
        if not match:
            return not self.layout
        stride: int | None = 1
        for given, extent in zip(split(match[1])[::-1], (self.dimensions or ())[::-1], strict=True):
            if given not in ("?", str(stride)):
                return False
            stride = None if stride is None or extent is None else stride * extent
        return True


@dataclass(frozen=True)
class Function:
    line: str
    dialect: str
    symbol: str
    """Without its `@`, but with any quotes."""
    is_private: bool
    has_body: bool
    parameters: tuple[Type, ...]
    results: tuple[Type, ...]
    attributes: dict[str, str]

    @property
    def types(self) -> tuple[Type, ...]:
        return self.parameters + self.results


def functions(text: str) -> list[Function]:
    """Those of the outermost module."""
    return [parse_function(line) for line in re.findall(r"(?m)^  (?:func|llvm)\.func .*", text)]


def parse_function(line: str) -> Function:
    words = split(line, " ")
    head = next(word for word in words if word.startswith("@"))
    symbol = re.findall(SYMBOL, head)[0]
    results = words[words.index("->") + 1] if "->" in words else "()"
    attributes = words[words.index("attributes") + 1] if "attributes" in words else "{}"
    pairs = (item.partition(" = ") for item in split(attributes[1:]))
    return Function(
        line,
        words[0].partition(".")[0],
        symbol,
        "private" in words,
        words[-1] == "{",
        types_in(head[len(symbol) + 2 :]),
        types_in(results.removeprefix("(")),
        {key: value for key, _, value in pairs},
    )


def types_in(listed: str) -> tuple[Type, ...]:
    """Each may come after a name, and before attributes and a location."""
    return tuple(Type.parse(split(re.sub(r"^%\S+: ", "", item), " ")[0]) for item in split(listed))


def parameter_names(source: str, function: Function) -> list[str]:
    """The tool forgets them, so they come from the user's text."""
    code = re.sub(r"//.*", "", source).replace("\n", " ")
    match = re.search(rf"\.func\s+(?:\w+\s+)?@{re.escape(function.symbol)}\s*\(", code)
    items = split(code[match.end() : match.end() + 2**16]) if match else []
    names = [name for item in items for name in re.findall(r"^%(\w+)", item)]
    return names if len(names) == len(function.parameters) else [""] * len(function.parameters)
