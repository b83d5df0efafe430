"""A loaded function for MindSpore."""

from typing import Any

from mindspore import nn

from .._loaded import Loaded
from .._operation import Operation
from .graph import Dispatch


class FunctionCell(nn.Cell):  # type: ignore[misc]
    """Takes the arguments of the NumPy call, and returns tensors."""

    def __init__(self, loaded: Loaded, tape: bool) -> None:
        super().__init__()
        self.loaded, self.tape = loaded, tape
        self.dispatch = Dispatch(Operation.of(loaded, tape))

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        return self.dispatch(tuple(kwargs.keys()), *args, *kwargs.values())

    def extend_repr(self) -> str:
        return self.loaded.declaration

    def __reduce__(self) -> tuple[Any, ...]:
        return FunctionCell, (self.loaded, self.tape)
