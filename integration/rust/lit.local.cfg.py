"""Finds Rust for its tests, which are skipped without it."""

import os
import shlex
import sys

sys.path.insert(0, config.project_source_dir)
from scripts import rust

if "all" in config.available_features and (folder := rust.installed_rust()):
    config.available_features.add("rust")
    # After LLVM's tools, since the folder may be the system's.
    tools, llvm, rest = config.environment["PATH"].split(os.pathsep, 2)
    config.environment["PATH"] = os.pathsep.join([tools, llvm, str(folder), rest])

cargo = f"{shlex.quote(sys.executable)} -m integration.rust.Inputs.cargo --plugin %plugin"
config.substitutions.insert(0, ("%cargo", f"{cargo} --output %t"))
