"""From the arguments of a Python call to those of the operator. Dynamo traces this file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx import Proxy

from .._declaration import Parameter
from .._kernel import Sizes
from .._loaded import Loaded
from .._signature import reorder
from .routine import CPU, Routine
from .rules import Request, invoke


class Layer(torch.nn.Module):
    """Takes the arguments of the function, with tensors for arrays. It has no parameters."""

    def __init__(self, loaded: Loaded, tape: bool) -> None:
        super().__init__()
        self._binding, self.tape = Binding(loaded), tape

    def extra_repr(self) -> str:
        return self._binding.loaded.declaration + ("" if self.tape else ", tape=False")

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        for value in (*args, *kwargs.values()):
            if type(value) is Proxy:
                # For torch.fx this is a leaf, as the modules of torch.nn are.
                path = value.tracer.path_of_module(self)  # type: ignore[attr-defined]
                return value.tracer.create_proxy("call_module", path, args, kwargs)
        binding = self._binding
        sizes, inputs = binding.bind(args, kwargs)
        outputs = invoke(Request(binding.routine, sizes, self.tape), inputs)
        return binding.signature.pack(outputs, transposed)


class Binding:
    def __init__(self, loaded: Loaded) -> None:
        routine, signature = Routine.register(loaded), loaded.signature
        self.routine, self.signature = routine, signature
        self.slots = list(
            zip(signature.input_positions, signature.inputs, routine.input_dtypes, strict=True)
        )
        self.loaded, self.fixed = loaded, loaded.fixed

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle loads the function again, which may give another routine.
        return Binding, (self.loaded,)

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Sizes, list[Tensor]]:
        signature = self.signature
        values = signature.arrange(args, kwargs)
        inputs = [self.convert(values[position], p, dtype) for position, p, dtype in self.slots]
        for index in self.fixed:
            inputs[index] = inputs[index].detach()
        given = [self.size(values[i], signature.names[i]) for i in signature.size_positions]
        sizes = self.sizes_for([tensor.shape for tensor in inputs], given)
        return sizes, reorder(inputs, signature.inputs, transposed)

    def size(self, value: Any, name: str) -> Any:
        is_integer = type(value) in (int, torch.SymInt)
        return value if is_integer else self.signature.integer(value, name)

    def sizes_for(self, shapes: list[torch.Size], given: list[Any]) -> Sizes:
        if torch.compiler.is_compiling():
            return self.symbolic_sizes(shapes, given)
        try:
            return self.signature.known_sizes(shapes, given)
        except TypeError:
            # Symbols have no hash.
            return self.symbolic_sizes(shapes, given)

    def symbolic_sizes(self, shapes: list[torch.Size], given: list[Any]) -> Sizes:
        """Leaves the checks to the operator, since each comparison would constrain the graph."""
        known = self.signature.solve(shapes, given)
        return tuple([known[name] for name in self.signature.sizes])

    def convert(self, value: Any, parameter: Parameter, dtype: torch.dtype) -> Tensor:
        if not isinstance(value, Tensor):
            return self.from_python(value, parameter, dtype)
        if not value.is_cpu:
            raise self.signature.wrong_device(parameter, value.device)
        if value.layout != torch.strided or value.is_nested:
            kind = "nested" if value.is_nested else value.layout
            raise TypeError(f"{self.signature.about(parameter.name)} is {kind}, but must be dense")
        if value.dtype == dtype:
            return value
        if dtype.is_floating_point and is_autocast(value):
            return value.to(dtype)
        raise self.signature.wrong_dtype(parameter, value.dtype)

    def from_python(self, value: Any, parameter: Parameter, dtype: torch.dtype) -> Tensor:
        if fits(value, dtype):
            return scalar(value, dtype)
        # Dynamo cannot trace the general conversion.
        if torch.compiler.is_dynamo_compiling() and isinstance(value, np.ndarray):
            tensor = torch.from_numpy(value)
            if tensor.dtype == dtype:
                return tensor.clone()
        items = flatten(value)
        if any(isinstance(item, Tensor) for item in items):
            raise TypeError(
                f"{self.signature.about(parameter.name)} is a list of tensors; use torch.stack"
            )
        if torch.compiler.is_compiling() and all(fits(item, dtype) for item in items):
            return torch.tensor(value, dtype=dtype, device=CPU)
        return torch.from_numpy(self.signature.from_python(value, parameter).copy())


def is_autocast(tensor: Tensor) -> bool:
    return torch.is_autocast_enabled("cpu") and tensor.dtype == torch.get_autocast_dtype("cpu")


def fits(value: Any, dtype: torch.dtype) -> bool:
    """Whether it is a number that the dtype can hold."""
    if isinstance(value, (float, torch.SymFloat)):
        return dtype.is_floating_point
    if not isinstance(value, (int, torch.SymInt)):
        return False
    if dtype == torch.bool:
        return bool(0 <= value <= 1)
    limits = torch.iinfo(torch.int64 if dtype.is_floating_point else dtype)
    return bool(limits.min <= value <= limits.max)


def scalar(value: Any, dtype: torch.dtype) -> Tensor:
    if torch.compiler.is_compiling() and dtype.is_floating_point:
        # Only in arithmetic can a float change without another compilation.
        return torch.ones((), dtype=torch.float64, device=CPU).mul(value).to(dtype)
    return torch.scalar_tensor(value, dtype=dtype, device=CPU)


def flatten(value: Any) -> list[Any]:
    is_list = isinstance(value, (list, tuple, torch.nn.ParameterList))
    return [leaf for item in value for leaf in flatten(item)] if is_list else [value]


def transposed(tensor: Tensor) -> Tensor:
    # Dynamo would unpack a range into its start, stop and step.
    return tensor.permute(list(range(tensor.dim()))[::-1])
