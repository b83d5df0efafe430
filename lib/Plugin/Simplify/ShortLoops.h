// Picks the loops that are unrolled before differentiation.

#ifndef ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_SHORTLOOPS_H
#define ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_SHORTLOOPS_H

#include "llvm/Transforms/Scalar/LoopPassManager.h"

namespace enzyme_mlir {

/// Unrolls loops over the few components of a point or a small matrix. Local
/// arrays then become values, which need no shadow, and each access gets a
/// field of its own.
void addShortLoopUnrolling(llvm::FunctionPassManager &passes);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_SHORTLOOPS_H
