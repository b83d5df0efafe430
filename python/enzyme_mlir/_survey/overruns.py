"""Finds in a program's optimized LLVM text where it reaches past a fixed shape."""

import math

from .._declaration import Declaration, Parameter, bits_of, format_shape
from .._languages.ir.accesses import Walk
from .._languages.ir.text import Module
from .._languages.matching import ADAPTER, adapter_positions, generic_count, is_fixed


def overruns(module: Module, declaration: Declaration) -> list[str]:
    """Raises for an array that is declared as a scalar, and returns warnings of short ones."""
    if ADAPTER not in module.definitions:
        return []
    adapter, walk, found = module.function(ADAPTER), Walk(module), []
    positions = adapter_positions(declaration)
    for parameter, position in zip(declaration.everything, positions, strict=True):
        if parameter.role == "size" or not is_fixed(parameter.shape):
            continue
        offsets = walk.accesses(adapter, adapter.parameters[position]).offsets
        if not parameter.shape and any(offset != 0 for offset in offsets):
            declaration.fail(
                f"'{parameter.name}' is declared as a scalar, but the function indexes it; "
                f"give it a shape, as in '{parameter.role} {parameter.name}[n]', or else [1]"
            )
        found += too_short(parameter, max(filter(None, offsets), default=0))
    return found


def too_short(parameter: Parameter, offset: int) -> list[str]:
    """Only a warning, since the access may be on a path that is never taken."""
    index = 8 * offset // bits_of(parameter.dtype)
    if not offset or index < (generic_count(parameter.shape) or math.inf):
        return []
    return [
        f"'{parameter.name}' is declared as {format_shape(parameter.shape)}, but the function "
        f"may use its element {index}, which would corrupt memory; check its shape"
    ]
