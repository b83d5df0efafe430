"""What PyNative mode and graph mode share."""

import math
from collections.abc import Sequence
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from .._declaration import Parameter
from .._signature import Signature


def arrange(signature: Signature, keywords: Sequence[str], values: Sequence[Any]) -> Sequence[Any]:
    """The last of `values` were passed by `keywords`."""
    count = len(values) - len(keywords)
    return signature.arrange(values[:count], dict(zip(keywords, values[count:], strict=True)))


def dtype_of(name: str) -> Any:
    return getattr(ms, "bool_" if name == "bool" else name)


def check_dtype(signature: Signature, parameter: Parameter, dtype: Any) -> None:
    if dtype != dtype_of(parameter.dtype):
        raise signature.wrong_dtype(parameter, str(dtype).lower())


def unstacked(signature: Signature, parameter: Parameter) -> TypeError:
    about = signature.about(parameter.name)
    return TypeError(f"{about} is a list of tensors; join them with mindspore.ops.stack")


def tensor_of(signature: Signature, parameter: Parameter, value: Any) -> Any:
    """Of a number, a list or an array."""
    if holds_tensor(value):
        raise unstacked(signature, parameter)
    return ms.Tensor(np.array(signature.from_python(value, parameter), order="C"))


def holds_tensor(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_tensor, value))
    return isinstance(value, ms.Tensor)


def transpose(tensor: Any) -> Any:
    return ops.transpose(tensor, tuple(range(tensor.ndim - 1, -1, -1)))


def spoil(values: Any) -> Any:
    return ops.MulNoNan()(ops.full_like(values, math.nan), values)


def missing_gradient(constant: Any, seeds: Sequence[Any]) -> Any:
    """NaN, for a `const` input, since MindSpore does not say whether its gradient is wanted.

    It is linear in the seeds, so that a tangent of that input gives NaN too, unless it is zero.
    """
    total = ops.zeros_like(constant)
    for seed in seeds:
        total = total + ops.cast(spoil(seed).sum(), constant.dtype)
    return spoil(total)
