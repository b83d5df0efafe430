"""What the edits of MLIR and of LLVM text share."""

import re
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")

SYMBOL = re.compile(r'@(?:"[^"]*"|[\w.$]+)')
INTEGERS = [0, 1, -1, 2, 3, 7, -8, 64, 255, 1 << 16, 1 << 28, (1 << 31) - 1, -(1 << 31)]
INTEGERS += [1 << 32, 1 << 47, 1 << 62, (1 << 63) - 1, -(1 << 63)]
FLOATS = ["0.0", "-0.0", "1.0", "-2.0", "0.5", "0x7FF0000000000000", "0x7FF8000000000000"]
# Names that mean something to the differentiator.
KNOWN_NAMES = """
    malloc calloc realloc free aligned_alloc posix_memalign memalign memcpy memmove memset mmap
    abort write printf sscanf fread qsort strcpy setjmp longjmp pthread_getspecific
    sin sqrt pow fma fabs ldexp frexp modf sincos lgamma_r jn cexp __muldc3 erf tanhf
    cblas_ddot cblas_dgemm cblas_dscal dgemv_ dpotrf_ _Znwm _ZdlPv __cxa_throw __dynamic_cast
    _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base __enzyme_double __enzyme_pointer __enzyme_iter
    __enzyme_autodiff9 __enzyme_fwddiff9 __enzyme_call_inactive __enzyme_virtualreverse
    __enzyme_mlir_allocate __enzyme_mlir_release
""".split()  # noqa: SIM905


class NoPlaceError(Exception):
    """The text has nothing that an edit applies to."""


def pick(rng: Random, choices: Iterable[T]) -> T:
    if not (listed := list(choices)):
        raise NoPlaceError
    return rng.choice(listed)


def split_list(text: str) -> list[str]:
    """Splits at the commas that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(r'"[^"]*"|->|[][(){}<>,]', text):
        depth += (match[0] in "[({<") - (match[0] in "])}>")
        if match[0] == "," and depth == 0:
            parts.append(text[start : match.start()])
            start = match.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def closing(text: str, start: int) -> int:
    """The position of the parenthesis that matches the one at `start`."""
    depth = 0
    for position in range(start, len(text)):
        depth += (text[position] == "(") - (text[position] == ")")
        if depth == 0:
            return position
    raise NoPlaceError


def replace_one(
    rng: Random,
    lines: list[str],
    among: Iterable[int],
    pattern: str,
    replacement: Callable[[re.Match[str]], object],
) -> None:
    """Replaces one match of `pattern` in the lines `among`."""
    places = [(row, match) for row in among for match in re.finditer(pattern, lines[row])]
    row, match = pick(rng, places)
    lines[row] = f"{lines[row][: match.start()]}{replacement(match)}{lines[row][match.end() :]}"


def replace_in_family(
    rng: Random, lines: list[str], among: Iterable[int], families: Sequence[str]
) -> None:
    """Replaces a word by another from the same one of `families`."""
    relatives = {word: family.split() for family in families for word in family.split()}
    pattern = rf"(?<![\w.%@])(?:{'|'.join(map(re.escape, relatives))})(?![\w.])"
    replace_one(rng, lines, among, pattern, lambda match: rng.choice(relatives[match[0]]))


def reachable(roots: Iterable[str], definitions: dict[str, str]) -> set[str]:
    """The symbols that `roots` lead to, through the text that defines each."""
    found: set[str] = set()
    pending = list(roots)
    while pending:
        if (name := pending.pop()) in definitions and name not in found:
            found.add(name)
            pending += SYMBOL.findall(definitions[name])
    return found


def damage(rng: Random, data: bytes) -> bytes:
    """Cuts, repeats or overwrites a few bytes."""
    start = rng.randrange(len(data))
    end = start + rng.choice([1, 1, 2, 8, 64])
    flipped = bytes([data[start] ^ 1 << rng.randrange(8)])
    return rng.choice(
        [
            data[:start],
            data[:start] + data[end:],
            data[:end] + data[start:],
            data[:start] + flipped + data[start + 1 :],
            data[:start] + flipped + data[start + 1 :],
            data[:start] + rng.randbytes(end - start) + data[end:],
        ]
    )
