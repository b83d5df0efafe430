"""Usage: save_as.py ENCODING SOURCE TARGET. Copies a text file as Windows would save it."""

import sys
from pathlib import Path

encoding, source, target = sys.argv[1:]
Path(target).write_text(Path(source).read_text("utf-8"), encoding, newline="\r\n")
