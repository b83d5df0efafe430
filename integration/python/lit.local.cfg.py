"""Each test_*.py is a lit test that runs pytest on itself, with the package of the build."""

import os
import shlex

config.suffixes = [".py"]
config.excludes = ["Inputs", "conftest.py", "lit.local.cfg.py"]

package = os.path.join(config.project_binary_dir, "python")
python = lit_config.params.get("python")
config.unsupported = not python
config.environment["PYTHONPATH"] = package
config.environment["LLVM_PREFIX"] = os.path.dirname(config.llvm_tools_dir)
pytest = f"{shlex.quote(python or '')} -m pytest -q -p no:cacheprovider --tb=short"
config.substitutions.insert(0, ("%pytest", pytest))
