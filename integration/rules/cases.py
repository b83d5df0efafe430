"""The groups of cases that modes.py runs."""

from .access_cases import ACCESSES
from .complex_cases import COMPLEX
from .half_cases import BF16, F16
from .memref_cases import MEMREF
from .vector_cases import MOVES, PRODUCTS, REDUCTIONS

GROUPS = {
    "complex": COMPLEX,
    "memref": MEMREF,
    "vector-moves": MOVES,
    "vector-reductions": REDUCTIONS,
    "vector-products": PRODUCTS,
    "vector-accesses": ACCESSES,
    "f16": F16,
    "bf16": BF16,
}
