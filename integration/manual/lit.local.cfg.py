"""Finds what the programs of the manual need."""

import os
import sys

sys.path.insert(0, config.project_source_dir)
from scripts import libomp, mpi

run = "%python -m integration.manual.Inputs.programs --plugin %plugin --output %t"
config.substitutions.insert(0, ("%check-manual", run))
if libomp.find():
    config.available_features.add("libomp")
if mpi.OPEN_MPI.is_installed():
    config.available_features.add("mpi")
if os.path.exists(os.path.join(config.project_binary_dir, "bin", "enzyme-mlir-lower-fir")):
    config.available_features.add("fir")
