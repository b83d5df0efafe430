"""Writes the adapter in Fortran, so that Flang passes each argument as the procedure takes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from ..matching import ADAPTER, adapter_parameters, variable
from ..structs import Pair
from . import interface
from .components import Entity
from .dummies import Argument, Call
from .extents import Check
from .symbols import Symbol

UNIT, TARGET, CHECK = "enzyme_mlir_adapter", "enzyme_mlir_call", "enzyme_mlir_check"
INTRINSICS = ("allocated", "associated", "reshape")
BLANKS = {"LOGICAL": ".false.", "CHARACTER": "''"}


@dataclass(frozen=True)
class Slot:
    """An argument with the adapter's names for it."""

    argument: Argument
    memory: str
    component: str = ""
    """Such as `a%b%c`."""

    @property
    def extents(self) -> list[str]:
        return [f"{self.memory}_{axis}" for axis in range(len(self.argument.shape))]

    @property
    def stored_extents(self) -> list[str]:
        return self.extents[::-1] if self.argument.is_transposed else self.extents

    @property
    def all_extents(self) -> list[str]:
        return [f"{self.memory}_{axis}" for axis in range(len(self.argument.parameter.shape))]

    @property
    def type(self) -> str:
        return self.argument.dummy.type.replace("CLASS", "TYPE")

    @property
    def actual(self) -> str:
        if self.component:
            return self.component
        is_size = self.argument.parameter.role == "size"
        return f"{self.memory}_copy" if is_size or self.argument.is_copied else self.memory

    @property
    def lent(self) -> str:
        """The first target of a pointer, which the procedure may free or replace."""
        return f"{self.memory}_lent"

    def reordered(self, array: str, extents: Sequence[str]) -> str:
        if not self.argument.is_transposed:
            return array
        order = ", ".join(map(str, range(len(extents), 0, -1)))
        return f"reshape({array}, [{', '.join(extents)}], order=[{order}])"


def parenthesized(items: Sequence[str]) -> str:
    return f"({', '.join(items)})" if items else ""


def struct_name(position: int) -> str:
    return f"enzyme_mlir_struct{position}"


def designators(pair: Pair[Entity], owner: str) -> Iterator[tuple[int, str]]:
    """Of the components that the declaration lists, with the index of each."""
    for field in pair.fields:
        place = f"{owner}%{field.actual.name}"
        yield from designators(field, place) if field.index is None else [(field.index, place)]


def clear(actual: Entity, place: str, listed: Sequence[str]) -> Iterator[str]:
    """Sets what is neither listed nor has a default, which would be undefined."""
    symbol = actual.symbol
    if place in listed or " init:" in symbol.details or symbol.has("ALLOCATABLE"):
        return
    if symbol.has("POINTER"):
        yield f"nullify({place})"
    elif symbol.derived_type:
        for field in actual.fields() if actual.fields else ():
            yield from clear(cast(Entity, field), f"{place}%{field.name}", listed)
    elif not symbol.has("PRIVATE"):
        yield f"{place} = {BLANKS.get(symbol.type.partition('(')[0], '0')}"


def text(call: Call, checks: list[Check]) -> str:
    modules = call.procedure.modules
    parent = ":".join(modules[:1] + modules[1:][-1:])
    places = dict(d for i, pair in enumerate(call.pairs) for d in designators(pair, struct_name(i)))
    slots = [Slot(a, variable(i), places.get(i, "")) for i, a in enumerate(call.everything)]
    lines = [f"submodule ({parent}) {UNIT}" if modules else f"module {UNIT}", "contains"]
    lines += target(call, slots, bool(checks))
    if checks:
        lines += checker(call, slots, checks)
    return "\n".join([*lines, "end", ""])


def entry(call: Call) -> str:
    """In C, since Fortran would not let it have bind(c) if a derived type lacks that."""
    symbol = f"_QM{'S'.join([*call.procedure.modules, UNIT])}P{TARGET}"
    parameters = adapter_parameters(call.declaration)
    names = ", ".join(parameter.split()[-1].lstrip("*") for parameter in parameters.split(","))
    return f"void {symbol}({parameters});\nvoid {ADAPTER}({parameters}) {{ {symbol}({names}); }}\n"


def target(call: Call, slots: list[Slot], is_checked: bool) -> Iterator[str]:
    """It is recursive so that no flag makes its variables static."""
    procedure, passed = call.procedure, slots[: len(call.arguments)]
    names = [name for slot in slots for name in (slot.memory, *slot.all_extents)]
    yield f"recursive subroutine {TARGET}({', '.join(names)})"
    dummies = [pair.actual.symbol for pair in call.pairs]
    structs = {struct_name(i): p.actual for i, p in enumerate(call.pairs) if p.index is None}
    variables = {slot.memory: slot.argument.dummy for slot in slots}
    variables |= {name: struct.symbol for name, struct in structs.items()}
    users = [Symbol(name, (), f"ObjectEntity type: {s.type}") for name, s in variables.items()]
    yield from interface.surroundings(procedure.scope, users)
    taken = {procedure.symbol.name, *(user.derived_type for user in users)}
    yield f"intrinsic :: {', '.join(name for name in INTRINSICS if name not in taken)}"
    if not procedure.modules:
        yield from interface.interface_block(procedure, dummies)
    for slot in slots:
        yield from declarations(slot, slot in passed)
    for name, struct in structs.items():
        yield f"type({struct.symbol.derived_type}), target :: {name}"
    for name, struct in structs.items():
        yield from clear(struct, name, [slot.component for slot in slots])
    for slot in passed:
        yield from copy_in(slot)
    actuals = [
        f"{p.actual.symbol.name}={struct_name(i) if p.index is None else slots[p.index].actual}"
        for i, p in enumerate(call.pairs)
    ]
    if is_checked:
        extents = [extent for slot in passed for extent in slot.extents]
        yield f"call {CHECK}({', '.join(extents + actuals)})"
    yield from invocation(call, f"{procedure.symbol.name}({', '.join(actuals)})", slots[-1])
    for slot in passed:
        if slot.argument.is_copied and slot.argument.parameter.is_output:
            yield from copy_out(call, slot)
    yield from release([slot for slot in passed if slot.argument.dummy.has("POINTER")])
    yield "end subroutine"


def release(pointers: list[Slot]) -> Iterator[str]:
    """Frees the first targets that are still in use. The procedure may have swapped them."""
    for slot in pointers:
        alike = [p for p in pointers if (p.type, len(p.extents)) == (slot.type, len(slot.extents))]
        is_alive = " .or. ".join(f"associated({other.actual}, {slot.lent})" for other in alike)
        yield f"if (.not. ({is_alive})) nullify({slot.lent})"
    for slot in pointers:
        yield f"if (associated({slot.lent})) deallocate({slot.lent})"


def declarations(slot: Slot, is_passed: bool) -> Iterator[str]:
    argument, deferred = slot.argument, parenthesized([":"] * len(slot.extents))
    is_size = argument.parameter.role == "size"
    for name in [slot.memory] if is_size else slot.all_extents:
        yield f"integer(8), value :: {name}"
    if not is_size:
        stored = "logical(1)" if argument.parameter.dtype == "bool" else slot.type
        target = ", target" if argument.dummy.has("TARGET") else ""
        yield f"{stored}{target} :: {slot.memory}{parenthesized(slot.stored_extents)}"
    if not is_passed:
        return
    if argument.dummy.has("POINTER"):
        contiguous = ", contiguous" if argument.dummy.has("CONTIGUOUS") else ""
        for name in [slot.lent] if slot.component else [slot.lent, slot.actual]:
            yield f"{slot.type}, pointer{contiguous} :: {name}{deferred}"
    elif slot.actual != slot.memory and not slot.component:
        allocatable = ", allocatable" if is_allocated(slot) else ""
        yield f"{slot.type}{allocatable} :: {slot.actual}{deferred}"


def is_allocated(slot: Slot) -> bool:
    return bool(slot.extents and not slot.component) or slot.argument.dummy.is_deferred


def copy_in(slot: Slot) -> Iterator[str]:
    dummy = slot.argument.dummy
    if dummy.has("POINTER"):
        yield f"nullify({slot.actual}, {slot.lent})"
    if slot.actual == slot.memory or (dummy.is_deferred and dummy.has("INTENT(OUT)")):
        return
    if is_allocated(slot):
        yield f"allocate({slot.actual}{parenthesized(slot.extents)})"
    whole = parenthesized([":"] * len(slot.extents))
    yield f"{slot.actual}{whole} = {slot.reordered(slot.memory, slot.extents)}"
    if dummy.has("POINTER"):
        yield f"{slot.lent} => {slot.actual}"


def invocation(call: Call, expression: str, last: Slot) -> Iterator[str]:
    if not call.procedure.result:
        yield f"call {expression}"
    elif call.result and not call.result.shape:
        yield f"{last.memory} = {expression}"
    else:
        yield f"associate (enzyme_mlir_result => {expression})"
        if call.result:
            yield from store(call, last, "enzyme_mlir_result")
        yield "end associate"


def copy_out(call: Call, slot: Slot) -> Iterator[str]:
    dummy, name = slot.argument.dummy, slot.argument.parameter.name
    if dummy.is_deferred:
        test = "associated" if dummy.has("POINTER") else "allocated"
        message = literal(call, f"'{name}' is not {test} after the call")
        yield f"if (.not. {test}({slot.actual})) error stop {message}"
        yield from store(call, slot, slot.actual)
    else:
        yield f"{slot.memory} = {slot.reordered(slot.actual, slot.stored_extents)}"


def store(call: Call, slot: Slot, array: str) -> Iterator[str]:
    """The procedure has chosen the shape of `array`."""
    for axis, extent in enumerate(slot.extents):
        yield from comparison(call, Check(slot.argument, axis), array, extent)
    yield f"{slot.memory} = {slot.reordered(array, slot.stored_extents)}"


def checker(call: Call, slots: list[Slot], checks: list[Check]) -> Iterator[str]:
    """Has the procedure's own declarations, so its dummies get the same extents."""
    procedure, passed = call.procedure, slots[: len(call.arguments)]
    extents = [extent for slot in passed for extent in slot.extents]
    names = extents + [dummy.name for dummy in procedure.dummies]
    yield f"recursive subroutine {CHECK}({', '.join(names)})"
    dummies = [pair.actual.symbol for pair in call.pairs]
    yield from interface.specification(procedure, dummies, ("ALLOCATABLE", "POINTER"))
    yield f"integer(8), value :: {', '.join(extents)}"
    for check in checks:
        slot = next(slot for slot in passed if slot.argument is check.argument)
        declared = " * ".join(slot.extents) if check.axis is None else slot.extents[check.axis]
        yield from comparison(call, check, check.argument.dummy.name, declared)
    yield "end subroutine"


def comparison(call: Call, check: Check, array: str, declared: str) -> Iterator[str]:
    name, axis = check.argument.parameter.name, check.axis
    found = f"size({array}{'' if axis is None else f', dim={axis + 1}'}, kind=8)"
    place = "" if axis is None or len(check.argument.shape) == 1 else f" along axis {axis}"
    start = literal(call, f"in Fortran, '{name}' has ")
    middle = f'" elements{place}, but its declared {check.argument.declared} has "'
    yield from ("block", "intrinsic :: size, trim", "character(1000) :: enzyme_mlir_text")
    yield f"if ({found} /= {declared}) then"
    yield f"write (enzyme_mlir_text, '(a, i0, a, i0)') {start}, {found}, {middle}, {declared}"
    yield from ("error stop trim(enzyme_mlir_text)", "end if", "end block")


def literal(call: Call, message: str) -> str:
    """runtime/fortran.cpp passes on a text with this start as it is."""
    return f'"EnzymeMLIR: {call.declaration.function}: {message}"'
