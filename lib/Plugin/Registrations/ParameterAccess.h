// What a rule does with the memory that it is given. Unlike LLVM's inference,
// this works on code that has not been optimized.

#ifndef ENZYMEMLIR_PLUGIN_PARAMETERACCESS_H
#define ENZYMEMLIR_PLUGIN_PARAMETERACCESS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// Marks the pointers among the `parameters` of a function that it only reads
/// or only writes, with all that they lead to. One that might lead to an output
/// through another pointer stays unmarked.
void markParameterAccess(llvm::ArrayRef<llvm::Value *> parameters);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_PARAMETERACCESS_H
