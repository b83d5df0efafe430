"""From the arguments of a Python call to the operands of the primitive."""

import contextlib
import inspect
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._declaration import FLOATS, Parameter
from .._loaded import Loaded
from .._signature import Signature
from .call import Call


class Layer:
    """What `Function.jax` returns. It takes the function's arguments, and gives JAX's arrays."""

    def __init__(self, loaded: Loaded, tape: bool) -> None:
        self._loaded, self._signature, self._tape = loaded, loaded.signature, tape
        kernel = loaded.kernel
        self._wide = [a for a in (*kernel.inputs, *kernel.outputs) if a.dtype.endswith("64")]
        self.__name__ = self._signature.function
        # `jit` reads it to match static_argnames with positions. Not all that C allows is valid.
        with contextlib.suppress(ValueError):
            self.__signature__ = python_signature(self._signature)

    def __repr__(self) -> str:
        return f"<enzyme_mlir function for JAX {self._loaded.declaration}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Layer, (self._loaded, self._tape)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        signature = self._signature
        self._require_64_bits()
        values = signature.arrange(args, kwargs)
        for position in signature.size_positions:
            if is_traced(values[position]):
                raise self._traced_size(signature.names[position])
        sizes, operands = signature.bind(values, {}, self._convert, jnp.transpose)
        for index in self._loaded.fixed:
            operands[index] = jax.lax.stop_gradient(operands[index])
        call = Call(self._loaded.kernel, signature, sizes, self._tape)
        return signature.pack(call(*operands), jnp.transpose)

    def _require_64_bits(self) -> None:
        if self._wide and jax.dtypes.canonicalize_dtype(np.float64) != np.float64:
            raise TypeError(
                f"{self.__name__}: '{self._wide[0].name}' is {self._wide[0].dtype}, which JAX has "
                'turned off; call jax.config.update("jax_enable_x64", True) before making arrays'
            )

    def _traced_size(self, name: str) -> TypeError:
        return TypeError(
            f"{self._signature.about(name)} is a size and must be a Python integer, but is traced; "
            f"name it in jit's static_argnames, or declare it as 'const {name}' if no shape uses it"
        )

    def _convert(self, value: Any, parameter: Parameter) -> Any:
        signature, dtype = self._signature, np.dtype(parameter.dtype)
        is_list = isinstance(value, list | tuple)
        if is_list and any(map(is_traced, jax.tree.leaves(value))):
            value = jnp.asarray(value)
        if not isinstance(value, jax.Array):
            # Without 64 bits, `jit` narrows NumPy's arrays before the function sees them.
            if type(value) is np.ndarray and jax.dtypes.canonicalize_dtype(value.dtype) == dtype:
                return value
            return signature.from_python(value, parameter)
        for device in () if is_traced(value) else value.devices():
            if device.platform != "cpu":
                raise signature.wrong_device(parameter, device)
        if not all(isinstance(extent, int) for extent in value.shape):
            about = signature.about(parameter.name)
            raise TypeError(f"{about} has the symbolic shape {value.shape}, but needs a fixed one")
        if value.dtype == dtype:
            return value
        kinds = "iuf" if parameter.dtype in FLOATS else "iu"
        if not (is_list or jax.typeof(value).weak_type) or value.dtype.kind not in kinds:
            raise signature.wrong_dtype(parameter, value.dtype)
        if is_traced(value) or parameter.dtype in FLOATS:
            return value.astype(dtype)
        return signature.from_python(value.tolist(), parameter)


def is_traced(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


def python_signature(signature: Signature) -> inspect.Signature:
    """Python allows a default only where all later parameters have one."""
    parameters: list[inspect.Parameter] = []
    kind, has_default = inspect.Parameter.POSITIONAL_OR_KEYWORD, True
    for name in reversed(signature.names):
        has_default = has_default and name in signature.defaults
        default = signature.defaults[name] if has_default else inspect.Parameter.empty
        parameters.insert(0, inspect.Parameter(name, kind, default=default))
    return inspect.Signature(parameters)
