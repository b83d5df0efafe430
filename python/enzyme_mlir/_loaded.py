"""What `Function` and the frameworks' layers are made from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ._kernel import Kernel
from ._signature import Signature


@dataclass(frozen=True, eq=False)
class Loaded:
    """A function's kernel, its arguments, and the inputs that derivatives are taken for."""

    kernel: Kernel
    signature: Signature
    wrt: tuple[int, ...]
    reload: Callable[[], "Loaded"]
    """What a pickle holds in place of the code."""

    @staticmethod
    def of(kernel: Kernel, reload: Callable[[], "Loaded"]) -> "Loaded":
        signature = Signature(kernel.program.declaration)
        return Loaded(kernel, signature, kernel.active_inputs, reload)

    @property
    def declaration(self) -> str:
        return str(self.signature.declaration)

    @property
    def fixed(self) -> tuple[int, ...]:
        """The inputs that could have a derivative, but that `wrt` leaves out."""
        return tuple(index for index in self.kernel.active_inputs if index not in self.wrt)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self.reload, self.wrt)

    def __deepcopy__(self, memo: dict[int, object]) -> "Loaded":
        return self


def restore(reload: Callable[[], Loaded], wrt: tuple[int, ...]) -> Loaded:
    return replace(reload(), wrt=wrt)
