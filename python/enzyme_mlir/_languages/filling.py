"""The lines of an adapter that fill structs and tables of rows. They are both C and C++."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._declaration import Declaration, Parameter
from .actuals import Actual
from .debug_types import Typed
from .matching import variable
from .structs import Pair

TYPES = {"float32": "float", "float64": "double", "bool": "enzyme_mlir_bool"} | {
    f"{sign}int{bits}": f"__{sign.upper()}INT{bits}_TYPE__"
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}


def count_of(index: int, parameter: Parameter, first_axis: int = 0) -> str:
    axes = range(first_axis, len(parameter.shape))
    return " * ".join(f"{variable(index)}_{axis}" for axis in axes) or "1"


def bytes_of(index: int, parameter: Parameter, first_axis: int = 0) -> str:
    return f"{count_of(index, parameter, first_axis)} * sizeof({TYPES[parameter.dtype]})"


def quoted(parameter: Parameter) -> str:
    return json.dumps(parameter.name, ensure_ascii=False)


@dataclass
class Filling:
    """Fields are set by memcpy, which minds neither `const` nor the rules of aliasing."""

    declaration: Declaration
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    pointers: dict[int, str] = field(default_factory=dict)
    """The field that leads to each array. A function may swap those, as for time steps."""

    def struct(self, pair: Pair[Actual], type_: str) -> str:
        """Returns the name of a variable of this type, with the fields of `pair`."""
        name = f"enzyme_mlir_struct{len(self.before)}"
        self.before.append(f"{type_} {name}{self.initializer(type_)};")
        self.fill(pair, name)
        return name

    def initializer(self, type_: str) -> str:
        return " = {}"

    def fill(self, struct: Pair[Actual], owner: str) -> None:
        for pair in struct.fields:
            actual, place = pair.actual, f"{owner}.{pair.actual.name}"
            if pair.index is None and isinstance(actual, Typed) and actual.pointers:
                self.point(place, "&" + self.struct(pair, f"__typeof_unqual__(*{place})"))
            elif pair.index is None:
                self.fill(pair, place)
            elif not isinstance(actual, Typed):
                self.container(pair.index, actual, place)
            elif actual.pointers:
                self.point(place, self.address(pair.index, actual, place))
            else:
                self.copy(pair.index, actual, place)

    def container(self, index: int, actual: Actual, place: str) -> None:
        """Only C++ has any."""

    def point(self, place: str, address: str) -> None:
        self.before.append(f"enzyme_mlir_point((void *)&{place}, {address});")

    def address(self, index: int, actual: Typed, place: str) -> str:
        if actual.pointers == 2:
            return self.rows(index, place)
        if self.declaration.parameters[index].role != "size":
            self.pointers[index] = place
        return self.memory(index)

    def memory(self, index: int) -> str:
        parameter, name = self.declaration.parameters[index], variable(index)
        if parameter.role != "size":
            return name
        self.before.append(f"{TYPES[parameter.dtype]} {name}_size = {name};")
        return f"&{name}_size"

    def copy(self, index: int, actual: Typed, place: str) -> None:
        parameter, memory = self.declaration.parameters[index], self.memory(index)
        length = bytes_of(index, parameter)
        if actual.room:
            count = count_of(index, parameter)
            self.before.append(f"enzyme_mlir_fit({quoted(parameter)}, {count}, {actual.room});")
        self.before.append(f"__builtin_memcpy((void *)&{place}, {memory}, {length});")
        if parameter.is_output:
            self.after.append(f"__builtin_memcpy({memory}, (void *)&{place}, {length});")

    def rows(self, index: int, place: str = "") -> str:
        """Returns the name of a table. `place` is where the function has it, if in a field."""
        parameter, name = self.declaration.parameters[index], variable(index)
        if len(parameter.shape) < 2:
            problem = f"'{parameter.name}' points to rows, so give it a shape like [n, m]"
            self.declaration.fail(problem)
        block = f"{name}, {name}_0, {bytes_of(index, parameter, 1)}"
        self.before.append(f"void **{name}_rows = enzyme_mlir_rows({block});")
        if parameter.is_output:
            if place:
                kept = f"(void *){place} == {name}_rows"
                self.after.append(f"enzyme_mlir_expect({kept}, {quoted(parameter)});")
            self.after.append(f"enzyme_mlir_order({name}_rows, {block}, {quoted(parameter)});")
        self.after.append(f"__builtin_free({name}_rows);")
        return f"{name}_rows"

    def finish(self) -> Iterator[str]:
        """An output is what its field leads to after the call."""
        parameters = self.declaration.parameters
        outputs = [(i, parameters[i]) for i in self.pointers if parameters[i].is_output]
        yield from self.after
        for index, parameter in outputs:
            now, name = f"(void *){self.pointers[index]}", variable(index)
            length = bytes_of(index, parameter)
            alike = [
                f"({now} == {variable(other)} && {length} == {bytes_of(other, parameters[other])})"
                for other in self.pointers
                if parameters[other].dtype == parameter.dtype
            ]
            yield f"enzyme_mlir_expect({' || '.join(alike)}, {quoted(parameter)});"
            yield f"void *{name}_moved = {now} == {name} ? 0 : enzyme_mlir_save({now}, {length});"
        for index, parameter in outputs:
            name = variable(index)
            yield f"enzyme_mlir_restore({name}, {name}_moved, {bytes_of(index, parameter)});"
