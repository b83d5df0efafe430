"""A loaded function as a module of PyTorch. See docs/python-torch.md."""

from .._function import Function
from . import rules  # noqa: F401, as it registers them
from .layer import Layer


def wrap(function: Function, *, tape: bool = True) -> Layer:
    return Layer(function, tape)
