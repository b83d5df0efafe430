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
    tables: dict[int, str] = field(default_factory=dict)
    """The table of each array that is passed as rows."""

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
        if self.declaration.parameters[index].role != "size":
            self.pointers[index] = place
        return self.rows(index) if actual.pointers == 2 else self.memory(index)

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

    def rows(self, index: int) -> str:
        """Returns the name of a table."""
        parameter, name = self.declaration.parameters[index], variable(index)
        if len(parameter.shape) < 2:
            problem = f"'{parameter.name}' points to rows, so give it a shape like [n, m]"
            self.declaration.fail(problem)
        table = self.tables[index] = f"{name}_rows"
        self.before.append(f"void **{table} = enzyme_mlir_rows({self.block(index)});")
        return table

    def block(self, index: int) -> str:
        name = variable(index)
        return f"{name}, {name}_0, {bytes_of(index, self.declaration.parameters[index], 1)}"

    def partners(self, index: int) -> list[int]:
        """The arrays that this field may end up with. The rows of an input are never reordered."""
        parameters, is_table = self.declaration.parameters, index in self.tables
        return [
            other
            for other in self.pointers
            if parameters[other].dtype == parameters[index].dtype
            and (other in self.tables) == is_table
            and not (is_table and parameters[other].role in ("in", "const"))
        ]

    def follow(self, index: int) -> Iterator[str]:
        """Saves what the field of an output leads to, unless that is the output's own memory."""
        parameters, name = self.declaration.parameters, variable(index)
        now, length = f"{name}_now", bytes_of(index, parameters[index])
        yield f"void *{now} = 0;"
        for other in self.partners(index):
            given = self.tables.get(other, variable(other))
            is_alike = f"{length} == {bytes_of(other, parameters[other])}"
            is_held = f"(void *){self.pointers[index]} == {given}"
            yield f"if ({is_held} && {is_alike}) {now} = {variable(other)};"
        yield f"enzyme_mlir_expect({now} != 0, {quoted(parameters[index])});"
        yield f"void *{name}_saved = {now} == {name} ? 0 : enzyme_mlir_save({now}, {length});"

    def finish(self) -> Iterator[str]:
        parameters = self.declaration.parameters
        outputs = [index for index in self.pointers if parameters[index].is_output]
        partners = {other for index in outputs for other in self.partners(index)}
        yield from self.after
        for index, table in self.tables.items():
            if parameters[index].is_output or index in partners:
                name = quoted(parameters[index])
                yield f"enzyme_mlir_order({table}, {self.block(index)}, {name});"
        for index in outputs:
            yield from self.follow(index)
        for index in outputs:
            name, length = variable(index), bytes_of(index, parameters[index])
            yield f"enzyme_mlir_restore({name}, {name}_saved, {length});"
        yield from (f"__builtin_free({table});" for table in self.tables.values())
