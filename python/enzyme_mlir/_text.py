"""Cuts the lists in declarations and in Flang's output."""


def split(text: str, separator: str, brackets: str) -> list[str]:
    """At separators outside `brackets`, which lists pairs as in "()[]"."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in brackets[::2]) - (character in brackets[1::2])
        if character == separator and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts
