"""Derivatives and batches of the operators. Each is a call of another routine, so they compose.

torch.library's own helpers know neither forward mode nor torch.func. So autograd functions are
registered at the dispatcher's keys, where they also serve compiled and exported graphs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from . import internals, tapes
from .operators import call, implement, record, untraced
from .routine import Routine

Tensors = Sequence[Tensor]
OptionalTensors = tuple[Tensor | None, ...]


@dataclass(slots=True)
class Request:
    """The arguments of the operator `call`, apart from the inputs."""

    routine: Routine
    sizes: tuple[Any, ...]
    taped: bool = False
    ticket: Tensor | None = None
    wrt: tuple[int, ...] = ()
    """What autograd records a tape for. Its ticket then replaces `ticket`."""
    is_direct: bool = False
    """The dispatcher has nothing to do."""


def invoke(request: Request, inputs: Tensors) -> Tensors:
    """As the operator `call`, but on plain tensors it saves two trips through the dispatcher."""
    return dispatch(request, inputs) if torch.compiler.is_compiling() else hasten(request, inputs)


def dispatch(request: Request, inputs: Tensors) -> Tensors:
    outputs: Tensors = call(
        request.routine.name, request.sizes, inputs, request.taped, request.ticket
    )
    return outputs


@untraced
def hasten(request: Request, inputs: Tensors) -> Tensors:
    request.is_direct = internals.are_plain(inputs)
    return with_autograd(request, inputs) if request.is_direct else dispatch(request, inputs)


def check_active(routine: Routine, wrt: Sequence[int]) -> None:
    for index in wrt:
        array = routine.kernel.inputs[index]
        if not array.active:
            raise routine.signature.no_derivative(array.name, f"{array.name}.detach()")


def prepare(ctx: Any, request: Request, inputs: Tensors, outputs: Tensors) -> None:
    # Not the request, whose ticket would outlive the saved tensors.
    ctx.routine, ctx.sizes = request.routine, request.sizes
    ctx.set_materialize_grads(False)
    ctx.save_for_forward(*inputs)
    if inactive := request.routine.inactive_outputs:
        ctx.mark_non_differentiable(*[outputs[index] for index in inactive])


def gradients_of(
    ctx: Any, inputs: Tensors, seeds: OptionalTensors, ticket: Tensor | None
) -> OptionalTensors:
    """One for the request, and one for each input."""
    routine: Routine = ctx.routine
    needed = ctx.needs_input_grad
    used = tuple([index for index in routine.active_outputs if seeds[index] is not None])
    if not used:
        return (None,) * len(needed)
    wrt = tuple([index for index in range(len(inputs)) if needed[index + 1]])
    check_active(routine, wrt)
    if used != routine.active_outputs:
        routine = routine.derive("selected", used)
    request = Request(routine.derive("vjp", wrt), ctx.sizes, ticket=ticket)
    given = [seed for index in used if (seed := seeds[index]) is not None]
    found = iter(invoke(request, [*inputs, *given]))
    return tuple([next(found) if flag else None for flag in needed])


def tangents_of(ctx: Any, _: None, *tangents: Tensor | None) -> OptionalTensors:
    """One for each output."""
    routine: Routine = ctx.routine
    inputs = ctx.saved_tensors
    wrt = tuple(index for index, tangent in enumerate(tangents) if tangent is not None)
    if not routine.active_outputs or not wrt:
        return (None,) * len(routine.output_dtypes)
    check_active(routine, wrt)
    # Forward mode lets a tangent have another dtype than its value.
    given = [t.to(x.dtype) for t, x in zip(tangents, inputs, strict=True) if t is not None]
    found = iter(invoke(Request(routine.derive("jvp", wrt), ctx.sizes), [*inputs, *given]))
    return tuple(next(found) if array.active else None for array in routine.kernel.outputs)


def evaluate(request: Request, inputs: Tensors) -> Tensors:
    """The outputs, and a ticket if there is a `wrt`."""
    routine, sizes, wrt = request.routine, request.sizes, request.wrt
    if request.is_direct and wrt:
        return tapes.record(routine, sizes, inputs, wrt)
    if request.is_direct:
        return tapes.run(routine, sizes, inputs, request.ticket)
    with internals.below_autograd():
        if not wrt:
            return dispatch(request, inputs)
        outputs: Tensors = record(routine.name, sizes, inputs, wrt)
        return outputs


class Foreign(torch.autograd.Function):
    """For plain autograd. Having no setup_context makes it ten times as fast to apply."""

    @staticmethod
    def forward(ctx: Any, request: Request, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = list(evaluate(request, inputs))
        request.ticket = outputs.pop() if request.wrt else None
        prepare(ctx, request, inputs, outputs)
        ctx.save_for_backward(*inputs, request.ticket)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor | None) -> OptionalTensors:
        *inputs, ticket = ctx.saved_tensors
        # With create_graph, a later backward is likely to come by here, and gets the tape.
        return gradients_of(ctx, inputs, seeds, None if torch.is_grad_enabled() else ticket)

    jvp = staticmethod(tangents_of)


def with_autograd(request: Request, inputs: Tensors) -> Tensors:
    if request.routine.active_outputs and torch.is_grad_enabled():
        wrt = tuple([index for index, tensor in enumerate(inputs) if tensor.requires_grad])
        check_active(request.routine, wrt)
        if request.taped and not request.wrt:
            request.wrt = wrt
    outputs: Tensors = Foreign.apply(request, *inputs)
    return outputs


class ForeignTransformed(torch.autograd.Function):
    """For torch.func. Its grad always creates a graph, so only vmap passes `taped` on."""

    @staticmethod
    def forward(request: Request, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(invoke(Request(request.routine, request.sizes), inputs))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], outputs: Tensors) -> None:
        request, *inputs = arguments
        prepare(ctx, request, inputs, outputs)
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor | None) -> OptionalTensors:
        return gradients_of(ctx, ctx.saved_tensors, seeds, None)

    jvp = staticmethod(tangents_of)

    @staticmethod
    def vmap(_: Any, dims: Sequence[Any], request: Request, *inputs: Tensor) -> tuple[Tensors, int]:
        mapped = {i: inputs[i].movedim(dim, 0) for i, dim in enumerate(dims[1:]) if dim is not None}
        return tuple(as_batch(request, inputs, mapped)), 0


def with_transforms(request: Request, inputs: Tensors) -> Tensors:
    outputs: Tensors = ForeignTransformed.apply(request, *inputs)
    return outputs


def as_batch(request: Request, inputs: Tensors, mapped: dict[int, Tensor]) -> Tensors:
    """`mapped` replaces some inputs by batches along axis 0."""
    routine = request.routine.derive("batched", tuple(mapped))
    sizes = (*request.sizes, next(iter(mapped.values())).shape[0])
    arguments = [mapped.get(index, tensor) for index, tensor in enumerate(inputs)]
    return invoke(Request(routine, sizes, request.taped), arguments)


def with_old_vmap(request: Request, inputs: Tensors) -> Tensors:
    """For `is_grads_batched`, `vectorize=True` and gradcheck, which predate torch.vmap."""
    level, mapped = internals.expose_old_batch(inputs)
    return [internals.hide_old_batch(batch, level) for batch in as_batch(request, inputs, mapped)]


def register(key: str, rule: Callable[[Request, Tensors], Tensors]) -> None:
    def on_call(
        name: str, sizes: list[Any], inputs: Tensors, taped: bool, ticket: Tensor | None
    ) -> list[Tensor]:
        routine = Routine.for_call(name, sizes, inputs)
        return list(rule(Request(routine, tuple(sizes), taped, ticket), inputs))

    def on_record(name: str, sizes: list[Any], inputs: Tensors, wrt: list[int]) -> list[Tensor]:
        request = Request(Routine.for_call(name, sizes, inputs), tuple(sizes), wrt=tuple(wrt))
        outputs = rule(request, inputs)
        return [*outputs, tapes.blank_ticket() if request.ticket is None else request.ticket]

    implement(call, key, on_call)
    implement(record, key, on_record)


register("Autograd", with_autograd)
register("FuncTorchDynamicLayerFrontMode", with_transforms)
register("Batched", with_old_vmap)
