"""Pairs what a declaration lists with the parameters and the fields that the source has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar, cast

from .._declaration import Declaration, Member, Struct
from .actuals import Actual

A = TypeVar("A", bound=Actual)
Held = TypeVar("Held", bound=Actual, covariant=True)


@dataclass(frozen=True)
class Pair(Generic[Held]):
    actual: Held
    index: int | None
    """Among the declaration's parameters. None for a struct that is given by its fields."""
    fields: "tuple[Pair[Held], ...]" = ()

    def leaves(self) -> Iterator[tuple[int, Held]]:
        if self.index is not None:
            yield self.index, self.actual
        for field in self.fields:
            yield from field.leaves()


def pair_up(declaration: Declaration, actuals: Sequence[A]) -> list[Pair[A]]:
    """One for each parameter of the function."""
    check_order(declaration, actuals)
    return [pair(declaration, *both) for both in zip(declaration.members, actuals, strict=True)]


def flatten(declaration: Declaration, actuals: Sequence[A]) -> list[A]:
    """One for each parameter of the declaration."""
    return [actual for top in pair_up(declaration, actuals) for _, actual in top.leaves()]


def listed(actuals: Sequence[Actual]) -> str:
    return ", ".join(f"{actual.text} {actual.name}".strip() for actual in actuals)


def check_order(declaration: Declaration, actuals: Sequence[Actual]) -> None:
    if len(actuals) != len(declaration.members):
        declaration.fail(
            f"the declaration has {len(declaration.members)} parameters, "
            f"but the function takes {len(actuals)}: ({listed(actuals)})"
        )
    names = [actual.name for actual in actuals]
    for index, name in enumerate(map(declaration.name_of, declaration.members)):
        if name in names and names[index] != name:
            declaration.fail(
                f"'{name}' is declared in the place of '{names[index]}'; "
                f"follow the order of the function: ({listed(actuals)})"
            )


def pair(declaration: Declaration, member: Member, actual: A) -> Pair[A]:
    if not isinstance(member, Struct):
        return Pair(actual, member)
    fields = cast(list[A], actual.fields()) if actual.fields else []
    if not fields:
        remedy = "list fields only for a struct that a source of C, C++ or Fortran defines"
        if actual.dtype == "":
            remedy = f"in C, name the struct as in '{member.name} = struct Params {{...}}'"
        declaration.fail(f"'{member.name}' has the type '{actual.text}'; {remedy}")
    if actual.by_value or actual.read_only:
        fields = [field.sealed() for field in fields]
    chosen = zip(member.members, choose(declaration, member, fields), strict=True)
    return Pair(actual, None, tuple(pair(declaration, *both) for both in chosen))


def choose(declaration: Declaration, struct: Struct, fields: list[A]) -> list[A]:
    def fail(problem: str) -> NoReturn:
        declaration.fail(f"{problem}; the fields of '{struct.name}' are {{{listed(fields)}}}")

    chosen: list[A] = []
    for name in struct.fields:
        field = next((field for field in fields if field.is_named(name)), None)
        if not field or field in chosen:
            fail(f"the field '{name}' is listed twice" if field else f"there is no field '{name}'")
        chosen.append(field)
    missing = [field.name or field.text for field in fields if field not in chosen]
    if missing and not struct.is_partial:
        fail(f"list '{missing[0]}' too, or end the list with '...' to leave the rest as they start")
    return chosen
