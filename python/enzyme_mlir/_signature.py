"""From the arguments of a Python call to the sizes and arrays of a kernel, for any framework."""

import math
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _extent, _strays
from ._declaration import Declaration, Parameter, format_shape
from ._extent import Extent

T = TypeVar("T")
Shape = Sequence[Any]
"""Of integers, or of a framework's symbols for them."""

# Leaves room for the bytes of an element and the directions of vector mode.
MOST_ELEMENTS = 2**50


@dataclass(frozen=True)
class Inference:
    """How `size` is found: `extent` is linear in it, and is that of an input's axis."""

    size: str
    extent: Extent
    input: int
    axis: int

    def solve(self, shapes: Sequence[Shape], known: Mapping[str, Any]) -> Any:
        actual = shapes[self.input][self.axis]
        if self.extent == self.size:
            return actual
        offset = _extent.evaluate(self.extent, {**known, self.size: 0})
        slope = _extent.evaluate(self.extent, {**known, self.size: 1}) - offset
        return 0 if isinstance(slope, int) and slope == 0 else (actual - offset) // slope


@dataclass(frozen=True)
class Formula:
    """How `size` is found: the declaration gives it in terms of others."""

    size: str
    extent: Extent

    def solve(self, shapes: Sequence[Shape], known: Mapping[str, Any]) -> Any:
        return _extent.evaluate(self.extent, known)


def next_step(declaration: Declaration, known: list[str]) -> Inference | Formula | None:
    formulas = formulas_of(declaration)
    for size, extent in formulas.items():
        if size not in known and all(name in known for name in _extent.names(extent)):
            return Formula(size, extent)
    found = []
    for index, parameter in enumerate(declaration.inputs):
        for axis, extent in enumerate(parameter.shape):
            unknown = list(set(_extent.names(extent)) - set(known))
            size = unknown[0] if len(unknown) == 1 else ""
            if size and size not in formulas and _extent.degree(extent, size) == 1:
                found.append(Inference(size, extent, index, axis))
    # A bare name is the safest, since a product says nothing if a factor is zero.
    return min(found, key=lambda step: step.extent != step.size, default=None)


def formulas_of(declaration: Declaration) -> dict[str, Extent]:
    return {
        p.name: p.default
        for p in declaration.parameters
        if p.role == "size" and isinstance(p.default, str | _extent.Operation)
    }


def plan(declaration: Declaration) -> tuple[list[str], list[Inference | Formula]]:
    """The sizes that the caller must give, and the steps that find the others."""
    given: list[str] = []
    steps: list[Inference | Formula] = []
    known: list[str] = []
    defaults = {p.name for p in declaration.parameters if p.default is not None}
    while missing := [size for size in declaration.sizes if size not in known]:
        if step := next_step(declaration, known):
            steps.append(step)
            known.append(step.size)
            continue
        free = [size for size in missing if size not in formulas_of(declaration)]
        if not free:
            declaration.fail(f"the size '{missing[0]}' is defined in terms of itself")
        given.append(min(free, key=lambda size: size not in defaults))
        known.append(given[-1])
    return given, steps


class Signature:
    """The inputs and the sizes that no shape reveals are arguments, in the declared order."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.function = declaration.function
        self.inputs, self.outputs = declaration.inputs, declaration.outputs
        self.sizes = declaration.sizes
        self.given, self.steps = plan(declaration)
        taken = [p.name for p in declaration.parameters if p.is_input or p.name in self.given]
        self.names = list(dict.fromkeys(taken + self.given))
        self.defaults = {p.name: p.default for p in declaration.parameters if p.default is not None}
        self.input_positions = [self.names.index(p.name) for p in self.inputs]
        self.size_positions = [self.names.index(name) for name in self.given]
        self.limits: dict[str, int] = {}
        for p in (p for p in declaration.parameters if p.role == "size"):
            self.limits[p.name] = min(
                int(np.iinfo(p.dtype).max), self.limits.get(p.name, 2**63 - 1)
            )
        self.solved: dict[tuple[Any, ...], tuple[int, ...]] = {}

    def about(self, name: str) -> str:
        """How a message starts."""
        return f"{self.function}: argument '{name}'"

    def arrange(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
        """One value for each of `names`."""
        if len(args) == len(self.names) and not kwargs:
            return args
        if len(args) > len(self.names):
            raise self.misuse(f"got {len(args)} arguments", self.declaration.parameters)
        rest = self.names[len(args) :]
        for name in kwargs:
            if name not in rest:
                meant = [p for p in self.declaration.parameters if p.name == name]
                raise self.misuse(f"got '{name}'" + " twice" * (name in self.names), meant)
        for name in rest:
            if name not in kwargs and name not in self.defaults:
                raise self.misuse(f"'{name}' is missing")
        return [*args, *[kwargs[name] if name in kwargs else self.defaults[name] for name in rest]]

    def misuse(self, problem: str, meant: Sequence[Parameter] = ()) -> TypeError:
        """Says of those of `meant` that are no arguments why they are none."""
        reasons = {"size": "follows from the others", "out": "is returned"}
        notes = [
            f"; '{p.name}' {reasons.get(p.role, 'is made for you')}"
            for p in meant
            if p.name not in self.names
        ]
        usage = f"{self.function} takes ({', '.join(self.names)})"
        return TypeError(f"{usage}, but {problem}{''.join(notes)}")

    def integer(self, value: Any, name: str) -> int:
        try:
            return operator.index(value)
        except TypeError:
            kind = type(value).__name__
            message = f"{self.about(name)} is a size and must be an integer, but is a {kind}"
            raise TypeError(message) from None

    def given_sizes(self, values: Sequence[Any]) -> list[int]:
        """Those among the arranged `values`."""
        return [self.integer(values[index], self.names[index]) for index in self.size_positions]

    def solve(self, shapes: Sequence[Shape], given: Sequence[Any]) -> dict[str, Any]:
        """Finds every size. Only the ranks are checked, so this works on any symbols."""
        for parameter, shape in zip(self.inputs, shapes, strict=True):
            if len(shape) != len(parameter.shape):
                raise self.wrong_shape(parameter, shape, {})
        known = dict(zip(self.given, given, strict=True))
        for step in self.steps:
            known[step.size] = step.solve(shapes, known)
        return known

    def sizes_for(self, shapes: Sequence[Shape], given: Sequence[Any]) -> tuple[Any, ...]:
        """The kernel's sizes, if the shapes of the inputs fit the declaration."""
        try:
            known = self.solve(shapes, given)
            self.check_shapes(shapes, known)
            self.check_ranges(known)
        except ZeroDivisionError:
            raise self.zero_divisor() from None
        return tuple(known[name] for name in self.sizes)

    def known_sizes(self, shapes: Sequence[Shape], given: Sequence[int]) -> tuple[int, ...]:
        """Does what `sizes_for` does, but only once for the same integers."""
        key = (*shapes, *given)
        sizes = self.solved.get(key)
        if sizes is None:
            sizes = self.sizes_for(shapes, given)
            remember(self.solved, key, sizes)
        return sizes

    def check_shapes(self, shapes: Sequence[Shape], known: Mapping[str, Any]) -> None:
        for parameter, shape in zip(self.inputs, shapes, strict=True):
            for extent, actual in zip(parameter.shape, shape, strict=True):
                if _extent.evaluate(extent, known) != actual:
                    raise self.wrong_shape(parameter, shape, known)

    def check_ranges(self, known: Mapping[str, Any]) -> None:
        for name, value in known.items():
            limit = self.limits.get(name, MOST_ELEMENTS)
            if isinstance(value, int) and not 0 <= value <= limit:
                size = f"the size '{name}'{self.origin(name)}"
                raise ValueError(f"{self.function}: {size} is {value}, not from 0 to {limit}")
        for p in self.declaration.everything:
            shape = tuple(_extent.evaluate(extent, known) for extent in p.shape)
            fixed = [extent for extent in shape if isinstance(extent, int)]
            if min(fixed + [0]) < 0 or math.prod(fixed) > MOST_ELEMENTS:
                declared = p.name + format_shape(p.shape)
                raise ValueError(f"{self.function}: '{declared}' cannot have the shape {shape}")

    def origin(self, size: str) -> str:
        for step in self.steps:
            if isinstance(step, Inference) and step.size == size:
                return f" (from '{self.inputs[step.input].name}')"
        return ""

    def wrong_shape(self, p: Parameter, shape: Shape, known: Mapping[str, Any]) -> ValueError:
        names = dict.fromkeys(name for extent in p.shape for name in _extent.names(extent))
        values = [f"{name} = {known[name]}{self.origin(name)}" for name in names if name in known]
        declared = format_shape(p.shape) or "a scalar"
        return ValueError(
            f"{self.about(p.name)} has the shape {tuple(shape)}, but is declared as {declared}"
            + (f" with {', '.join(values)}" if values else "")
            + ("; for a batch, use vmap or a loop" if len(shape) > len(p.shape) else "")
        )

    def other_shape(self, name: str, actual: Shape, wanted: Shape) -> ValueError:
        """For an array whose shape follows from the others, such as a seed."""
        return ValueError(f"{self.about(name)} has the shape {actual}, but must have {wanted}")

    def zero_divisor(self) -> ValueError:
        return ValueError(f"{self.function}: a shape divides by a size that is 0")

    def wrong_dtype(self, parameter: Parameter, actual: object) -> TypeError:
        return TypeError(
            f"{self.about(parameter.name)} has the dtype {actual}, but must be {parameter.dtype}; "
            "convert it first"
        )

    def wrong_device(self, parameter: Parameter, actual: object) -> ValueError:
        return ValueError(
            f"{self.about(parameter.name)} is on the device {actual}, but must be on the CPU"
        )

    def no_derivative(self, name: str, held: str) -> TypeError:
        """`held` is how the framework would hold the argument constant."""
        return TypeError(
            f"{self.about(name)} needs a derivative, but is declared as 'const'; "
            f"declare it as 'in {name}', or pass {held}"
        )

    def stray(self, parameter: Parameter, framework: str | None, detail: str = "") -> TypeError:
        return TypeError(
            f"{self.about(parameter.name)} belongs to {framework}, which cannot follow this call; "
            f"pass its tensors to load(...).{framework}(), or convert them to NumPy{detail}"
        )

    def from_python(self, value: Any, parameter: Parameter) -> np.ndarray[Any, Any]:
        """Numbers and lists take the declared dtype if they fit it. Arrays must have it."""
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{self.about(parameter.name)} is masked; pass its .filled(...)")
        framework = _strays.framework_of(value)
        if _strays.is_recording(framework):
            raise self.stray(parameter, framework)
        if isinstance(value, str | bytes) and parameter.dtype in ("int8", "uint8"):
            value = np.frombuffer(os.fsencode(value) + b"\0", parameter.dtype)
        try:
            array = np.asarray(value)
        except (TypeError, ValueError, RuntimeError) as error:
            if framework:
                raise self.stray(parameter, framework, f" ({error})") from error
            raise TypeError(f"{self.about(parameter.name)} is no array: {error}") from error
        if array.dtype == parameter.dtype:
            return array
        is_literal = isinstance(value, int | float | list | tuple | range | np.number)
        kinds = "biuf" if parameter.dtype.startswith("float") or not array.size else "biu"
        if not is_literal or array.dtype.kind not in kinds:
            raise self.wrong_dtype(parameter, array.dtype)
        converted = array.astype(parameter.dtype)
        if converted.dtype.kind != "f" and (converted != array).any():
            raise ValueError(f"{self.about(parameter.name)} does not fit in {parameter.dtype}")
        return converted

    def bind(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        convert: Callable[[Any, Parameter], T],
        transpose: Callable[[T], T],
    ) -> tuple[tuple[Any, ...], list[T]]:
        """The kernel's sizes and inputs. `convert` checks an argument's dtype and device."""
        values = self.arrange(args, kwargs)
        positions = zip(self.input_positions, self.inputs, strict=True)
        arrays: list[Any] = [convert(values[index], p) for index, p in positions]
        sizes = self.known_sizes([array.shape for array in arrays], self.given_sizes(values))
        return sizes, reorder(arrays, self.inputs, transpose)

    def pack(self, outputs: Sequence[T], transpose: Callable[[T], T]) -> T | tuple[T, ...]:
        """The kernel's outputs as the caller gets them."""
        return one_or_tuple(reorder(outputs, self.outputs, transpose))


def reorder(
    arrays: Sequence[T], parameters: Sequence[Parameter], transpose: Callable[[T], T]
) -> list[T]:
    """Between the declared and the stored shapes. `transpose` reverses all axes."""
    pairs = zip(arrays, parameters, strict=True)
    return [transpose(array) if p.column_major else array for array, p in pairs]


def remember(table: dict[Any, Any], key: object, value: object) -> None:
    """Keeps a table small even if each call has other shapes."""
    if len(table) >= 256:
        table.clear()
    table[key] = value


def one_or_tuple(values: Sequence[T]) -> T | tuple[T, ...]:
    return values[0] if len(values) == 1 else tuple(values)
