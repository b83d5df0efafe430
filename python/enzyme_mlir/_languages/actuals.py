"""What the source says of a parameter, a field or a result, in any language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self


@dataclass(frozen=True)
class Actual:
    text: str
    """Its type, for messages."""
    dtype: str | None
    """Of its scalars. Empty if the source does not tell; None if Python cannot pass it."""
    name: str = ""
    by_value: bool = False
    """What the function writes to it is lost."""
    count: int = 1
    """The scalars in one of its elements."""
    is_array: bool = True
    """It may have any number of elements, and not just one."""
    read_only: bool = False
    shape: tuple[int, ...] | None = None
    """Of a result that is not declared, if `count` does not say all."""
    room: int | None = field(default=None, kw_only=True)
    """The scalars that an array inside a struct can hold."""
    fields: "Callable[[], Sequence[Actual]] | None" = field(
        default=None, kw_only=True, compare=False
    )
    """Of a struct, or of the one that it points to, which may point to itself."""

    @property
    def implied_shape(self) -> tuple[int, ...]:
        return self.shape if self.shape is not None else (self.count,) if self.count > 1 else ()

    def is_named(self, name: str) -> bool:
        return name == self.name

    def sealed(self) -> Self:
        """This field, in a struct through which the function returns nothing."""
        return replace(self, by_value=True)
