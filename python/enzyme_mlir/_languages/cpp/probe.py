"""Asks Clang which functions a name of C++ stands for, and for their types.

The source is parsed once, without the bodies of its functions, into a precompiled header. Each
question then takes a tenth of a second, however much the source includes.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..._build import PRINT_IR, Build, Command, failure
from ..._toolchain import RUNTIME
from ..homes import split_name
from .arguments import Structs

HEADER = ("-include", RUNTIME / "arguments.h")
TYPE_WORDS = r"(un)?signed|int|long|short|char|bool|float|double|const|__restrict|restrict"
OVERLOAD = "enzyme_mlir_overload"
NAMES = "Signature signatureOf Described Complete Parameter Result Slice Numbers Items Sequence"
NAMES += " Dense One Integer Pointer Rows Span Mapped MappedCopy get finish store"
NAMES += " Target byDefault pass load"
NO_MACROS = "".join(f"#undef {name}\n" for name in NAMES.split())
"""Generated code follows the source, which may define any of the names that it uses."""


@dataclass(frozen=True)
class Overload:
    """As code completion prints it. Its types are as they were written, in its own scope."""

    parameters: tuple[str, ...]
    """Each with its name, if it has one."""
    required: int
    """How many have no default."""

    def __str__(self) -> str:
        return f"({', '.join(self.parameters)})"

    @property
    def is_variadic(self) -> bool:
        return any("..." in parameter for parameter in self.parameters)

    def takes(self, count: int) -> bool:
        return self.is_variadic or self.required <= count <= len(self.parameters)


def split_parameter(text: str) -> tuple[str, str]:
    """Its type and its name."""
    match = re.search(r"[*&](\w+)\)[\[(]", text) or re.search(r"[\s*&](\w+)$", text)
    if not match or re.fullmatch(TYPE_WORDS, match[1]):
        return text, ""
    rest = (text[: match.start(1)] + text[match.end(1) :]).strip()
    return (text, "") if rest in ("const", "struct", "enum", "class") else (rest, match[1])


def parse_overload(text: str) -> Overload:
    """From `[#double#]f(<#double x#>{#, <#int n = 3#>#})`."""
    listed = re.sub(r"^\[#.*?#\][^(<]*(<(?:<#.*?#>|\{#|#\}|, )*>)?", "", text)
    parameters = [p.partition(" = ")[0] for p in re.findall(r"<#(.*?)#>", listed)]
    return Overload(tuple(parameters), listed.partition("{#")[0].count("<#"))


class Probe:
    def __init__(self, build: Build, command: Command, source: Path, function: str) -> None:
        self.build, self.source = build, source
        self.scope, self.name, self.arguments = split_name(function)
        self.path = "::".join(["", *filter(None, [self.scope]), self.name])
        self.function = self.path + self.arguments
        header = build.folder / "probe.pch"
        self.command = [*command, "-w", "-fno-color-diagnostics", "-include-pch", header]
        empty = build.write("probe.h", "")
        parse = [*command, "-w", *HEADER, "-include", source, "-xc++-header", empty, "-o", header]
        if build.attempt([*parse, "-Xclang", "-skip-function-bodies"]).returncode != 0:
            # The plain command has the user's errors alone.
            build.run([*command, "-fsyntax-only", source], f"compile {source}")
            build.run(parse, f"compile {source}")

    def ask(self, code: str, *flags: str) -> subprocess.CompletedProcess[str]:
        return self.build.attempt([*self.command, *flags, self.build.write("probe.cpp", code)])

    def overloads(self) -> list[Overload]:
        place = f"-code-completion-at={self.build.folder}/probe.cpp:2:{len(self.path.encode()) + 1}"
        code = f"void enzyme_mlir_probe() {{\n{self.path}\n"
        result = self.ask(code, "-fsyntax-only", "-Xclang", place)
        line = rf"^COMPLETION: {re.escape(self.name)}(?: \(InBase\))? : (\[#.*?#\].*\(.*)$"
        found = re.findall(line, result.stdout, re.MULTILINE) if result.returncode == 0 else []
        return list(dict.fromkeys(map(parse_overload, found)))

    def suggestions(self) -> list[str]:
        result = self.ask(f"auto enzyme_mlir_probe = &{self.path[2:]};\n", "-fsyntax-only")
        return re.findall(r"error: .*; did you mean (?:simply )?'(?:::)?(.*)'\?", result.stderr)

    def selectors(self, overload: Overload, is_alone: bool) -> list[str]:
        """Ways to define the type `enzyme_mlir_signature` for this overload. One may compile."""
        if is_alone or overload.is_variadic:
            return [signature(f"::enzyme_mlir::signatureOf({self.function})")]
        if self.arguments:
            return [self.by_count(len(overload.parameters))]
        alias = f"using {OVERLOAD} = void{overload};"
        at_top = f"{alias}\n{self.by_types(OVERLOAD)}"
        if not self.scope:
            return [at_top]
        inner = self.by_types(f"enzyme_mlir_scope::{OVERLOAD}")
        return [
            f"namespace {self.scope} {{ {alias} }}\n" + self.by_types(f"{self.scope}::{OVERLOAD}"),
            f"struct enzyme_mlir_scope : ::{self.scope} {{ {alias} }};\n{inner}",
            f"namespace enzyme_mlir_scope {{ using namespace ::{self.scope}; {alias} }}\n{inner}",
            at_top,
        ]

    def by_count(self, count: int) -> str:
        """The types of a template cannot be repeated, since they name its parameters."""
        names = ["enzyme_mlir_r", *(f"enzyme_mlir_p{index}" for index in range(count))]
        return (
            f"template <{', '.join(f'class {name}' for name in names)}>\n"
            f"::enzyme_mlir::Signature<{', '.join(names)}>\n"
            f"enzyme_mlir_select({names[0]} (*)({', '.join(names[1:])}));\n"
        ) + signature(f"enzyme_mlir_select({self.function})")

    def by_types(self, function_type: str) -> str:
        result = f"decltype({self.function}(((enzyme_mlir_p (*)())nullptr)()...))"
        return (
            "template <class... enzyme_mlir_p>\n"
            f"::enzyme_mlir::Signature<{result}, enzyme_mlir_p...>\n"
            "enzyme_mlir_select(void (*)(enzyme_mlir_p...));\n"
        ) + signature(f"enzyme_mlir_select((::{function_type} *)nullptr)")

    def describe(self, selector: str) -> tuple[Structs, list[str]] | str:
        """The types of the result and the parameters, or else the compiler's complaint."""
        code = (
            f"{NO_MACROS}{selector}enzyme_mlir_signature::Described enzyme_mlir_probe;\n"
            'static_assert(sizeof(::enzyme_mlir::Complete<enzyme_mlir_signature>), "");\n'
        )
        debug = ["-g", "-fstandalone-debug", "-Xclang", "-debug-forward-template-params"]
        result = self.ask(code, *debug, *PRINT_IR)
        if result.returncode != 0:
            if complaint := re.search(r"probe\.cpp:.* error: (.*)", result.stderr):
                return complaint[1]
            raise failure(f"compile {self.source}", result)
        types = Structs(result.stdout)
        return types, types.items(types.target_of("enzyme_mlir_probe")["types"])


def signature(expression: str) -> str:
    return f"using enzyme_mlir_signature = decltype({expression});\n"
