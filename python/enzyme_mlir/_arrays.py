"""Between NumPy's values and a kernel's arrays, in the few microseconds that a call may take."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._declaration import FLOATS, Parameter
from ._signature import Signature, one_or_tuple

Arrays = list[NDArray[Any]]


class Slot:
    """Takes an argument, a tangent or a seed."""

    __slots__ = ("dtype", "integers", "is_transposed", "numbers", "parameter", "signature")

    def __init__(self, signature: Signature, parameter: Parameter) -> None:
        self.signature, self.parameter = signature, parameter
        self.dtype, self.is_transposed = np.dtype(parameter.dtype), parameter.column_major
        # The scalars that need no check.
        reals = (float, np.float64) if parameter.dtype in FLOATS else ()
        self.numbers = frozenset((bool, self.dtype.type, *reals))
        limits = np.iinfo(self.dtype if self.dtype.kind in "iu" else np.dtype("int64"))
        self.integers = range(2) if self.dtype.kind == "b" else range(limits.min, limits.max + 1)

    def take(self, value: Any) -> NDArray[Any]:
        """Copies only an array whose elements are not in the function's order."""
        kind = type(value)
        if kind is not np.ndarray or value.dtype is not self.dtype:
            if kind in self.numbers or (kind is int and value in self.integers):
                return np.array(value, self.dtype)
            value = self.convert(value)
        array: NDArray[Any] = value.T if self.is_transposed else value
        flags = array.flags
        return array if flags.c_contiguous and flags.aligned else array.copy()

    def convert(self, value: Any) -> NDArray[Any]:
        if type(value) is np.ndarray and value.dtype == self.dtype:
            return value
        return self.signature.from_python(value, self.parameter)


class DerivativeSlot(Slot):
    __slots__ = ()

    def convert(self, value: Any) -> NDArray[Any]:
        # SciPy tries its operators on integers, and those convert exactly.
        is_integer = type(value) is np.ndarray and value.dtype.kind in "biu"
        return super().convert(value.astype(self.dtype) if is_integer else value)

    def wrong_shape(self, actual: tuple[int, ...], wanted: tuple[int, ...]) -> ValueError:
        """Both are stored shapes."""
        step = -1 if self.is_transposed else 1
        return self.signature.other_shape(self.parameter.name, actual[::step], wanted[::step])


class Derivatives:
    """Takes a tangent or a seed for each of `owners`: one value, or a tuple."""

    def __init__(self, signature: Signature, kind: str, owners: Sequence[Parameter]) -> None:
        named = [replace(owner, name=f"{kind} of {owner.name}") for owner in owners]
        self.slots = [DerivativeSlot(signature, parameter) for parameter in named]
        names = ", ".join(owner.name for owner in owners)
        self.misuse = f"{signature.function} needs a tuple of {kind}s for ({names})"

    def take(self, given: Any, shapes: Sequence[tuple[int, ...]]) -> Arrays:
        if len(shapes) == 1:
            given = (given,)
        elif not isinstance(given, (tuple, list)) or len(given) != len(shapes):
            raise TypeError(self.misuse)
        arrays = []
        for index, slot in enumerate(self.slots):
            array = slot.take(given[index])
            if array.shape != shapes[index]:
                raise slot.wrong_shape(array.shape, shapes[index])
            arrays.append(array)
        return arrays


def present(arrays: Arrays, parameters: Sequence[Parameter], first: int = 0) -> Any:
    """The arrays from `first` on, as the caller gets them."""
    values = []
    for index, parameter in enumerate(parameters, first):
        array = arrays[index]
        values.append(array.T if parameter.column_major else array if array.ndim else array[()])
    return one_or_tuple(values)


def present_blocks(blocks: list[Arrays], rows: list[Parameter], columns: list[Parameter]) -> Any:
    def axes(parameter: Parameter, first: int) -> list[int]:
        order = list(range(first, first + len(parameter.shape)))
        return order[::-1] if parameter.column_major else order

    def present_row(line: Arrays, row: Parameter) -> Any:
        orders = [axes(row, 0) + axes(column, len(row.shape)) for column in columns]
        return one_or_tuple([b.transpose(order)[()] for b, order in zip(line, orders, strict=True)])

    return one_or_tuple([present_row(*pair) for pair in zip(blocks, rows, strict=True)])
