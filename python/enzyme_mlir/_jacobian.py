"""Whole Jacobians of kernels, a few rows or columns at a time."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ._arrays import Arrays
from ._generate import Array
from ._kernel import Kernel, Sizes

Shape = tuple[int, ...]


def jacobian(
    kernel: Kernel, sizes: Sizes, inputs: Arrays, wrt: tuple[int, ...], mode: str | None
) -> list[Arrays]:
    """For each active output, a block for each of `wrt`, with the axes of both."""
    active = kernel.active_outputs
    shapes = kernel.output_shapes(sizes)
    rows = [(kernel.outputs[index], shapes[index]) for index in active]
    columns = [(kernel.inputs[index], inputs[index].shape) for index in wrt]

    forward, reverse = (
        functools.partial(derive, wrt, False) for derive in (kernel.jvp, kernel.vjp)
    )
    if mode is None:
        # A reverse sweep costs about two forward ones. Custom rules may exist for one mode only.
        if 2 * total(rows) < total(columns):
            mode = "reverse" if is_possible(reverse, total(rows)) else "forward"
        else:
            mode = "forward" if is_possible(forward, total(columns)) else "reverse"
    if mode == "reverse":
        matrices = sweep(reverse, sizes, inputs, rows, columns)
    else:
        blocks = sweep(forward, sizes, inputs, columns, rows)
        matrices = [[column[index].T for column in blocks] for index in range(len(rows))]
    return [
        [matrix.reshape(row + column) for matrix, (_, column) in zip(line, columns, strict=True)]
        for line, (_, row) in zip(matrices, rows, strict=True)
    ]


def total(arrays: Sequence[tuple[Array, Shape]]) -> int:
    return sum(math.prod(shape) for _, shape in arrays)


def widest(derive: Callable[[int], Kernel], directions: int) -> int:
    """Vector mode has a few limits of its own."""
    width = 1 if directions <= 1 else 4 if directions <= 4 else 8
    return width if derive(width).compiles else 1


def is_possible(derive: Callable[[int], Kernel], directions: int) -> bool:
    return derive(widest(derive, directions)).compiles


def sweep(
    derive: Callable[[int], Kernel],
    sizes: Sizes,
    inputs: Arrays,
    seeded: Sequence[tuple[Array, Shape]],
    found: Sequence[tuple[Array, Shape]],
) -> list[Arrays]:
    """Seeds each element in turn. For each of `seeded`, returns a matrix for each of `found`."""
    directions = total(seeded)
    width = widest(derive, directions)
    counts = [math.prod(shape) for _, shape in seeded]
    starts = np.cumsum([0, *counts])[:-1]
    seeds = [np.zeros((width, math.prod(shape)), array.dtype) for array, shape in seeded]
    padded = -(-directions // width) * width
    results = [np.empty((padded, math.prod(shape)), array.dtype) for array, shape in found]
    for first in range(0, directions, width):
        for seed, start in zip(seeds, starts, strict=True):
            seed.fill(0)
            for index in range(max(first, start), min(first + width, start + seed.shape[1])):
                seed[index - first, index - start] = 1
        derive(width).run(sizes, inputs + seeds, [r[first : first + width] for r in results])
    return [
        [result[start : start + count] for result in results]
        for start, count in zip(starts, counts, strict=True)
    ]
