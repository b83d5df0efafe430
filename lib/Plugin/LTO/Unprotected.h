// Reports what may have been lost from files that were compiled without the
// plugin, and so have no snapshot.

#ifndef ENZYMEMLIR_PLUGIN_UNPROTECTED_H
#define ENZYMEMLIR_PLUGIN_UNPROTECTED_H

#include "../Reporter.h"

namespace enzyme_mlir {

/// Reports the registrations of a linked module that the linker has dropped, or
/// that inlining may have got around.
void checkLateRegistrations(llvm::Module &host, Reporter &reporter);

/// Warns of each test for equality from which the optimizer may have drawn a
/// conclusion, in the functions of `host` that `scratch` has copied.
void warnOfEqualities(const llvm::Module &scratch, const llvm::Module &host,
                      Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_UNPROTECTED_H
