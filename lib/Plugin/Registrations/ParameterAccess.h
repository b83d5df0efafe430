// What a rule does with the memory that it is given. Unlike LLVM's inference,
// this works on code that has not been optimized.

#ifndef ENZYMEMLIR_PLUGIN_PARAMETERACCESS_H
#define ENZYMEMLIR_PLUGIN_PARAMETERACCESS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// Marks the pointer parameters of `adapter` that it only reads or only writes,
/// with all that they lead to.
void markParameterAccess(llvm::Function &adapter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_PARAMETERACCESS_H
