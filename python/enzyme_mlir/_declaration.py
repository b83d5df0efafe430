"""What each parameter of a foreign function is for, and the parser of that."""

import ast
import re
from dataclasses import dataclass, replace
from typing import NoReturn

from . import _extent, _text
from ._extent import Extent
from .errors import DeclarationError

ROLES = ("in", "out", "inout", "const", "size", "work")
FLOATS = ("float32", "float64")
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
C_TYPES = {"float32": "float", "float64": "double", "bool": "bool"} | {
    name: f"{name}_t" for name in INTEGERS
}
ALIASES = {"float": "float32", "double": "float64", "int": "int32", "long": "int64"}
EXAMPLE = "f(in x[n], const k = 1.5, size n, out y[n, 2])"
STRUCT = "p = {size n, const dt, in k[3]}"


@dataclass(frozen=True)
class Parameter:
    role: str
    name: str
    shape: tuple[Extent, ...] = ()
    dtype: str = ""
    """NumPy's name. It is empty until the source has been read, unless the user gave it."""
    default: Extent | float | None = None
    read_only: bool = False
    """The function does not write to it, so it needs no copy."""
    column_major: bool = False

    @property
    def is_input(self) -> bool:
        return self.role in ("in", "inout", "const")

    @property
    def is_output(self) -> bool:
        return self.role in ("out", "inout")

    @property
    def stored_shape(self) -> tuple[Extent, ...]:
        """The shape of its memory, read as a row-major array."""
        return self.shape[::-1] if self.column_major else self.shape

    def __str__(self) -> str:
        words = " ".join(filter(None, (self.role, self.dtype, self.name)))
        default = "" if self.default is None else f" = {self.default}"
        return f"{words}{format_shape(self.shape)}{default}"


@dataclass(frozen=True)
class Struct:
    """A parameter or a field of the source that is given by its fields."""

    name: str
    members: tuple["Member", ...]
    fields: tuple[str, ...]
    """The source's name for each of `members`."""
    type: str = ""
    """What a `void *` leads to."""
    is_partial: bool = False
    """The list ends in `...`."""


Member = int | Struct
"""An integer is an index of `Declaration.parameters`."""


@dataclass(frozen=True)
class Declaration:
    function: str
    parameters: tuple[Parameter, ...]
    """With the fields of structs, so that only adapters need to know of those."""
    results: tuple[Parameter, ...] | None = None
    """What the function returns, as outputs. None leaves that to the source."""
    members: tuple[Member, ...] = ()
    """One for each parameter of the source."""

    def fail(self, message: str) -> NoReturn:
        raise DeclarationError(f"{self.function}: {message}")

    def reason_of(self, error: DeclarationError) -> str:
        """The message that `fail` was given."""
        return str(error).removeprefix(f"{self.function}: ")

    @property
    def everything(self) -> tuple[Parameter, ...]:
        """In the order of the adapter's parameters."""
        return self.parameters + (self.results or ())

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.parameters if p.is_input)

    @property
    def outputs(self) -> tuple[Parameter, ...]:
        return (self.results or ()) + tuple(p for p in self.parameters if p.is_output)

    @property
    def sizes(self) -> tuple[str, ...]:
        """Those that the function takes, and then those that only shapes name."""
        taken = [p for p in self.parameters if p.role == "size"]
        extents = [extent for p in self.everything for extent in p.shape]
        extents += [p.default for p in taken if isinstance(p.default, Extent)]
        named = [name for extent in extents for name in _extent.names(extent)]
        return tuple(dict.fromkeys([p.name for p in taken] + named))

    def with_everything(self, parameters: list[Parameter]) -> "Declaration":
        count = len(self.parameters)
        return replace(self, parameters=(*parameters[:count],), results=(*parameters[count:],))

    def name_of(self, member: Member) -> str:
        return member.name if isinstance(member, Struct) else self.parameters[member].name

    def spell(self, member: Member, field: str = "") -> str:
        if not isinstance(member, Struct):
            p = self.parameters[member]
            return str(p if field in ("", p.name) else replace(p, name=f"{field} as {p.name}"))
        parts = [self.spell(*pair) for pair in zip(member.members, member.fields, strict=True)]
        fields = ", ".join([*parts, *["..."] * member.is_partial])
        return f"{member.name} = {member.type}{' ' * bool(member.type)}{{{fields}}}"

    def __str__(self) -> str:
        results = ", ".join(p.dtype + format_shape(p.shape) or "[]" for p in self.results or ())
        arrow = "" if self.results is None else f" -> {results or 'void'}"
        return f"{self.function}({', '.join(map(self.spell, self.members))}){arrow}"


def bits_of(dtype: str) -> int:
    """In memory."""
    return 8 if dtype == "bool" else int(re.sub(r"\D", "", dtype))


def format_shape(shape: tuple[Extent, ...]) -> str:
    return f"[{', '.join(map(str, shape))}]" if shape else ""


def result_name(index: int) -> str:
    return f"result {index}" if index else "result"


def parse(text: str) -> Declaration:
    match = re.fullmatch(r"\s*([^()\s][^()]*?)\s*\((.*)\)\s*(?:->(.*))?", text, re.DOTALL)
    if not match:
        raise DeclarationError(f"cannot read the declaration {text!r}; write it like {EXAMPLE!r}")
    head = Declaration(match[1], ())
    parameters: list[Parameter] = []
    members = tuple(parse_member(head, part, parameters) for part in split(match[2]))
    results = None if match[3] is None else parse_results(head, match[3].strip())
    declaration = Declaration(head.function, tuple(parameters), results, members)
    check_names(declaration)
    return declaration


def split(text: str) -> list[str]:
    """At the commas outside brackets. One may end the list."""
    parts = [part.strip() for part in _text.split(text, ",", "[]{}")]
    return parts if parts[-1] else parts[:-1]


def parse_member(head: Declaration, text: str, parameters: list[Parameter]) -> Member:
    """Appends to `parameters`."""
    if "{" not in text:
        parameters.append(parse_parameter(head, text))
        return len(parameters) - 1
    match = re.fullmatch(r"(\w+)\s*=\s*([\w\s]*?)\s*\{(.*)\}", text, re.DOTALL)
    if not match:
        head.fail(f"cannot read the struct {text!r}; write it like {STRUCT!r}")
    parts = split(match[3])
    is_partial = parts[-1:] == ["..."]
    members, fields = [], []
    for part in parts[: len(parts) - is_partial]:
        renamed = re.fullmatch(r"([\w\s]+\s)(\w+)\s+as\s+(\w[^{]*)", part)
        member = parse_member(head, renamed[1] + renamed[3] if renamed else part, parameters)
        own = member.name if isinstance(member, Struct) else parameters[member].name
        members.append(member)
        fields.append(renamed[2] if renamed else own)
    return Struct(match[1], tuple(members), tuple(fields), match[2], is_partial)


def parse_parameter(head: Declaration, text: str) -> Parameter:
    match = re.fullmatch(r"([\w\s]+)((?:\[[^\[\]]*\]\s*)*)(?:=(.*))?", text, re.DOTALL)
    words = match[1].split() if match else []
    if not match or len(words) not in (2, 3) or not words[-1].isidentifier():
        head.fail(f"cannot read the parameter {text!r}; write each as in {EXAMPLE!r}")
    if words[0] not in ROLES:
        head.fail(f"{text!r} must start with one of {', '.join(ROLES)}")
    dtype = parse_dtype(head, words[1] if len(words) == 3 else "")
    parameter = Parameter(words[0], words[-1], parse_shape(head, match[2]), dtype)
    if parameter.role == "size" and parameter.shape:
        head.fail(f"the size '{parameter.name}' is one integer, and has no shape")
    if match[3] is None:
        return parameter
    return replace(parameter, default=parse_default(head, parameter, match[3].strip()))


def parse_dtype(head: Declaration, word: str) -> str:
    dtype = ALIASES.get(word, word)
    if dtype and dtype not in C_TYPES:
        head.fail(f"'{word}' is no type; the types are {', '.join(C_TYPES)}")
    return dtype


def parse_extent(head: Declaration, text: str) -> Extent:
    extent = _extent.parse(text)
    if extent is None:
        head.fail(f"{text.strip()!r} is no extent; use sizes, integers, +, -, * and //")
    return extent


def parse_shape(head: Declaration, text: str) -> tuple[Extent, ...]:
    groups = re.findall(r"\[(.*?)\]", text, re.DOTALL)
    if any(not group.strip() for group in groups):
        head.fail("an array needs its extents, as in 'x[n]'; a scalar has no brackets")
    return tuple(parse_extent(head, part) for group in groups for part in group.split(","))


def parse_default(head: Declaration, parameter: Parameter, text: str) -> Extent | float:
    if parameter.role == "size":
        return parse_extent(head, text)
    if not parameter.is_input or parameter.shape:
        head.fail(f"'{parameter.name}' cannot have a default; only sizes and scalar inputs can")
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (SyntaxError, ValueError):
        value = None
    if not isinstance(value, int | float):
        head.fail(f"the default of '{parameter.name}' must be a number, but is {text!r}")
    return value


def parse_results(head: Declaration, text: str) -> tuple[Parameter, ...]:
    if text == "void":
        return ()
    results = []
    for index, part in enumerate(split(text) or [""]):
        match = re.fullmatch(r"(\w*)\s*((?:\[[^\[\]]*\]\s*)*)", part)
        if not match or not part:
            head.fail(f"cannot read the result {part!r}; write it like 'float64', '[n]' or 'void'")
        shape = () if match[2] == "[]" else parse_shape(head, match[2])
        results.append(Parameter("out", result_name(index), shape, parse_dtype(head, match[1])))
    return tuple(results)


def is_one_size(declaration: Declaration, name: str) -> bool:
    same = [p for p in declaration.parameters if p.name == name]
    return all(p.role == "size" for p in same) and len({p.default for p in same} - {None}) < 2


def check_names(declaration: Declaration) -> None:
    names = [p.name for p in declaration.parameters]
    is_nested = any(isinstance(member, Struct) for member in declaration.members)
    for p in declaration.parameters:
        # Several structs may hold one size.
        if names.count(p.name) > 1 and not (is_nested and is_one_size(declaration, p.name)):
            remedy = f"; rename a field, as in '{p.role} {p.name} as other'"
            declaration.fail(f"two parameters are named '{p.name}'{remedy * is_nested}")
        if p.role != "size" and p.name in declaration.sizes:
            declaration.fail(f"a shape depends on '{p.name}', so declare it as 'size {p.name}'")
