"""Guesses from their text which sources hold a function. Only a compiler decides."""

import re
from pathlib import Path

from .fortran import SUFFIXES

DEFINED, IN_FORTRAN, MENTIONED, IN_IR, ABSENT = range(5)
IR_SUFFIXES = (".ll", ".bc", ".o")


def split_name(function: str) -> tuple[str, str, str]:
    """Its scope, name and template arguments, such as `a::b<int>`, `f` and `<float>`."""
    name, arguments, depth = function.strip(), "", 0
    while name and (depth or (not arguments and name.endswith(">"))):
        depth += (name[-1] == ">") - (name[-1] == "<")
        name, arguments = name[:-1], name[-1] + arguments
    scope, _, name = name.rpartition("::")
    return scope.strip().removeprefix("::"), name.strip(), arguments


def rank(source: Path, function: str) -> int:
    # Flang finds only definitions, and knows more of them than a prototype in C tells.
    if source.suffix in SUFFIXES:
        return IN_FORTRAN
    # A prototype tells more than LLVM IR does.
    if source.suffix in IR_SUFFIXES:
        return IN_IR
    text = source.read_text(errors="replace")
    word = rf"\b{re.escape(split_name(function)[1])}\s*\("
    if re.search(word + r"[^;{]*\{", text):
        return DEFINED
    return MENTIONED if re.search(word, text) else ABSENT


def likely_homes(sources: list[Path], function: str) -> list[Path]:
    """A file that defines the function comes first, since it names the parameters."""
    return sorted(sources, key=lambda source: rank(source, function))


def looks_like_cpp(header: Path) -> bool:
    """Whether it has what only C++ has, outside comments, strings and `#ifdef __cplusplus`."""
    ignored = r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|#\s*if[^\n]*__cplusplus.*?#\s*endif'
    code = re.sub(ignored, '""', header.read_text(errors="replace"), flags=re.DOTALL)
    signs = (
        r"\btemplate\s*<|\bnamespace(\s+\w+)?\s*\{|\busing\s+\w|\bclass\s+\w+\s*[:{]|\bextern\s*\"",
        r"#\s*include\s*<[\w/]+>|(?<!\[\[gnu)(?<!\[\[clang)(?<!\[\[enzyme)::\s*\w",
        r"\b(double|float|int)\s*&\s*\w",
    )
    return any(re.search(sign, code) for sign in signs)
