// The entry points that ask for no derivative, and become plain code.

#ifndef ENZYMEMLIR_PLUGIN_BUILTINS_H
#define ENZYMEMLIR_PLUGIN_BUILTINS_H

#include "../Reporter.h"

namespace enzyme_mlir {

/// Replaces the calls of `__enzyme_call_inactive`, `__enzyme_iter` and
/// `__enzyme_virtualreverse`. Runs before the requests are bound.
void expandBuiltins(llvm::Module &module, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_BUILTINS_H
