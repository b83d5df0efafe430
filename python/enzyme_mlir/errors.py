"""The package's exceptions. A bad argument of a call is a plain TypeError or ValueError."""


class Error(Exception):
    """The base of the others."""


class ToolchainError(Error, RuntimeError):
    """A part of LLVM is missing. The message says what to install."""


class DeclarationError(Error, ValueError):
    """A declaration is malformed, or does not fit the function."""


class CompileError(Error, RuntimeError):
    """The code cannot be compiled or differentiated. The message is the compiler's."""


class ExecutionError(Error, RuntimeError):
    """The function threw, aborted or exited, or a check in its derivative failed."""


class CompileWarning(UserWarning):
    """What the compiler has warned of. It is repeated when the result comes from the cache."""
