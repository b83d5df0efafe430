"""A loaded function for MindSpore."""

from typing import Any

from mindspore import nn

from .._function import Function
from .._operation import Operation
from .graph import Dispatch


class FunctionCell(nn.Cell):  # type: ignore[misc]
    """Takes the arguments of the NumPy call, and returns tensors."""

    def __init__(self, function: Function, tape: bool) -> None:
        super().__init__()
        self.function, self.tape = function, tape
        self.dispatch = Dispatch(Operation.of(function, tape))

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        return self.dispatch(tuple(kwargs.keys()), *args, *kwargs.values())

    def extend_repr(self) -> str:
        return self.function.declaration

    def __reduce__(self) -> tuple[Any, ...]:
        return FunctionCell, (self.function, self.tape)


def wrap(function: Function, tape: bool = True) -> FunctionCell:
    return FunctionCell(function, tape)
