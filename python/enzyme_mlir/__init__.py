"""Functions in C, C++, Fortran, LLVM IR and MLIR, with their derivatives."""

from ._function import Function
from ._load import Code, load
from ._version import __version__
from .errors import (
    CompileError,
    CompileWarning,
    DeclarationError,
    Error,
    ExecutionError,
    ToolchainError,
)

__all__ = [
    "Code",
    "CompileError",
    "CompileWarning",
    "DeclarationError",
    "Error",
    "ExecutionError",
    "Function",
    "ToolchainError",
    "__version__",
    "load",
]
