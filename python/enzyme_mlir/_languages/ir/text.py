"""Reads functions and types from LLVM's text, as LLVM itself prints it."""

import ctypes
import functools
import re
from dataclasses import dataclass

from ..._declaration import bits_of

NAME = r'(?:"[^"]*"|[-\w$.]+)'
OPENING, CLOSING = "([{<", ")]}>"
DTYPES = {"float": "float32", "double": "float64", "i1": "bool"} | {
    f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)
}


def split(text: str, separator: str = ",") -> list[str]:
    """At separators outside brackets and strings, up to a bracket that closes what came before."""
    parts, depth = [""], 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|->|.', text):
        if len(token) == 1:
            depth += (token in OPENING) - (token in CLOSING)
        if depth < 0:
            break
        if depth == 0 and token == separator:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


@dataclass(frozen=True)
class Value:
    """A parameter or an operand."""

    type: str
    attributes: tuple[str, ...]
    name: str
    """With its `%`."""

    @staticmethod
    def parse(text: str) -> "Value":
        words = split(text, " ")
        name = words.pop() if len(words) > 1 and words[-1].startswith("%") else ""
        return Value(words[0], tuple(words[1:]), name)

    @property
    def spelling(self) -> str:
        return " ".join((self.type, *self.attributes))

    def attribute(self, name: str) -> str | None:
        """The argument of `name(...)`, or the number after `align`."""
        match = re.search(rf"\b{name}(?:\((.*?)\)(?: |$)| ([0-9]+))", " ".join(self.attributes))
        return match and (match[1] or match[2])


@dataclass(frozen=True)
class Function:
    symbol: str
    """Without its `@`, but with any quotes."""
    convention: str
    result: str
    parameters: tuple[Value, ...]
    debug: str | None
    body: str

    @property
    def name(self) -> str:
        """As a declaration names it: `a::f<float>` for a symbol of C++ or Rust."""
        text = re.sub(r"\[abi:\w+\]|\(anonymous namespace\)::|::h[0-9a-f]{16}$", "", self.readable)
        text = re.sub(r"( const| volatile| &&?)+$", "", text)
        if text.endswith(")") and self.symbol.startswith("_Z"):
            text = text[: -len(last_group(text))]
        # The name of a template's instance follows its result.
        return split(text, " ")[-1] if text.endswith(">") and split(text, " ") else text

    @property
    def readable(self) -> str:
        return demangle(self.symbol.strip('"'))


def last_group(text: str) -> str:
    """The parentheses that end `text`, and what they hold."""
    depth = 0
    for start in reversed(range(len(text))):
        depth += (text[start] == ")") - (text[start] == "(")
        if depth == 0:
            return text[start:]
    return text


@functools.cache
def cxx_library() -> ctypes.CDLL:
    return ctypes.CDLL("libstdc++.so.6")


def demangle(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    function = cxx_library()["__cxa_demangle"]
    function.restype = ctypes.POINTER(ctypes.c_char)
    memory = function(symbol.encode(), None, None, None)
    if not memory:
        return symbol
    text = ctypes.string_at(memory).decode(errors="replace")
    ctypes.CDLL(None).free(memory)
    return text


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.structs = dict(re.findall(rf"^(%{NAME}) = type (.*)$", text, re.MULTILINE))
        pattern = rf"^define ([^@\n]*) @({NAME})\((.*)\n((?:.*\n)*?)\}}$"
        self.definitions = {match[2]: match for match in re.finditer(pattern, text, re.MULTILINE)}

    def function(self, symbol: str) -> Function:
        before, _, after, body = self.definitions[symbol].groups()
        return parse_function(before, symbol, after, body)

    def signature(self, symbol: str) -> Function | None:
        """Of a definition or a declaration."""
        line = rf"^(?:define|declare) ([^@\n]*) @{re.escape(symbol)}\((.*)"
        match = re.search(line, self.text, re.MULTILINE)
        return match and parse_function(match[1], symbol, match[2], "")

    def named(self, name: str) -> list[Function]:
        """By its symbol, or else by the name that the symbol encodes."""
        if exact := [symbol for symbol in (name, f'"{name}"') if symbol in self.definitions]:
            return [self.function(exact[0])]
        last = re.findall(r"\w+", name.partition("<")[0])[-1:]
        likely = [s for s in self.definitions if s.startswith(("_Z", '"_Z')) and "".join(last) in s]
        wanted = re.sub(r"\s|^::", "", name)
        return [f for f in map(self.function, likely) if f.name.replace(" ", "") == wanted]

    def fields(self, type_: str) -> list[str] | None:
        """None unless it is a struct."""
        match = re.fullmatch(r"<?\{(.*)\}>?", self.structs.get(type_, type_))
        return split(match[1]) if match else None

    def scalars(self, type_: str, is_inner: bool = False) -> tuple[str, int] | None:
        """The dtype and number of its scalars, if they are alike and have no gaps between them."""
        if type_ in DTYPES:
            return None if is_inner and type_ == "i1" else (DTYPES[type_], 1)
        if match := re.fullmatch(r"[\[<]([0-9]+) x (.*)[\]>]", type_):
            count, element = int(match[1]), self.scalars(match[2], is_inner=True)
            is_padded = is_inner and type_.startswith("<") and count & (count - 1)
            return (element[0], element[1] * count) if element and count and not is_padded else None
        fields = self.fields(type_) or []
        parts = [part for field in fields if (part := self.scalars(field, is_inner=True))]
        if len(parts) < len(fields) or len({dtype for dtype, _ in parts}) != 1:
            return None
        return parts[0][0], sum(count for _, count in parts)

    def size(self, type_: str) -> int | None:
        """In bytes, of an integer or of numbers of one kind."""
        if match := re.fullmatch(r"i([0-9]+)", type_):
            return (int(match[1]) + 7) // 8
        scalars = self.scalars(type_)
        return scalars and bits_of(scalars[0]) // 8 * scalars[1]


def parse_function(before: str, symbol: str, after: str, body: str) -> Function:
    convention = re.search(r"\b(cc ?[0-9]+|\w+cc)\b", re.sub(f"%{NAME}", "", before))
    debug = re.search(r"!dbg (![0-9]+)", after)
    parameters = tuple(map(Value.parse, split(after)))
    result = split(before, " ")[-1]
    calling = convention[0] if convention else ""
    return Function(symbol, calling, result, parameters, debug and debug[1], body)
