"""The one primitive, which calls any kernel, and the types of its operands and results."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.interpreters import xla
from jax.sharding import NamedSharding, PartitionSpec

from .._kernel import Kernel, Sizes, Step
from .._signature import Signature

Arrays = Sequence[Any]

primitive = Primitive("enzyme_mlir")
primitive.multiple_results = True


@dataclass(frozen=True)
class Call:
    """A kernel with its sizes. It keeps the steps from the function, so rules can undo them."""

    function: Kernel
    signature: Signature = field(compare=False)
    sizes: Sizes
    tape: bool
    """A vjp may use the tape of an earlier call."""
    steps: tuple[Step, ...] = ()

    @property
    def kernel(self) -> Kernel:
        return functools.reduce(Kernel.derive, self.steps, self.function)

    @property
    def name(self) -> str:
        return self.signature.function

    @property
    def last(self) -> Step:
        """It has no kind if this is the function itself."""
        return self.steps[-1] if self.steps else Step("", ())

    @property
    def inner(self) -> "Call":
        """Without the last step."""
        sizes = self.sizes[:-1] if self.last.kind == "batched" else self.sizes
        return replace(self, sizes=sizes, steps=self.steps[:-1])

    @property
    def unbatched(self) -> "Call":
        """Without the batches that follow the last derivative. They keep the order of operands."""
        return self.inner.unbatched if self.last.kind == "batched" else self

    @property
    def linear_operands(self) -> range:
        """The tangents or seeds, if all results are derivatives. Otherwise it is empty."""
        call = self.unbatched
        if not call.last.is_derivative or call.last.with_value:
            return range(0)
        return range(len(call.inner.kernel.inputs), len(call.kernel.inputs))

    def derived(
        self, mode: str, wrt: Sequence[int], with_value: bool = False, width: int = 1
    ) -> "Call":
        return replace(self, steps=(*self.steps, Step(mode, tuple(wrt), with_value, width)))

    def batched(self, mapped: Sequence[int], size: int) -> "Call":
        steps = (*self.steps, Step("batched", tuple(mapped)))
        return replace(self, sizes=(*self.sizes, size), steps=steps)

    def keeping(self, wanted: Collection[int]) -> "Call":
        """Without the real outputs that are not `wanted`."""
        outputs = self.kernel.outputs
        kept = tuple(i for i, array in enumerate(outputs) if i in wanted or not array.active)
        if len(kept) == len(outputs):
            return self
        return replace(self, steps=(*self.steps, Step("selected", kept)))

    def require_active(self, wrt: Sequence[int]) -> None:
        for array in (self.kernel.inputs[index] for index in wrt):
            if not array.active:
                held = f"jax.lax.stop_gradient({array.name})"
                raise self.signature.no_derivative(array.name, held)

    def __call__(self, *operands: Any) -> Arrays:
        results: Arrays = primitive.bind(*placed_alike(operands), call=self)
        return results

    def __repr__(self) -> str:
        """As a jaxpr shows it."""
        return "".join([self.name, *(f".{step.kind}{list(step.chosen)}" for step in self.steps)])


def placed_alike(operands: Arrays) -> Arrays:
    """Gives each device whole arrays. In `shard_map`, all vary between devices if one does.

    JAX transposes these casts, so a gradient comes back placed as its input was.
    """
    types = [jax.typeof(operand) for operand in operands]
    varying = frozenset().union(*(t.manual_axis_type.varying for t in types))
    placed = []
    for operand, t in zip(operands, types, strict=True):
        if any(axis is not None for axis in t.sharding.spec.partitions):
            operand = jax.reshard(operand, NamedSharding(t.sharding.mesh, PartitionSpec()))
        if missing := varying - t.manual_axis_type.varying:
            operand = jax.lax.pcast(operand, tuple(missing), to="varying")
        placed.append(operand)
    return placed


def result_types(*operands: ShapedArray, call: Call) -> list[ShapedArray]:
    placement: dict[str, Any] = {}
    for operand in operands:
        if not operand.sharding.mesh.empty:
            placement["sharding"] = NamedSharding(operand.sharding.mesh, PartitionSpec())
            placement["manual_axis_type"] = operand.manual_axis_type
    kernel = call.kernel
    pairs = zip(kernel.output_shapes(call.sizes), kernel.outputs, strict=True)
    return [ShapedArray(shape, np.dtype(array.dtype), **placement) for shape, array in pairs]


primitive.def_abstract_eval(result_types)
primitive.def_impl(functools.partial(xla.apply_primitive, primitive))
