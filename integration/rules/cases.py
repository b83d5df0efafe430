"""The groups of cases that modes.py runs."""

from .access_cases import ACCESSES
from .complex_cases import COMPLEX
from .half_cases import BF16, F16
from .linalg_cases import GENERIC
from .memref_cases import MEMREF
from .named_cases import NAMED, WINDOWED
from .tensor_cases import FLOW, TENSOR
from .vector_cases import MOVES, PRODUCTS, REDUCTIONS

GROUPS = {
    "complex": COMPLEX,
    "memref": MEMREF,
    "vector-moves": MOVES,
    "vector-reductions": REDUCTIONS,
    "vector-products": PRODUCTS,
    "vector-accesses": ACCESSES,
    "tensor": TENSOR,
    "tensor-flow": FLOW,
    "linalg": GENERIC,
    "linalg-named": NAMED,
    "linalg-windows": WINDOWED,
    "f16": F16,
    "bf16": BF16,
}
