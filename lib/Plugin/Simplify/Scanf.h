// Lets `scanf` and its kin read into memory that holds active data.

#ifndef ENZYMEMLIR_PLUGIN_SCANF_H
#define ENZYMEMLIR_PLUGIN_SCANF_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Makes each call with a constant format read its floats into variables of its
/// own, and then store them. No model can do this, as the calls are variadic.
void isolateScanf(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SCANF_H
