"""Finds out from a program's LLVM text whether two calls at once could race on a variable."""

import re

from .._languages.layouts import Types

# Ours, the locks of OpenMP, the guards of local statics, and what iostream and Eigen set up once.
HARMLESS = (
    "llvm.",
    "enzyme_",
    "__enzyme_",
    ".gomp_critical",
    "_ZGV",
    "_ZStL8__ioinit",
    "_ZN5Eigen",
    "_ZZN5Eigen",
)
CONTAINER = re.compile(
    r"std::(vector|valarray|array|deque|basic_string|complex|pair|tuple|(unordered_)?(map|set))"
    r"|Eigen::(Matrix|Array|Quaternion|Transform|SparseMatrix)"
)
FORTRAN_STATE = r"ioBegin(Open\w*Unit|External\w+Input|UnformattedInput)|Rand|Irand"
"""The units and the generator of Flang's run time, which all calls share."""
LIBC_STATE = r"s?rand|s?random|[dlms]rand48|seed48|strtok"
"""All libraries of the process share it."""


def shares_state(text: str) -> bool:
    return bool(re.search(rf"^declare .*@({LIBC_STATE})\(", text, re.MULTILINE))


def has_state(text: str) -> bool:
    if re.search(rf"^declare .*@_FortranA({FORTRAN_STATE})", text, re.MULTILINE):
        return True
    pattern = r"^@(\S+) = ((?:[\w()]+ )*?)global (?:.*, !dbg (![0-9]+))?"
    variables = [
        debug
        for name, kind, debug in re.findall(pattern, text, re.MULTILINE)
        if not name.startswith(HARMLESS) and not re.search("thread_local|extern", kind)
    ]
    if not variables or not all(variables):
        return bool(variables)
    types = Types(text)
    declared = (types.node(types.node(debug).get("var")).get("type") for debug in variables)
    return not all(is_table(types, reference) for reference in declared)


def is_table(types: Types, reference: str | None) -> bool:
    """Whether it is const, and only computed at run time. A class may have `mutable` members."""
    node, is_const = types.strip(reference)
    while node.get("tag") == "array_type":
        node, _ = types.strip(node.get("baseType"))
    is_container = CONTAINER.fullmatch(types.template(node))
    leads_elsewhere = re.search(r"\*|&|_ptr<|function<|span<|Map<", node.get("name", ""))
    return is_const and bool("encoding" in node or (is_container and not leads_elsewhere))
