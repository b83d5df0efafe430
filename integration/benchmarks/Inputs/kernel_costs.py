"""Lists the kernels of one program: kernel_costs.py PLUGIN FOLDER NAME."""

import sys
from pathlib import Path

from benchmarks import gpu
from benchmarks.program import Compiler

plugin, folder, name = sys.argv[1:]
sources = [source for source in gpu.programs() if source.stem == name]
gpu.list_costs(Compiler(Path("clang"), Path(plugin)), Path(folder), sources)
