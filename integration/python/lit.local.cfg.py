"""Each test_*.py is a lit test that runs pytest on itself, with the package of the build."""

import os
import shlex

config.suffixes = [".py"]
config.excludes = ["Inputs", "conftest.py", "lit.local.cfg.py"]

# ./dev test names a Python that has what the tests import.
python = lit_config.params.get("python")
config.unsupported = not python
config.environment["PYTHONPATH"] = os.path.join(config.project_binary_dir, "python")
config.environment["LLVM_PREFIX"] = os.path.dirname(config.llvm_tools_dir)
# The wheel is built by an environment in the cache of ./dev.
config.environment["PATH"] += os.pathsep + os.path.dirname(config.cmake)
config.environment.update({n: os.environ[n] for n in ("HOME", "XDG_CACHE_HOME") if n in os.environ})
pytest = f"{shlex.quote(python or '')} -m pytest -q -p no:cacheprovider --tb=short"
config.substitutions.insert(0, ("%pytest", pytest))
