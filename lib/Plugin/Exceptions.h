// Takes exception handling out of the copies.

#ifndef ENZYMEMLIR_PLUGIN_EXCEPTIONS_H
#define ENZYMEMLIR_PLUGIN_EXCEPTIONS_H

#include "Reporter.h"

namespace enzyme_mlir {

/// Makes a plain call of each invoke whose landing pad only cleans up, rethrows
/// or terminates.
void dropCleanups(llvm::Function &function);

/// Reports the handlers that simplification could not prove unused, and sets
/// the paths that throw aside.
void rejectHandlers(llvm::Module &module, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_EXCEPTIONS_H
