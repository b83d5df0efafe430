"""The choices in which compilers that emit MLIR differ."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    # Of a memref that stands for a pointer: "identity", "offset" or "strided".
    layout: str
    # Which become `cf` even where `scf` would do: "none", "loops" or "all".
    branches: str
    affine: bool
    # Floats live in memrefs of rank 0, not in SSA values.
    slots: bool
    # An `alloca` stays in its block, not in the function's first.
    local_stack: bool
    fast_math: bool
    # The op that makes a matrix from another allocation, if any does.
    reshape: str | None
    # Each outermost loop is a function, which returns all that it assigns.
    outlines: bool

    @staticmethod
    def of(seed: int) -> "Style":
        rng = random.Random(f"style {seed}")
        return Style(
            layout=rng.choice(("identity", "identity", "offset", "offset", "strided")),
            branches=rng.choice(("none", "none", "none", "none", "loops", "all")),
            affine=rng.random() < 0.3,
            slots=rng.random() < 0.15,
            local_stack=rng.random() < 0.5,
            fast_math=rng.random() < 0.2,
            reshape=rng.choice((None, "expand_shape", "collapse_shape", "reinterpret_cast")),
            outlines=rng.random() < 0.2,
        )
