"""Fits a declaration to the dummy arguments of a procedure."""

import functools
from dataclasses import dataclass, replace

from ..._declaration import Declaration, Parameter, format_shape, result_name
from ..._extent import Extent, Operation
from ...errors import DeclarationError
from .. import matching
from ..structs import Pair, flatten, pair_up
from .components import Entity, entity, spell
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
    is_component: bool = False

    @property
    def is_transposed(self) -> bool:
        """An element's scalars are adjacent in Fortran, and so cannot be NumPy's slowest axis."""
        return self.count > 1 and len(self.shape) > 1

    @property
    def is_copied(self) -> bool:
        is_wide = self.parameter.dtype == "bool" and self.dummy.type != "LOGICAL(1)"
        return is_wide or self.is_transposed or self.dummy.is_deferred or self.is_component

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
    pairs: tuple[Pair[Entity], ...]
    """One for each dummy that is passed."""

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
            problems.append(f"{procedure.symbol.name}: {declaration.reason_of(error)}")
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
    spelling = {name.lower(): name for name in map(declaration.name_of, declaration.members)}
    actuals = [actual_of(d, procedure, spelling.get(d.name, d.name)) for d in dummies]
    returned = [actual_of(result, procedure, "") for result in results]
    if procedure.symbol.has("ELEMENTAL"):
        declaration = with_elemental_result(declaration, actuals, returned)
    resolved = matching.resolve(declaration, actuals, returned)
    pairs = zip(resolved.everything, flatten(resolved, actuals) + returned, strict=False)
    arguments = [argument_of(resolved, procedure, *pair) for pair in pairs]
    if procedure.symbol.has("ELEMENTAL"):
        check_conformance(resolved, arguments)
    resolved = resolved.with_everything([argument.parameter for argument in arguments])
    result = arguments.pop() if resolved.results else None
    return Call(resolved, procedure, tuple(arguments), result, tuple(pair_up(resolved, actuals)))


def passed_dummies(declaration: Declaration, procedure: Procedure) -> list[Symbol]:
    """An optional one is left out at the end, or if the declaration names a later one instead."""
    names = [declaration.name_of(member).lower() for member in declaration.members]
    passed: list[Symbol] = []
    for index, dummy in enumerate(procedure.dummies):
        later = [other.name for other in procedure.dummies[index + 1 :]]
        is_skipped = len(passed) >= len(names) or names[len(passed)] in later
        if not (dummy.has("OPTIONAL") and is_skipped and dummy.name not in names):
            passed.append(dummy)
    return passed


def actual_of(symbol: Symbol, procedure: Procedure, name: str) -> Entity:
    actual = entity(symbol, procedure.scope, name)
    if symbol is procedure.result:
        # Nothing tells who owns what a function points to.
        actual = replace(actual, dtype=None if symbol.has("POINTER") else actual.dtype, fields=None)
    return replace(actual, is_array=True) if procedure.symbol.has("ELEMENTAL") else actual


def with_elemental_result(
    declaration: Declaration, actuals: list[Entity], returned: list[Entity]
) -> Declaration:
    if declaration.results is not None or not returned:
        return declaration
    pairs = zip(declaration.parameters, flatten(declaration, actuals), strict=True)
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
    actual: Entity,
) -> Argument:
    dummy = actual.symbol
    is_component = not any(dummy is own for own in (*procedure.dummies, procedure.result))
    shape = parameter.shape[:-1] if actual.count > 1 else parameter.shape
    argument = Argument(
        parameter, dummy, actual.count, shape if actual.is_array else (), is_component
    )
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
    is_any_rank &= not argument.is_component
    if not axes or axes == [".."] or len(axes) == len(argument.shape) or is_any_rank:
        return None
    extents = [*"nmkjihgfedcbazy"[: len(axes)], *[str(count)] * (count > 1)]
    example = f"{'-> ' if is_result else argument.parameter.name}[{', '.join(extents)}]"
    return f"but is declared as {declared}; give it a shape like '{example}'"
