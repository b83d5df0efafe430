// CUDA shuffles a double as two integers, which have no derivative.

#ifndef ENZYMEMLIR_PLUGIN_SHUFFLES_H
#define ENZYMEMLIR_PLUGIN_SHUFFLES_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Has the copies of CUDA's shuffles of doubles call `__enzyme_shfl.MODE`,
/// which is like the intrinsic for a float, and has the same rule.
void joinShuffles(llvm::Module &copies);

/// Defines those functions.
void splitShuffles(llvm::Module &derivatives);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SHUFFLES_H
