// Gives variadic functions fixed parameters.

#ifndef ENZYMEMLIR_PLUGIN_VARIADICS_H
#define ENZYMEMLIR_PLUGIN_VARIADICS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Makes each variadic function that `module` defines take its further
/// arguments in a variable of the caller. For x86-64's System V ABI only.
void expandVariadics(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_VARIADICS_H
