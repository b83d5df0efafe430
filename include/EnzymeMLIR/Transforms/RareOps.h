// Rewrites the rarer ops of vector and memref, which have neither a rule nor a
// lowering of their own, as ops that have both.

#ifndef ENZYMEMLIR_TRANSFORMS_RAREOPS_H
#define ENZYMEMLIR_TRANSFORMS_RAREOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::autodiff {

void expandRareOps(Operation *root);

/// Moves the variables of each `memref.alloca_scope` to the heap. Once the
/// scope is expanded, the analyses would take them to last as long as their
/// function.
void moveScopedVariablesToHeap(Operation *root);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TRANSFORMS_RAREOPS_H
