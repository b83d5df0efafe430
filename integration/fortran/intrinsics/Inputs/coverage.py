"""Fails if a function of Flang's runtime has no model, no role and no refusal.

The arguments are the plugin in its build folder, and the sources that list the other names.
"""

import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

PREFIX = "_FortranA"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def functions_of(binary: str | Path, prefix: str) -> set[str]:
    symbols = output_of("llvm-nm", "--defined-only", binary)
    return set(re.findall(rf" T {re.escape(prefix)}(\w+)$", symbols, re.MULTILINE))


def patterns_in(source: str) -> set[str]:
    """The names in each string that starts a row."""
    rows = re.findall(r'\{((?:\s*"[^"]*")+),', Path(source).read_text())
    return {name.removeprefix(PREFIX) for row in rows for name in row.replace('"', "").split()}


def main() -> int:
    resources = Path(output_of("flang", "-print-resource-dir").strip())
    functions = functions_of(next(resources.rglob("libflang_rt.runtime.a")), PREFIX)
    models = Path(sys.argv[1]).parent / "Plugin/FortranModels.bc"
    modelled = functions_of(models, "model." + PREFIX)
    patterns = {pattern for source in sys.argv[2:] for pattern in patterns_in(source)}
    unknown = [
        name
        for name in sorted(functions - modelled)
        if not any(fnmatchcase(name, pattern) for pattern in patterns)
    ]
    for name in unknown:
        print(f"error: {PREFIX}{name} has no model, role or refusal")
    print(f"{len(functions) - len(unknown)} functions are known")
    return 1 if unknown or not functions else 0


if __name__ == "__main__":
    sys.exit(main())
