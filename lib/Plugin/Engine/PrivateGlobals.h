// Finds the globals that only the copies can touch while a derivative runs.

#ifndef ENZYMEMLIR_PLUGIN_PRIVATEGLOBALS_H
#define ENZYMEMLIR_PLUGIN_PRIVATEGLOBALS_H

#include "../Copy/Copy.h"
#include "llvm/ADT/StringSet.h"

namespace enzyme_mlir {

/// The names in `scratch` of the globals that no pointer from outside leads to,
/// and that no function without a copy can read or write.
llvm::StringSet<> findPrivateGlobals(const Scratch &scratch);

/// Those of shared memory that their kernels use only through requests.
llvm::StringSet<> findTransientGlobals(const Scratch &scratch);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_PRIVATEGLOBALS_H
