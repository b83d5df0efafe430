"""Tensors that reach the NumPy call, or another framework's, where their gradient would be lost."""

import importlib

import numpy as np

# By the top package of a class.
FRAMEWORKS = {
    "torch": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "tensorflow": "tensorflow",
    "mindspore": "mindspore",
}


def framework_of(value: object) -> str | None:
    """The name of the method that makes a layer for this tensor, or for a list of them."""
    if isinstance(value, (np.ndarray, int, float)):
        return None
    if isinstance(value, list | tuple):
        # Looking at each number would take longer than converting the list.
        return next(filter(None, map(framework_of, (*value[:1], *value[1:][-1:]))), None)
    if hasattr(value, "__tf_tensor__"):
        return "tensorflow"
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next(filter(None, map(FRAMEWORKS.get, packages)), None)


def is_recording(framework: str | None) -> bool:
    """Whether a gradient is being taken. PyTorch and JAX then refuse to convert, but not these."""
    if framework == "tensorflow":
        record = importlib.import_module("tensorflow.python.eager.record")
        return bool(record.could_possibly_record())
    if framework == "mindspore":
        api = importlib.import_module("mindspore.graph.api")
        return bool(api._pynative_executor.requires_grad())
    return False
