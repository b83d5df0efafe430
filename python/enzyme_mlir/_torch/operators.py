"""The two operators that serve all functions and their derivatives, on real and fake tensors.

They are the same in every process, so a graph from a disk cache finds them.

call:   the outputs of a routine. `taped` lets autograd record it. `ticket` may stand in for a vjp.
record: those outputs, and a ticket for the vjp with respect to `wrt`.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor

from . import tapes
from .routine import CPU, Routine

P = ParamSpec("P")
T = TypeVar("T")

LIBRARY: Any = torch.library.Library("enzyme_mlir", "DEF")  # type: ignore[no-untyped-call]
COMMON = "str routine, SymInt[] sizes, Tensor[] inputs"
TAGS = (torch.Tag.pt2_compliant_tag,)
LIBRARY.define(f"call({COMMON}, bool taped, Tensor? ticket) -> Tensor[]", tags=TAGS)
LIBRARY.define(f"record({COMMON}, int[] wrt) -> Tensor[]", tags=TAGS)
call = torch.ops.enzyme_mlir.call.default
record = torch.ops.enzyme_mlir.record.default


def untraced(function: Callable[P, T]) -> Callable[P, T]:
    """Hides it from Dynamo, which is at work too when compiled code falls back to eager mode."""
    hidden: Callable[P, T] = torch.compiler.disable(function)  # type: ignore[no-untyped-call]
    return hidden


def implement(operator: Any, key: str, function: Callable[..., list[Tensor]]) -> None:
    LIBRARY.impl(operator, untraced(function), key)


def call_on_cpu(
    name: str, sizes: list[int], inputs: list[Tensor], taped: bool, ticket: Tensor | None
) -> list[Tensor]:
    return tapes.run(Routine.for_call(name, sizes, inputs), tuple(sizes), inputs, ticket)


def record_on_cpu(
    name: str, sizes: list[int], inputs: list[Tensor], wrt: list[int]
) -> list[Tensor]:
    return tapes.record(Routine.for_call(name, sizes, inputs), tuple(sizes), inputs, tuple(wrt))


def call_on_fakes(name: str, sizes: list[Any], inputs: list[Tensor], *_: Any) -> list[Tensor]:
    routine = Routine.for_call(name, sizes, inputs)
    for index, shape in enumerate(routine.kernel.input_shapes(sizes)):
        # Symbolic extents are left to the real call, so that the graph needs no guards.
        pairs = zip(inputs[index].shape, shape, strict=False)
        if not inputs[index].is_cpu or any(type(a) is type(b) is int and a != b for a, b in pairs):
            raise ValueError(routine.misfit(index, inputs[index], shape))
    outputs = zip(routine.kernel.output_shapes(sizes), routine.output_dtypes, strict=True)
    return [torch.empty(shape, dtype=dtype, device=CPU) for shape, dtype in outputs]


def record_on_fakes(name: str, sizes: list[Any], inputs: list[Tensor], *_: Any) -> list[Tensor]:
    return [*call_on_fakes(name, sizes, inputs), tapes.blank_ticket()]


# Not "CPU", since a function may take no tensor that would select it.
implement(call, "CompositeExplicitAutograd", call_on_cpu)
implement(record, "CompositeExplicitAutograd", record_on_cpu)
torch.library.register_fake(call, call_on_fakes, lib=LIBRARY)
torch.library.register_fake(record, record_on_fakes, lib=LIBRARY)
