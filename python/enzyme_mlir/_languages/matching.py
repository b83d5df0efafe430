"""Checks a declaration against what the source says of a function, and fills in its types."""

import math
from collections.abc import Sequence
from dataclasses import replace

from .. import _extent
from .._declaration import FLOATS, INTEGERS, Declaration, Parameter, format_shape, result_name
from .._extent import Extent
from .actuals import Actual
from .structs import flatten, listed

ADAPTER = "enzyme_mlir_target"


def resolve(
    declaration: Declaration, parameters: Sequence[Actual], results: Sequence[Actual]
) -> Declaration:
    pairs = [*zip(declaration.parameters, flatten(declaration, parameters), strict=True)]
    pairs += pair_results(declaration, results)
    resolved = declaration.with_everything([match(declaration, *pair) for pair in pairs])
    if not resolved.outputs:
        declaration.fail("it has no result, and no parameter is declared as 'out' or 'inout'")
    return resolved


def pair_results(
    declaration: Declaration, actuals: Sequence[Actual]
) -> list[tuple[Parameter, Actual]]:
    declared = declaration.results
    if declared is None:
        declared = tuple(
            Parameter("out", result_name(index), actual.implied_shape)
            for index, actual in enumerate(actuals)
        )
    if not declared:
        return []
    if len(declared) != len(actuals):
        returned = ", ".join(actual.text for actual in actuals) or "nothing"
        declaration.fail(f"the declaration has {len(declared)} results, but it returns {returned}")
    return [(p, replace(a, by_value=False)) for p, a in zip(declared, actuals, strict=True)]


def match(declaration: Declaration, parameter: Parameter, actual: Actual) -> Parameter:
    dtype = actual.dtype or parameter.dtype
    if problem := type_problem(parameter, actual, dtype) or shape_problem(parameter, actual):
        declaration.fail(f"'{parameter.name}' has the type '{actual.text}', {problem}")
    return replace(parameter, dtype=dtype, read_only=actual.read_only or actual.by_value)


def type_problem(parameter: Parameter, actual: Actual, dtype: str) -> str | None:
    role, name = parameter.role, parameter.name
    if actual.dtype is None and actual.fields and (fields := actual.fields()):
        return (
            f"which is not made of one kind of number; give each field a role, as in "
            f"'{name} = {{size n, in x[n]}}'. Its fields are {{{listed(fields)}}}"
        )
    if actual.dtype is None and name.startswith("result") and actual.text.endswith("*"):
        return "whose owner is unknown; drop it with '-> void', or load a function that copies it"
    if actual.dtype is None:
        return "which is not made of one kind of number; load a small function that builds it"
    if not dtype:
        return f"which does not tell its dtype; declare it like '{role} float64 {name}'"
    if parameter.dtype and parameter.dtype != dtype:
        return f"which holds {dtype}, but is declared as {parameter.dtype}"
    if role == "size" and dtype not in INTEGERS:
        return "but a size is an integer; declare it as 'in' or 'const'"
    if role == "in" and dtype not in FLOATS:
        return "which has no derivative; declare it as 'const' or 'size'"
    if role in ("out", "inout") and (actual.by_value or actual.read_only):
        return f"through which the function cannot return anything, but is declared as '{role}'"
    if role != "size" and isinstance(parameter.default, float) and dtype not in FLOATS:
        return f"but its default is {parameter.default}"
    return None


def generic_count(shape: Sequence[Extent]) -> int | None:
    """Its elements where all sizes are a large prime, which shows what holds for all sizes."""
    sizes = dict.fromkeys((name for extent in shape for name in _extent.names(extent)), 1_000_003)
    try:
        return int(math.prod(_extent.evaluate(extent, sizes) for extent in shape))
    except ZeroDivisionError:
        return None


def is_fixed(shape: Sequence[Extent]) -> bool:
    return not any(map(_extent.names, shape))


def shape_problem(parameter: Parameter, actual: Actual) -> str | None:
    count = generic_count(parameter.shape)
    if count is None:
        return None
    declared = format_shape(parameter.shape) or "a scalar"
    if not actual.is_array and count != actual.count:
        numbers = f"{actual.count} numbers" if actual.count > 1 else "one number"
        return f"which is {numbers}, but is declared as {declared}"
    if actual.room and (not parameter.shape or (count > actual.room and is_fixed(parameter.shape))):
        return f"which is {actual.room} numbers, but is declared as {declared}"
    # No element may reach from one index of the first axis into the next.
    is_whole = len(parameter.shape) < 2 or count == (actual.room or actual.count)
    if (count if is_whole else generic_count(parameter.shape[1:]) or 0) % actual.count:
        return (
            f"whose elements are {actual.count} numbers each, but is declared as {declared}; "
            f"end its shape in {actual.count}"
        )
    return None


def variable(index: int) -> str:
    """The adapter's name for one of `everything`. Its first extent has the suffix `_0`."""
    return f"enzyme_mlir_{index}"


def adapter_slots(declaration: Declaration) -> list[tuple[str, bool]]:
    """The name of each of the adapter's parameters, and whether it is a pointer."""
    slots = []
    for index, parameter in enumerate(declaration.everything):
        name = variable(index)
        slots.append((name, parameter.role != "size"))
        slots += [(f"{name}_{axis}", False) for axis in range(len(parameter.shape))]
    return slots


def adapter_positions(declaration: Declaration) -> list[int]:
    """Where each of `everything` is among them."""
    names = [name for name, _ in adapter_slots(declaration)]
    return [names.index(variable(index)) for index in range(len(declaration.everything))]


def adapter_parameters(declaration: Declaration) -> str:
    """In C or C++, with no header."""
    return ", ".join(
        f"void *{name}" if is_pointer else f"__INT64_TYPE__ {name}"
        for name, is_pointer in adapter_slots(declaration)
    )
