"""Derivatives and batches of the operators. Each is a call of another routine, so they compose.

torch.library's own helpers know neither forward mode nor torch.func, and would give zero tangents.
So autograd functions are registered at the dispatcher's keys, where they also serve the graphs of
torch.compile and torch.export.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import tapes
from .operators import call, implement, record
from .routine import Routine

Tensors = Sequence[Tensor]
OptionalTensors = tuple[Tensor | None, ...]


def check_active(routine: Routine, wrt: Sequence[int]) -> None:
    for index in wrt:
        array = routine.kernel.inputs[index]
        if not array.active:
            raise TypeError(
                f"{routine.signature.about(array.name)} needs a derivative, but is declared as "
                f"'const'; declare it as 'in {array.name}', or pass {array.name}.detach()"
            )


def prepare(ctx: Any, routine: Routine, sizes: list[Any], outputs: Tensors) -> None:
    ctx.routine, ctx.sizes = routine, sizes
    ctx.set_materialize_grads(False)
    if routine.inactive_outputs:
        ctx.mark_non_differentiable(*[outputs[index] for index in routine.inactive_outputs])


def gradients_of(
    ctx: Any, inputs: Tensors, seeds: OptionalTensors, ticket: Tensor | None
) -> OptionalTensors:
    """One for each input. The inputs are the last arguments of the autograd function."""
    routine: Routine = ctx.routine
    needed = ctx.needs_input_grad[-len(inputs) :]
    wrt = tuple([index for index, flag in enumerate(needed) if flag])
    used = tuple([index for index in routine.active_outputs if seeds[index] is not None])
    if not used or not wrt:
        return (None,) * len(inputs)
    check_active(routine, wrt)
    if used != routine.active_outputs:
        routine = routine.derive("selected", used)
    arguments = [*inputs, *[seeds[index] for index in used]]
    found = iter(call(routine.derive("vjp", wrt).name, ctx.sizes, arguments, False, ticket))
    return tuple([next(found) if flag else None for flag in needed])


def tangents_of(ctx: Any, tangents: OptionalTensors) -> OptionalTensors:
    """One for each output."""
    routine: Routine = ctx.routine
    inputs = ctx.saved_tensors
    wrt = tuple(index for index, tangent in enumerate(tangents) if tangent is not None)
    if not routine.active_outputs:
        return (None,) * len(routine.output_dtypes)
    check_active(routine, wrt)
    # Forward mode lets a tangent have another dtype than its value.
    given = [t.to(x.dtype) for t, x in zip(tangents, inputs, strict=True) if t is not None]
    found = iter(call(routine.derive("jvp", wrt).name, ctx.sizes, [*inputs, *given], False, None))
    return tuple(next(found) if array.active else None for array in routine.kernel.outputs)


class Foreign(torch.autograd.Function):
    """For plain autograd. Having no setup_context makes it ten times as fast to apply."""

    @staticmethod
    def forward(ctx: Any, request: tuple[Any, ...], *inputs: Tensor) -> tuple[Tensor, ...]:
        routine, sizes, wrt, ticket = request
        with torch._C._AutoDispatchBelowAutograd():
            if wrt:
                *outputs, own_ticket = record(routine.name, sizes, inputs, wrt)
            else:
                outputs, own_ticket = call(routine.name, sizes, inputs, False, ticket), None
        prepare(ctx, routine, sizes, outputs)
        ctx.save_for_backward(*inputs, own_ticket)
        ctx.save_for_forward(*inputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor | None) -> OptionalTensors:
        *inputs, ticket = ctx.saved_tensors
        # With create_graph, a later backward is likely to come by here, and gets the tape.
        return None, *gradients_of(ctx, inputs, seeds, None if torch.is_grad_enabled() else ticket)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> OptionalTensors:
        return tangents_of(ctx, tangents)


def call_with_autograd(
    name: str, sizes: list[Any], inputs: list[Tensor], taped: bool, ticket: Tensor | None
) -> list[Tensor]:
    routine, wrt = Routine.named(name), []
    routine.check_count(sizes, inputs)
    if routine.active_outputs and torch.is_grad_enabled():
        wrt = [index for index, tensor in enumerate(inputs) if tensor.requires_grad]
        check_active(routine, wrt)
    return list(Foreign.apply((routine, sizes, wrt if taped else [], ticket), *inputs))


class ForeignTransformed(torch.autograd.Function):
    """For torch.func. Its grad always creates a graph, so only vmap passes `taped` on."""

    @staticmethod
    def forward(name: str, sizes: list[Any], taped: bool, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(call(name, sizes, inputs, False, None))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], outputs: Tensors) -> None:
        name, sizes, _, *inputs = arguments
        prepare(ctx, Routine.named(name), sizes, outputs)
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor | None) -> OptionalTensors:
        return None, None, None, *gradients_of(ctx, ctx.saved_tensors, seeds, None)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> OptionalTensors:
        return tangents_of(ctx, tangents[3:])

    @staticmethod
    def vmap(
        info: Any, dims: Sequence[Any], name: str, sizes: list[Any], taped: bool, *inputs: Tensor
    ) -> tuple[tuple[Tensor, ...], int]:
        mapped = {i: inputs[i].movedim(dim, 0) for i, dim in enumerate(dims[3:]) if dim is not None}
        return tuple(call_batch(name, [*sizes, info.batch_size], inputs, taped, mapped)), 0


def call_batch(
    name: str, sizes: list[Any], inputs: Tensors, taped: bool, mapped: dict[int, Tensor]
) -> list[Tensor]:
    routine = Routine.named(name).derive("batched", tuple(mapped))
    arguments = [mapped.get(index, tensor) for index, tensor in enumerate(inputs)]
    outputs: list[Tensor] = call(routine.name, sizes, arguments, taped, None)
    return outputs


def call_transformed(
    name: str, sizes: list[Any], inputs: list[Tensor], taped: bool, ticket: Tensor | None
) -> list[Tensor]:
    return list(ForeignTransformed.apply(name, sizes, taped, *inputs))


def call_with_old_vmap(
    name: str, sizes: list[Any], inputs: list[Tensor], taped: bool, ticket: Tensor | None
) -> list[Tensor]:
    """For `is_grads_batched`, `vectorize=True` and gradcheck, which predate torch.vmap."""
    depth = torch._C._vmapmode_increment_nesting()
    torch._C._vmapmode_decrement_nesting()
    for level in reversed(range(depth)):
        # A tensor that lacks the level gets the extent that is asked for.
        exposed = [[torch._remove_batch_dim(t, level, n, 0) for n in (0, 1)] for t in inputs]
        mapped = {i: a for i, (a, b) in enumerate(exposed) if len(a) == len(b)}
        if mapped:
            extent = len(next(iter(mapped.values())))
            outputs = call_batch(name, [*sizes, extent], inputs, taped, mapped)
            return [torch._add_batch_dim(output, 0, level) for output in outputs]
    raise RuntimeError(f"{name} got a batched tensor outside its vmap")


def register(key: str, rule: Callable[..., list[Tensor]]) -> None:
    def record_as_call(name: str, sizes: list[Any], inputs: list[Tensor], _: Any) -> list[Tensor]:
        return [*rule(name, sizes, inputs, True, None), tapes.blank_ticket()]

    implement(call, key, rule)
    implement(record, key, record_as_call)


register("Autograd", call_with_autograd)
register("FuncTorchDynamicLayerFrontMode", call_transformed)
register("Batched", call_with_old_vmap)
