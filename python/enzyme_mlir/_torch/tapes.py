"""A tape hangs on the storage of a one-byte tensor, its ticket, and is freed with that.

So autograd, checkpointing and compiled graphs keep and drop a tape as they do any saved tensor. A
ticket is only a hint: whoever gets a copy of one runs the vjp instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .._kernel import Recorder, Sizes, Tape
from .routine import CPU, Routine, address_to_read

ATTRIBUTE = "enzyme_mlir_recording"


@dataclass(slots=True)
class Recording:
    routine: Routine
    wrt: tuple[int, ...]
    tape: Tape
    places: list[tuple[int, bool]]
    """Of the inputs. The tape borrows their memory, but does not keep it."""


def places_of(tensors: Sequence[Tensor]) -> list[tuple[int, bool]]:
    return [(address_to_read(tensor), tensor.is_contiguous()) for tensor in tensors]


def blank_ticket() -> Tensor:
    return torch.zeros(1, dtype=torch.uint8, device=CPU)


def new_tape(
    routine: Routine, recorder: Recorder, sizes: Sizes, inputs: Sequence[Tensor]
) -> tuple[list[Tensor], Tape]:
    buffers, copies = routine.read(sizes, inputs)
    outputs, results = routine.new_outputs(sizes)
    return outputs, recorder.record(sizes, buffers, results, copies)


def record(
    routine: Routine, sizes: Sizes, inputs: Sequence[Tensor], wrt: tuple[int, ...]
) -> list[Tensor]:
    """The outputs, and then a ticket."""
    recorder, ticket = routine.kernel.recorder(wrt), blank_ticket()
    if recorder is None:
        return [*routine.run(sizes, inputs), ticket]
    outputs, tape = new_tape(routine, recorder, sizes, inputs)
    setattr(ticket.untyped_storage(), ATTRIBUTE, Recording(routine, wrt, tape, places_of(inputs)))
    return [*outputs, ticket]


def run(
    routine: Routine, sizes: Sizes, inputs: Sequence[Tensor], ticket: Tensor | None
) -> list[Tensor]:
    swept = None if ticket is None else sweep(routine, sizes, inputs, ticket)
    return swept or routine.run(sizes, inputs)


def sweep(
    vjp: Routine, sizes: Sizes, inputs: Sequence[Tensor], ticket: Tensor
) -> list[Tensor] | None:
    """What `vjp` would return, if the ticket's tape can give that."""
    recording: Recording | None = vars(ticket.untyped_storage()).get(ATTRIBUTE)
    if recording is None or recording.tape.sizes != sizes:
        return None
    routine, count = recording.routine, len(recording.places)
    used = outputs_used(vjp, recording)
    # Inductor and the hooks of saved tensors may move an input, and reuse its old memory.
    if used is None or places_of(inputs[:count]) != recording.places:
        vars(ticket.untyped_storage()).pop(ATTRIBUTE, None)
        return None
    seeds = list(inputs[count:])
    is_partial = used != routine.active_outputs
    if is_partial:
        given = dict(zip(used, seeds, strict=True))
        zeros = routine.new_outputs(sizes)[0]
        seeds = [given[i] if i in given else zeros[i].zero_() for i in routine.active_outputs]
    whole = routine.derive("vjp", recording.wrt)
    buffers, _copies = whole.read(sizes, seeds, first=count)
    gradients, results = whole.new_outputs(sizes)
    if not recording.tape.sweep(buffers, results):
        # The vjp may round otherwise, and gradcheck wants the same bits from each backward.
        new_tape(routine, recording.tape.recorder, sizes, inputs[:count])[1].sweep(buffers, results)
    # The zero seed of an unused output may have met an infinite slope.
    if is_partial and any(gradient.isnan().any() for gradient in gradients):
        return None
    return gradients


def outputs_used(vjp: Routine, recording: Recording) -> tuple[int, ...] | None:
    """Those that `vjp` takes seeds for. None if it is no vjp of what was recorded."""
    inner, routine = vjp.parent, recording.routine
    if inner is None or inner.derived.get(("vjp", recording.wrt)) is not vjp:
        return None
    if inner is routine:
        return routine.active_outputs
    step = inner.kernel.steps[-1] if inner.parent is routine else None
    return step.chosen if step and step.kind == "selected" else None
