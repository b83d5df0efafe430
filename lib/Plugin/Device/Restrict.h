// Withdraws the promises of a kernel that its derivative would not keep.

#ifndef ENZYMEMLIR_PLUGIN_RESTRICT_H
#define ENZYMEMLIR_PLUGIN_RESTRICT_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// If `derivatives` has a barrier, takes `noalias` off all functions that lead
/// to `stub`. LLVM would move accesses across the barrier, though other threads
/// add to the same shadows.
void dropRestrictAround(llvm::Function &stub, const llvm::Module &derivatives);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_RESTRICT_H
