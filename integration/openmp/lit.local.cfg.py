import sys

sys.path.insert(0, config.project_source_dir)
from scripts import libomp

config.unsupported = not libomp.find()
run = "%python -m integration.openmp.Inputs.run --plugin %plugin --output %t"
config.substitutions.insert(0, ("%check-openmp", run))
# The tests start more threads than there may be cores.
config.environment["OMP_WAIT_POLICY"] = "passive"
