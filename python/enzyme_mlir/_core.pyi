from typing import Any

def call(
    entry: int, sizes: tuple[int, ...], inputs: list[Any], outputs: list[Any], tape: int, /
) -> int:
    """Calls the entry point at the address `entry`, and returns the tape that it leaves.

    Each array is a C-contiguous buffer, or a pair of an address and a number of bytes.
    """
