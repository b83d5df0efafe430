"""Reads the pages of the manual."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    code: str
    # The shell commands that come right after it, if any.
    commands: str


def pages(root: Path = ROOT) -> list[Path]:
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


def blocks(page: Path) -> list[Block]:
    text, found = page.read_text(), []
    for match in FENCE.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        after = FENCE.match(text, match.end() + len("\n\n"))
        commands = after[2] if after and after[1] == "sh" else ""
        found.append(Block(f"{page.name}:{line}", match[1], match[2], commands))
    return found
