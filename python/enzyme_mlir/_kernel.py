"""Functions from arrays to arrays whose derivatives and batched forms are such functions too.

A framework therefore needs one operator, and one rule for each transformation, for every order.
Nothing is compiled until it is needed, and nothing here checks a dtype.
"""

import functools
import itertools
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _extent, _generate
from ._generate import Array, Source
from ._program import Library, Program
from ._signature import remember
from .errors import CompileError

Sizes = tuple[int, ...]
Buffers = list[Any]
"""Aligned and C-contiguous arrays, or pairs of an address and a number of bytes."""


class Step(NamedTuple):
    """A transformation of a kernel, by the function of `_generate` that is named `kind`."""

    kind: str
    chosen: tuple[int, ...]
    """The inputs that it varies or maps, or the outputs that it keeps."""
    with_value: bool = False
    width: int = 1

    @property
    def is_derivative(self) -> bool:
        return self.kind in ("jvp", "vjp")

    def apply(self, inner: Source) -> Source:
        if self.is_derivative:
            derive = {"jvp": _generate.jvp, "vjp": _generate.vjp}[self.kind]
            return derive(inner, self.chosen, self.with_value, self.width)
        wrap = {"batched": _generate.batched, "selected": _generate.selected}[self.kind]
        return wrap(inner, self.chosen)


class Kernel:
    def __init__(self, program: Program, source: Source, steps: tuple[Step, ...] = ()) -> None:
        self.program, self.source = program, source
        self.steps = steps
        """With the program's key, they identify the kernel in any process."""
        self.inputs, self.outputs = source.inputs, source.outputs
        self.active_inputs = _generate.active_among(source.inputs)
        self.active_outputs = source.active_outputs
        self.derived: dict[tuple[Any, ...], Kernel] = {}
        self.recorders: dict[tuple[int, ...], Recorder | None] = {}
        self.layouts: dict[Sizes, list[tuple[Sizes, np.dtype[Any]]]] = {}

    @staticmethod
    def of(program: Program) -> "Kernel":
        return Kernel(program, _generate.target(program.declaration, program.may_throw))

    def derive(self, fields: tuple[Any, ...]) -> "Kernel":
        """Takes a Step, or a tuple of all its fields, which is faster to make."""
        if fields not in self.derived:
            step = Step(*fields)
            kernel = Kernel(self.program, step.apply(self.source), (*self.steps, step))
            self.derived.setdefault(step, kernel)
        return self.derived[fields]

    def jvp(self, wrt: tuple[int, ...], with_value: bool = False, width: int = 1) -> "Kernel":
        """See `_generate.jvp`. A width above 1 is the first extent of each tangent."""
        return self.derive(("jvp", wrt, with_value, width))

    def vjp(self, wrt: tuple[int, ...], with_value: bool = False, width: int = 1) -> "Kernel":
        """See `_generate.vjp`. A width above 1 is the first extent of each seed and gradient."""
        return self.derive(("vjp", wrt, with_value, width))

    def batched(self, mapped: tuple[int, ...]) -> "Kernel":
        """See `_generate.batched`."""
        return self.derive(Step("batched", mapped))

    def selected(self, kept: tuple[int, ...]) -> "Kernel":
        """See `_generate.selected`."""
        return self.derive(Step("selected", kept))

    @property
    def task(self) -> str:
        """For messages."""
        modes = {"jvp": "forward", "vjp": "reverse"}
        used = [modes[step.kind] for step in reversed(self.steps) if step.is_derivative]
        name = self.program.declaration.function
        return f"differentiate {name} in {' over '.join(used)} mode" if used else f"link {name}"

    @functools.cached_property
    def library(self) -> Library:
        return self.program.link(_generate.runner(self.source, self.program.is_serial), self.task)

    @functools.cached_property
    def entry(self) -> int:
        """The address of its EnzymeEntry."""
        return self.library.address("enzyme_mlir_run")

    @functools.cached_property
    def compiles(self) -> bool:
        """For a caller that has another way. Unlike `entry`, it does not repeat a failure."""
        try:
            return bool(self.entry)
        except CompileError:
            return False

    def recorder(self, wrt: tuple[int, ...]) -> "Recorder | None":
        """None if tapes could not be made, or kept and dropped at will. Then use `vjp`."""
        if wrt not in self.recorders:
            self.recorders[wrt] = self.link_recorder(wrt)
        return self.recorders[wrt]

    def link_recorder(self, wrt: tuple[int, ...]) -> "Recorder | None":
        if self.program.has_allocating_rule:
            return None
        code = _generate.recorder(self.source, wrt, self.program.is_serial)
        try:
            library = self.program.link(code, self.vjp(wrt).task)
        except CompileError:
            # As with checkpoints.
            return None
        return None if library.reserves_addresses() else Recorder(library)

    def input_shapes(self, sizes: Sequence[Any]) -> list[tuple[Any, ...]]:
        return self.shapes(self.inputs, sizes)

    def output_shapes(self, sizes: Sequence[Any]) -> list[tuple[Any, ...]]:
        return self.shapes(self.outputs, sizes)

    def shapes(self, arrays: Sequence[Array], sizes: Sequence[Any]) -> list[tuple[Any, ...]]:
        known = dict(zip(self.source.sizes, sizes, strict=True))
        return [tuple(_extent.evaluate(e, known) for e in array.shape) for array in arrays]

    def output_layouts(self, sizes: Sizes) -> list[tuple[Sizes, np.dtype[Any]]]:
        layouts = self.layouts.get(sizes)
        if layouts is None:
            dtypes = [np.dtype(array.dtype) for array in self.outputs]
            layouts = list(zip(self.output_shapes(sizes), dtypes, strict=True))
            remember(self.layouts, sizes, layouts)
        return layouts

    def new_outputs(self, sizes: Sizes) -> list[NDArray[Any]]:
        return list(itertools.starmap(np.empty, self.output_layouts(sizes)))

    def run(self, sizes: Sizes, inputs: Buffers, outputs: Buffers) -> None:
        _core.call(self.entry, sizes, inputs, outputs, 0)

    def __call__(self, sizes: Sizes, inputs: Buffers) -> list[NDArray[Any]]:
        outputs = self.new_outputs(sizes)
        _core.call(self.entry, sizes, inputs, outputs, 0)
        return outputs


class Recorder:
    """Runs a kernel so that its vjp need not run it again."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.record_entry, self.sweep_entry, self.release_entry = (
            library.address(f"enzyme_mlir_{name}") for name in ("record", "sweep", "release")
        )

    def record(self, sizes: Sizes, inputs: Buffers, outputs: Buffers, owner: object) -> "Tape":
        """The tape holds `owner`, which keeps the inputs in place. They must stay unchanged."""
        return Tape(self, _core.call(self.record_entry, sizes, inputs, outputs, 0), sizes, owner)


class Tape:
    """Is freed by its one sweep, or with this object."""

    def __init__(self, recorder: Recorder, address: int, sizes: Sizes, owner: object) -> None:
        self.recorder, self.address, self.sizes, self.owner = recorder, address, sizes, owner
        self.release = weakref.finalize(
            self, _core.call, recorder.release_entry, (), [], [], address
        )
        self.release.atexit = False

    def sweep(self, seeds: Buffers, gradients: Buffers) -> bool:
        """Does nothing and returns False if the tape is used up."""
        if not self.release.detach():
            return False
        try:
            _core.call(self.recorder.sweep_entry, self.sizes, seeds, gradients, self.address)
        finally:
            self.owner = None
        return True
