"""Kernels by name, for the frameworks whose graphs hold only text: TensorFlow and MindSpore.

A name means the same in every process that has loaded the function. When a bridge meets a name or
a shape for the first time it asks `answer`, so a kernel that a graph never runs is never compiled.
"""

import ctypes
import functools
import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ._declaration import FLOATS
from ._kernel import Kernel, Sizes, Step
from ._loaded import Loaded
from ._signature import Shape, Signature
from .errors import Error

LOADED: dict[str, Loaded] = {}
"""By the key of the program. A graph may run at any time, so none is forgotten."""


@dataclass(frozen=True)
class Operation:
    """A kernel that finds its sizes from its inputs, and from those that the caller has given."""

    function: str
    key: str
    fixed: tuple[int, ...]
    """The function's inputs that are known to need no derivative."""
    tape: bool
    steps: tuple[Step, ...] = ()

    @staticmethod
    def of(loaded: Loaded, tape: bool) -> "Operation":
        key = loaded.kernel.program.key
        LOADED.setdefault(key, loaded)
        return Operation(loaded.signature.function, key, loaded.fixed, tape)

    @staticmethod
    def from_fields(fields: Sequence[Any]) -> "Operation":
        function, key, fixed, tape, steps = fields
        return shared(Operation(function, key, fixed, tape, tuple(Step(*step) for step in steps)))

    @functools.cached_property
    def name(self) -> str:
        return json.dumps(astuple(self), separators=(",", ":"))

    @property
    def loaded(self) -> Loaded:
        if self.key not in LOADED:
            raise Error(
                f"{self.function} is not loaded as it was when this graph was made. Load it from "
                "the same sources, with the same options, and hand it to the framework; after a "
                "change of the code, the compiler or the processor, make the graph again"
            )
        return LOADED[self.key]

    @property
    def signature(self) -> Signature:
        return self.loaded.signature

    @functools.cached_property
    def kernel(self) -> Kernel:
        return functools.reduce(Kernel.derive, self.steps, self.loaded.kernel)

    @functools.cached_property
    def varied(self) -> tuple[int, ...]:
        """The inputs that can have a derivative."""
        return tuple(index for index in self.kernel.active_inputs if index not in self.fixed)

    @functools.cached_property
    def constants(self) -> tuple[int, ...]:
        """The real inputs that have none, although a framework may ask for it."""
        reals = [i for i, array in enumerate(self.kernel.inputs) if array.dtype in FLOATS]
        return tuple(i for i in reals if i not in self.varied + self.fixed)

    @property
    def records(self) -> bool:
        """Whether to keep a tape. A derivative is often watched, but seldom differentiated."""
        return self.tape and all(step.kind == "batched" for step in self.steps)

    def fixing(self, inputs: Sequence[int]) -> "Operation":
        return shared(replace(self, fixed=tuple(sorted({*self.fixed, *inputs}))))

    def then(self, step: Step) -> "Operation":
        return shared(replace(self, steps=(*self.steps, step)))

    def vjp(self, wrt: Sequence[int]) -> "Operation":
        return self.then(Step("vjp", tuple(wrt)))

    def batched(self, mapped: Sequence[int]) -> "Operation":
        return self.then(Step("batched", tuple(mapped)))

    def transposed(self, wrt: Sequence[int]) -> "Operation | None":
        """The jvp, if this is a vjp and `wrt` holds only its seeds. That is its gradient."""
        inner, steps = self.last_derivative
        if [step.kind for step in steps] != ["vjp"] or min(wrt) not in self.seeds:
            return None
        return inner.then(steps[0]._replace(kind="jvp"))

    @functools.cached_property
    def last_derivative(self) -> tuple["Operation", tuple[Step, ...]]:
        """What the last derivative is taken of, and the steps from there. Else itself."""
        places = [i for i, step in enumerate(self.steps) if step.is_derivative]
        place = max(places, default=len(self.steps))
        return shared(replace(self, steps=self.steps[:place])), self.steps[place:]

    @property
    def seeds(self) -> range:
        """The inputs that are seeds or tangents of the last derivative."""
        return range(len(self.last_derivative[0].kernel.inputs), len(self.kernel.inputs))

    def without(self, zeros: Sequence[int]) -> "Operation":
        """Lacks some of the `seeds`, and gives what their being zero should.

        Frameworks pass zeros for an unused output, which would turn its infinite slope into NaN.
        """
        operation, (derivative, *batches) = self.last_derivative
        kept = [k for k, index in enumerate(self.seeds) if index not in zeros]
        if derivative.kind == "jvp":
            derivative = derivative._replace(chosen=tuple(derivative.chosen[k] for k in kept))
        else:
            active = operation.kernel.active_outputs
            operation = operation.then(Step("selected", tuple(active[k] for k in kept)))
        operation = operation.then(derivative)
        left = [index for index in range(len(self.kernel.inputs)) if index not in zeros]
        for batch in batches:
            operation = operation.batched([left.index(i) for i in batch.chosen if i in left])
        return operation

    def element_shapes(self, shapes: Sequence[Shape]) -> list[Shape]:
        """The shapes of the function's own inputs, as its caller sees them."""
        found: list[Shape] = []
        for index, parameter in enumerate(self.signature.inputs):
            batches = len(self.kernel.inputs[index].shape) - len(parameter.shape)
            shape = tuple(shapes[index])[batches:]
            found.append(shape[::-1] if parameter.column_major else shape)
        return found

    def sizes(self, given: Sequence[int], shapes: Sequence[Shape]) -> Sizes:
        """The kernel's sizes, if the shapes fit. `given` ends with the length of each batch."""
        signature, count = self.signature, len(self.signature.given)
        sizes = (*signature.sizes_for(self.element_shapes(shapes), given[:count]), *given[count:])
        declared = self.kernel.input_shapes(sizes)
        for array, shape, wanted in zip(self.kernel.inputs, shapes, declared, strict=True):
            if tuple(shape) != wanted:
                raise signature.other_shape(array.name, tuple(shape), wanted)
        return sizes

    def partial_shapes(self, given: Sequence[Any], shapes: Sequence[Shape | None]) -> list[Shape]:
        """The shapes of the outputs. None stands for a shape, extent or size that is unknown."""
        pairs = zip(shapes, self.kernel.inputs, strict=True)
        filled = [[None] * len(array.shape) if shape is None else shape for shape, array in pairs]
        if None not in given and not any(None in shape for shape in filled):
            return list(self.kernel.output_shapes(self.sizes(given, filled)))
        count, symbols = len(self.signature.given), with_symbols(given)
        elements = self.element_shapes([with_symbols(shape) for shape in filled])
        try:
            known = self.signature.solve(elements, symbols[:count])
            self.refine(known, elements)
            sizes = [*(known[name] for name in self.signature.sizes), *symbols[count:]]
            found = self.kernel.output_shapes(sizes)
        except ZeroDivisionError:
            raise self.signature.zero_divisor() from None
        return [[e if e is not UNKNOWN and e >= 0 else None for e in shape] for shape in found]

    def signed_shapes(self, given: Sequence[int], shapes: Sequence[Shape]) -> tuple[Sizes, ...]:
        """The same with -1 for an unknown extent and [-2] for an unknown rank, as in MindSpore."""
        partial = [None if -2 in s else [None if e < 0 else e for e in s] for s in shapes]
        found = self.partial_shapes(given, partial)
        return tuple(tuple(-1 if e is None else e for e in shape) for shape in found)

    def refine(self, known: dict[str, Any], shapes: Sequence[Shape]) -> None:
        """A size that is unknown in one shape may show in another."""
        for parameter, shape in zip(self.signature.inputs, shapes, strict=True):
            for extent, actual in zip(parameter.shape, shape, strict=True):
                if isinstance(extent, str) and known[extent] is UNKNOWN:
                    known[extent] = actual

    def no_derivative(self, index: int, stop_gradient: str) -> TypeError:
        name = self.kernel.inputs[index].name
        return self.signature.no_derivative(name, f"{stop_gradient}({name})")


class Unknown:
    """An integer that is only known when the graph runs."""

    def absorb(self, other: object) -> "Unknown":
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = absorb
    __floordiv__ = __rfloordiv__ = absorb

    def __repr__(self) -> str:
        return "None"


UNKNOWN = Unknown()


def with_symbols(integers: Sequence[int | None]) -> list[Any]:
    return [UNKNOWN if integer is None else integer for integer in integers]


def from_json(value: Any) -> Any:
    return tuple(map(from_json, value)) if isinstance(value, list) else value


@functools.cache
def shared(operation: Operation) -> Operation:
    """The first that was equal, whose properties are already known."""
    return operation


@functools.cache
def named(name: str | bytes) -> Operation:
    return Operation.from_fields(from_json(json.loads(name)))


def entries(operation: Operation, purpose: str, detail: Any) -> list[int]:
    if purpose in ("check", "infer"):
        return [0, 0, 0]
    if purpose == "omit":
        return [operation.without(detail).kernel.entry, 0, 0]
    if purpose == "record":
        wrt = Operation.from_fields(detail).steps[-1].chosen
        if halves := operation.kernel.recorder(wrt):
            return [halves.record_entry, halves.sweep_entry, halves.release_entry]
    return [operation.kernel.entry, 0, 0]


def answer(question: bytes) -> list[int]:
    """The `Plan` for a question of runtime/planner.h."""
    purpose, detail, fields, given, *shapes = from_json(json.loads(question))
    operation = Operation.from_fields(fields)
    kernel = operation.kernel
    sizes: Sizes = ()
    if purpose == "infer":
        outputs = list(operation.signed_shapes(given, shapes))
    else:
        sizes = operation.sizes(given, shapes[: len(kernel.inputs)])
        outputs = kernel.output_shapes(sizes)
    words = entries(operation, purpose, detail)
    widths = [np.dtype(array.dtype).itemsize for array in kernel.outputs]
    for integers in (sizes, operation.seeds, widths, *outputs):
        words += [len(integers), *integers]
    return words


Reply = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)


def respond(question: bytes, reply: Any, place: int) -> None:
    try:
        text = " ".join(map(str, answer(question)))
    except Exception as error:
        text = f"!{error}"
    reply(place, text.encode(errors="replace"))


oracle = ctypes.CFUNCTYPE(None, ctypes.c_char_p, Reply, ctypes.c_void_p)(respond)


def connect(bridge: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(bridge))
    library.enzymeMlirConnect(oracle)
    return library
