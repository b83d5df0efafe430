"""Finds Julia for its tests, which are skipped without it."""

import os
import shlex
import sys

sys.path.insert(0, config.project_source_dir)
from scripts import julia, shell

if "all" in config.available_features and (program := julia.installed_julia()):
    config.available_features.add("julia")
    config.substitutions.append(("%julia", f"{shlex.quote(str(program))} --startup-file=no"))
    config.environment["JULIA_LOAD_PATH"] = f"{julia.cached_package()}{os.pathsep}@stdlib"

# The precompiled package outlives the checkout. The empty entry stands for Julia's own depot.
config.environment["JULIA_DEPOT_PATH"] = f"{shell.CACHE}/julia-depot{os.pathsep}"
