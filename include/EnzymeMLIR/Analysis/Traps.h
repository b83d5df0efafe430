// Tells the ops that can end the program although they touch no memory.

#ifndef ENZYMEMLIR_ANALYSIS_TRAPS_H
#define ENZYMEMLIR_ANALYSIS_TRAPS_H

#include "mlir/IR/Operation.h"

namespace mlir::autodiff {

/// Whether `op` is an integer division whose divisor may be 0 or -1. Upstream
/// declares some of these pure, so ask this before moving an op above a check.
bool mayTrap(Operation *op);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_TRAPS_H
