"""Fits a declaration to the dummy arguments of a procedure."""

import functools
from dataclasses import dataclass, replace

from ..._declaration import Declaration, Parameter, format_shape, result_name
from ..._extent import Extent, Operation
from ...errors import DeclarationError
from .. import matching
from ..matching import Actual
from . import bounds
from .lookup import Procedure
from .symbols import Symbol, numbers_of

NUMBERS = ("REAL", "COMPLEX", "INTEGER")


@dataclass(frozen=True)
class Argument:
    """One of the declaration's `everything`."""

    parameter: Parameter
    dummy: Symbol
    count: int
    """The scalars in an element. Several are the last extent of the declared shape."""
    shape: tuple[Extent, ...]
    """Of the array that Fortran is given."""

    @property
    def is_transposed(self) -> bool:
        """An element's scalars are adjacent in Fortran, and so cannot be NumPy's slowest axis."""
        return self.count > 1 and len(self.shape) > 1

    @property
    def is_copied(self) -> bool:
        is_wide = self.parameter.dtype == "bool" and self.dummy.type != "LOGICAL(1)"
        return is_wide or self.is_transposed or self.dummy.is_deferred

    @property
    def about(self) -> str:
        """How a message starts."""
        return f"'{self.parameter.name}' has the type '{spell(self.dummy)}'"

    @property
    def declared(self) -> str:
        return format_shape(self.parameter.shape) or "a scalar"

    def product(self) -> Extent:
        return functools.reduce(lambda a, b: Operation("*", a, b), self.shape)


@dataclass(frozen=True)
class Call:
    declaration: Declaration
    procedure: Procedure
    arguments: tuple[Argument, ...]
    result: Argument | None

    @property
    def everything(self) -> tuple[Argument, ...]:
        return (*self.arguments, self.result) if self.result else self.arguments


def only_fit(declaration: Declaration, procedures: list[Procedure]) -> Call:
    """Of the procedures behind a generic name, exactly one must fit."""
    if len(procedures) == 1:
        return fit(declaration, procedures[0])
    calls, problems = [], []
    for procedure in procedures:
        try:
            calls.append(fit(declaration, procedure))
        except DeclarationError as error:
            problems.append(f"{procedure.symbol.name}: {str(error).partition(': ')[2]}")
    # As in Fortran, an elemental procedure is the last choice.
    calls = [call for call in calls if not call.procedure.symbol.has("ELEMENTAL")] or calls
    if not calls:
        declaration.fail("\n  ".join(["no procedure of this generic name fits:", *problems]))
    if len(calls) > 1:
        names = " and ".join(call.procedure.symbol.name for call in calls)
        declaration.fail(f"{names} fit; name one, or give dtypes as in 'in float64 x'")
    return calls[0]


def fit(declaration: Declaration, procedure: Procedure) -> Call:
    dummies = passed_dummies(declaration, procedure)
    results = [procedure.result] if procedure.result else []
    for symbol in dummies + results:
        if symbol.type.startswith(NUMBERS) and not numbers_of(symbol, procedure.scope):
            remedy = "load a small function that converts from kind 4 or 8"
            declaration.fail(f"'{symbol.name}' has the type '{spell(symbol)}'; {remedy}")
    spelling = {parameter.name.lower(): parameter.name for parameter in declaration.parameters}
    actuals = [actual_of(d, procedure, spelling.get(d.name, d.name)) for d in dummies]
    returned = [actual_of(result, procedure, "") for result in results]
    if procedure.symbol.has("ELEMENTAL"):
        declaration = with_elemental_result(declaration, actuals, returned)
    resolved = matching.resolve(declaration, actuals, returned)
    triples = zip(resolved.everything, dummies + results, actuals + returned, strict=False)
    arguments = [argument_of(resolved, procedure, *triple) for triple in triples]
    if procedure.symbol.has("ELEMENTAL"):
        check_conformance(resolved, arguments)
    resolved = resolved.with_everything([argument.parameter for argument in arguments])
    result = arguments.pop() if resolved.results else None
    return Call(resolved, procedure, tuple(arguments), result)


def passed_dummies(declaration: Declaration, procedure: Procedure) -> list[Symbol]:
    """An optional one is left out at the end, or if the declaration names a later one instead."""
    names = [parameter.name.lower() for parameter in declaration.parameters]
    passed: list[Symbol] = []
    for index, dummy in enumerate(procedure.dummies):
        later = [other.name for other in procedure.dummies[index + 1 :]]
        is_skipped = len(passed) >= len(names) or names[len(passed)] in later
        if not (dummy.has("OPTIONAL") and is_skipped and dummy.name not in names):
            passed.append(dummy)
    return passed


def spell(symbol: Symbol) -> str:
    if not symbol.type:
        return "procedure" if symbol.details else "label"
    words = [
        symbol.type.lower(),
        *([f"dimension({bounds.spell(symbol.axes)})"] * bool(symbol.axes)),
    ]
    return ", ".join([*words, *map(str.lower, symbol.attributes)])


def actual_of(symbol: Symbol, procedure: Procedure, name: str) -> Actual:
    numbers = numbers_of(symbol, procedure.scope)
    # Nothing tells who owns what a function points to, or which type it allocates.
    if symbol.has("POINTER") and symbol is procedure.result:
        numbers = None
    if symbol.is_deferred and symbol.type.startswith("CLASS"):
        numbers = None
    return Actual(
        spell(symbol),
        numbers[0] if numbers and numbers[1] else None,
        name,
        by_value=symbol.has("VALUE"),
        count=numbers[1] if numbers and numbers[1] else 1,
        is_array=bool(symbol.axes) or procedure.symbol.has("ELEMENTAL"),
        read_only=symbol.has("INTENT(IN)") and not symbol.has("POINTER"),
    )


def with_elemental_result(
    declaration: Declaration, actuals: list[Actual], returned: list[Actual]
) -> Declaration:
    if declaration.results is not None or not returned:
        return declaration
    pairs = zip(declaration.parameters, actuals, strict=False)
    shapes = [p.shape[:-1] if actual.count > 1 else p.shape for p, actual in pairs]
    shape = max(shapes, key=len, default=()) + (returned[0].count,) * (returned[0].count > 1)
    return replace(declaration, results=(Parameter("out", result_name(0), shape),))


def check_conformance(declaration: Declaration, arguments: list[Argument]) -> None:
    widest = max(arguments, key=lambda argument: len(argument.shape))
    for argument in arguments:
        is_spread = not argument.shape and not argument.parameter.is_output
        is_spread &= argument.dummy.has("INTENT(IN)") or argument.dummy.has("VALUE")
        if argument.shape != widest.shape and not is_spread:
            declaration.fail(
                f"it is elemental, so '{argument.parameter.name}' needs the shape "
                f"of '{widest.parameter.name}', but is declared as {argument.declared}"
            )


def argument_of(
    declaration: Declaration,
    procedure: Procedure,
    parameter: Parameter,
    dummy: Symbol,
    actual: Actual,
) -> Argument:
    shape = parameter.shape[:-1] if actual.count > 1 else parameter.shape
    argument = Argument(parameter, dummy, actual.count, shape if actual.is_array else ())
    if problem := role_problem(argument) or rank_problem(argument, dummy is procedure.result):
        declaration.fail(f"{argument.about}, {problem}")
    read_only = parameter.read_only or (argument.is_copied and not parameter.is_output)
    is_reversed = actual.count == 1 and actual.is_array
    parameter = replace(parameter, read_only=read_only, column_major=is_reversed)
    return replace(argument, parameter=parameter)


def role_problem(argument: Argument) -> str | None:
    role = argument.parameter.role
    if argument.dummy.has("INTENT(OUT)") and role not in ("out", "work"):
        return f"which takes no value, but is declared as '{role}'; declare it as 'out' or 'work'"
    return None


def rank_problem(argument: Argument, is_result: bool) -> str | None:
    axes, count, declared = argument.dummy.axes, argument.count, argument.declared
    if count > 1 and (axes or argument.shape) and argument.parameter.shape[-1:] != (count,):
        return (
            f"whose elements are {count} numbers, but is declared as {declared}; add a last {count}"
        )
    # Fortran lets an array stand for an explicit one of any rank.
    is_any_rank = argument.dummy.has_bounds and not is_result and bool(argument.shape)
    if not axes or axes == [".."] or len(axes) == len(argument.shape) or is_any_rank:
        return None
    extents = [*"nmkjihgfedcbazy"[: len(axes)], *[str(count)] * (count > 1)]
    example = f"{'-> ' if is_result else argument.parameter.name}[{', '.join(extents)}]"
    return f"but is declared as {declared}; give it a shape like '{example}'"
