// What Fortran promises about the memory behind a dummy argument.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_OWNERSHIP_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_OWNERSHIP_H

#include "llvm/IR/Function.h"

#include <array>
#include <vector>

namespace enzyme_mlir::fortran {

using OwnedPath = std::array<int64_t, 2>;

/// The paths of Support/OwnedPaths.h for `procedure`, a function of the host:
/// to the allocatable components of its arguments.
std::vector<OwnedPath> findOwnedPaths(const llvm::Function &procedure);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_OWNERSHIP_H
