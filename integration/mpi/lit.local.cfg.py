import sys

sys.path.insert(0, config.project_source_dir)
from scripts import libomp, mpi

config.unsupported = not all(library.is_installed() for library in mpi.LIBRARIES.values())
run = "%python -m integration.mpi.Inputs.run --plugin %plugin --output %t"
config.substitutions.insert(0, ("%check-mpi", run))
if omp := libomp.find():
    config.available_features.add("libomp")
    config.substitutions.append(("%libomp", " ".join(omp.clang_flags())))
    config.environment["OMP_WAIT_POLICY"] = "passive"
