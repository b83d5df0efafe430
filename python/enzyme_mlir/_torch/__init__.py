"""A loaded function as a module of PyTorch. See docs/python-torch.md."""

from .layer import Layer

__all__ = ["Layer"]
