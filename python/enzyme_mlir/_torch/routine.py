"""Kernels on real CPU tensors, under names that a saved or cached graph can hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._kernel import Buffers, Kernel, Sizes, Step
from .._loaded import Loaded
from .._signature import Signature, remember

CPU = torch.device("cpu")
# Unlike data_ptr, it does not copy a lazy clone.
address_to_read = getattr(Tensor, "const_data_ptr", Tensor.data_ptr)

# An operator is global, and gets only a name. A graph may also outlive its layer.
ROUTINES: dict[str, "Routine"] = {}


@dataclass(frozen=True, slots=True)
class Layout:
    shape: Sizes
    dtype: torch.dtype
    bytes: int


class Routine:
    """Its name is `function@key`, and then a step such as `/vjp 0 2` for each transformation."""

    def __init__(
        self, kernel: Kernel, signature: Signature, name: str, parent: "Routine | None" = None
    ) -> None:
        self.kernel, self.signature, self.name, self.parent = kernel, signature, name, parent
        self.input_dtypes = [getattr(torch, array.dtype) for array in kernel.inputs]
        self.output_dtypes = [getattr(torch, array.dtype) for array in kernel.outputs]
        self.active_outputs = kernel.active_outputs
        self.inactive_outputs = [i for i, a in enumerate(kernel.outputs) if not a.active]
        self.derived: dict[tuple[str, tuple[int, ...]], Routine] = {}
        self.known_layouts: dict[Sizes, tuple[list[Layout], list[Layout]]] = {}

    @staticmethod
    def register(loaded: Loaded) -> "Routine":
        name = f"{loaded.signature.function}@{loaded.kernel.program.key[:32]}"
        return ROUTINES.setdefault(name, Routine(loaded.kernel, loaded.signature, name))

    @staticmethod
    def named(name: str) -> "Routine":
        if routine := ROUTINES.get(name):
            return routine
        function, _, path = name.rpartition("@")
        if "/" not in path:
            raise RuntimeError(
                f"the graph calls {function}, which this process has not loaded with the same "
                "code, flags and processor; call enzyme_mlir.load(...).torch() first, or export "
                "the graph again"
            )
        parent, _, step = name.rpartition("/")
        transformation, *indices = step.split()
        return Routine.named(parent).derive(transformation, tuple(map(int, indices)))

    @staticmethod
    def for_call(name: str, sizes: Sequence[Any], inputs: Sequence[Tensor]) -> "Routine":
        routine = Routine.named(name)
        wanted = len(routine.kernel.source.sizes), len(routine.input_dtypes)
        if (len(sizes), len(inputs)) != wanted:
            raise TypeError(f"{name} takes {wanted[0]} sizes and {wanted[1]} tensors")
        return routine

    def derive(self, transformation: str, indices: tuple[int, ...]) -> "Routine":
        step = (transformation, indices)
        if step not in self.derived:
            name = " ".join([f"{self.name}/{transformation}", *map(str, indices)])
            routine = Routine(self.kernel.derive(Step(*step)), self.signature, name, self)
            self.derived[step] = ROUTINES.setdefault(name, routine)
        return self.derived[step]

    def misfit(self, index: int, tensor: Tensor, shape: Sequence[Any]) -> str:
        """For a graph, whose tensors the layer may not have seen."""
        name = self.kernel.inputs[index].name
        order = -1 if any(p.name == name and p.column_major for p in self.signature.inputs) else 1
        actual = f"{tensor.dtype} {tuple(tensor.shape)[::order]} on {tensor.device}"
        wanted = f"{self.input_dtypes[index]} {tuple(shape)[::order]} on cpu"
        return f"{self.signature.about(name)} is {actual}, but must be {wanted}"

    def layouts(self, sizes: Sizes) -> tuple[list[Layout], list[Layout]]:
        """Of the inputs, and of the outputs."""
        layouts = self.known_layouts.get(sizes)
        if layouts is None:
            self.signature.check_ranges(dict(zip(self.kernel.source.sizes, sizes, strict=True)))
            layouts = (
                layouts_of(self.kernel.input_shapes(sizes), self.input_dtypes),
                layouts_of(self.kernel.output_shapes(sizes), self.output_dtypes),
            )
            remember(self.known_layouts, sizes, layouts)
        return layouts

    def read(
        self, sizes: Sizes, inputs: Sequence[Tensor], first: int = 0
    ) -> tuple[Buffers, list[Tensor]]:
        """The memory of the inputs from `first` on, and the copies that some of it lies in."""
        buffers, copies, layouts = [], [], self.layouts(sizes)[0]
        for index, tensor in enumerate(inputs, first):
            layout = layouts[index]
            if (
                tensor.dtype is not layout.dtype
                or tensor.shape != layout.shape
                or not tensor.is_cpu
            ):
                raise ValueError(self.misfit(index, tensor, layout.shape))
            address = address_to_read(tensor)
            if layout.bytes and not address:
                name = self.kernel.inputs[index].name
                raise ValueError(
                    f"{self.signature.about(name)} has no memory; its storage is freed"
                )
            if not tensor.is_contiguous() or address % layout.dtype.itemsize:
                copies.append(tensor.clone(memory_format=torch.contiguous_format))
                address = copies[-1].data_ptr()
            buffers.append((address, layout.bytes))
        return buffers, copies

    def new_outputs(self, sizes: Sizes) -> tuple[list[Tensor], Buffers]:
        outputs, buffers = [], []
        for layout in self.layouts(sizes)[1]:
            outputs.append(torch.empty(layout.shape, dtype=layout.dtype, device=CPU))
            buffers.append((outputs[-1].data_ptr(), layout.bytes))
        return outputs, buffers

    def run(self, sizes: Sizes, inputs: Sequence[Tensor]) -> list[Tensor]:
        buffers, _copies = self.read(sizes, inputs)
        outputs, results = self.new_outputs(sizes)
        self.kernel.run(sizes, buffers, results)
        return outputs


def layouts_of(shapes: list[Sizes], dtypes: list[torch.dtype]) -> list[Layout]:
    pairs = zip(shapes, dtypes, strict=True)
    return [Layout(shape, dtype, math.prod(shape) * dtype.itemsize) for shape, dtype in pairs]
