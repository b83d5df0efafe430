"""Skips the tests of FIR input where the build has no Flang libraries."""

import os

lowerer = os.path.join(config.project_binary_dir, "bin", "enzyme-mlir-lower-fir")
config.unsupported |= not os.path.exists(lowerer)

inputs = os.path.join(config.project_source_dir, "integration", "Inputs")
config.substitutions = [
    # Without the last flag, FIR has no source lines.
    ("%fc1", f'flang -fc1 -w -I "{inputs}" -mmlir --mlir-print-debuginfo'),
    ("%checks", f'flang -w -c "{inputs}/check.f90" && clang -c "{inputs}/check.c" -o expect.o'),
    ("%build", f'"{config.project_binary_dir}"'),
    ("%cmake", f'"{config.cmake}"'),
    *config.substitutions,
]
