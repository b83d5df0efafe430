// Stands C models in for library functions that hide arithmetic or pointers.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_H
#define ENZYMEMLIR_PLUGIN_MODELS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Points each direct call of a library function that has a model of the same
/// type at an internal copy of that model.
void linkModels(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_MODELS_H
