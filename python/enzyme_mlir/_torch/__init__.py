"""A loaded function as a module of PyTorch. See docs/python-torch.md."""

from .._function import Function
from .layer import Layer


def wrap(function: Function, *, tape: bool = True) -> Layer:
    return Layer(function, tape)
