"""Builds a plugin and a tool with a fault, to show that random programs reveal it.

The product has no switch for this. One source file is copied, changed and compiled, and is linked
ahead of the library that holds the original.
"""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scripts.build import CCACHE_SETTINGS

from .languages import Tools

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "libEnzymeMLIR.a"


class PlantError(Exception):
    pass


@dataclass(frozen=True)
class Fault:
    file: str
    right: str
    wrong: str


FAULTS = {
    # The slope of tanh is off by one percent.
    "rule": Fault("lib/Rules/Calculus.cpp", "(1 - square(p.y()))", "(1 - 1.01 * square(p.y()))"),
    # A copy of memory does not make its target depend on its source.
    "activity": Fault(
        "lib/Analysis/Activity.cpp",
        "addReads(behavior.source, nodeOf(op), /*isFloats=*/true);",
        "",
    ),
    # A load does not see what later iterations of its loop store before it.
    "overwrite": Fault("lib/Analysis/Overwrites.cpp", "isa<LoopLikeOpInterface>(op);", "false;"),
    # All iterations of an outer loop write the same part of the inner loop's tape.
    "tape": Fault(
        "lib/Transforms/Tape/Shrink.cpp",
        "TapeSliceOp::create(b, whole, write.getIndex(),",
        "TapeSliceOp::create(b, whole, emitZero(b, write.getIndex().getType()),",
    ),
    # A write is undone with the value that it wrote.
    "undo": Fault(
        "lib/Transforms/Synthesize/Reloading.cpp",
        "old = sweep.replaced(op);",
        "old = write.size ? sweep.replaced(op) : sweep.primal(write.value);",
    ),
    # A loop is fused although derivatives pass from one iteration to the next.
    "fusion": Fault("lib/Analysis/Separation/Separation.cpp", "findTie(facts, loop);", "{};"),
    # When derivatives are packed into a vector, the third direction gets the second's.
    "direction": Fault(
        "lib/Transforms/Synthesize/Directions.cpp",
        "parts[direction];",
        "parts[direction == 2 ? 1 : direction];",
    ),
}


def run(command: Sequence[str | Path], folder: Path) -> str:
    env = {**os.environ, **CCACHE_SETTINGS}
    process = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    if process.returncode:
        raise PlantError(f"{shlex.join(map(str, command))} failed:\n{process.stderr}")
    return process.stdout


def changed_text(name: str) -> str:
    fault = FAULTS[name]
    text = (ROOT / fault.file).read_text() if (ROOT / fault.file).is_file() else ""
    if (count := text.count(fault.right)) != 1:
        raise PlantError(
            f"the fault '{name}' no longer applies: `{fault.right}` occurs {count} times in "
            f"{fault.file}, not once; update FAULTS in fuzz/planted.py"
        )
    return text.replace(fault.right, fault.wrong)


def with_argument(command: Sequence[str], option: str, value: Path) -> list[str]:
    position = command.index(option) + 1
    return [*command[:position], str(value), *command[position + 1 :]]


def compile_copy(build: Path, original: Path, copy: Path) -> Path:
    entries = json.loads((build / "compile_commands.json").read_text())
    entry = next((each for each in entries if Path(each["file"]).resolve() == original), None)
    if not entry:
        raise PlantError(f"{build} does not compile {original}")
    result = copy.with_suffix(".o")
    command = with_argument(with_argument(shlex.split(entry["command"]), "-c", copy), "-o", result)
    launcher = ["ccache"] if shutil.which("ccache") else []
    run([*launcher, *command, "-w", "-iquote", original.parent], Path(entry["directory"]))
    return result


def relink(build: Path, target: Path, replacement: Path) -> Path:
    line = run(["ninja", "-t", "commands", "-s", target.resolve().relative_to(build)], build)
    command = next(shlex.split(part) for part in line.split("&&") if LIBRARY in part)
    result = replacement.with_name(target.name)
    linker, *arguments = (each for each in command if "--dependency-file" not in each)
    run([linker, replacement, *with_argument(arguments, "-o", result)], build)
    return result


def plant(name: str, tools: Tools) -> Tools:
    """`tools` must be in the folder in which Ninja built them."""
    text, build = changed_text(name), tools.plugin.resolve().parent.parent
    if not (build / "build.ninja").is_file() or build not in tools.tool.resolve().parents:
        raise PlantError("to plant a fault, the plugin and the tool must be in one Ninja build")
    original = ROOT / FAULTS[name].file
    copy = build / "planted" / name / original.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text)
    replacement = compile_copy(build, original, copy)
    plugin, tool = (relink(build, each, replacement) for each in (tools.plugin, tools.tool))
    return replace(tools, plugin=plugin, tool=tool)
