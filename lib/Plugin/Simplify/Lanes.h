// Undoes the parts of vectorization that have no derivative rule.

#ifndef ENZYMEMLIR_PLUGIN_LANES_H
#define ENZYMEMLIR_PLUGIN_LANES_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// Splits into lanes the calls of a vector math library, and the arithmetic of
/// which only some lanes are used. Turns all vectors of `function` into scalars
/// if it has masked accesses, gathers, scatters, vectors of addresses, or lanes
/// that are computed on speculation. A lane that is masked off is then a branch
/// not taken, whose garbage contributes nothing.
void splitLanes(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LANES_H
