// Raising checks the limits, but each later pass may also run without it.

#ifndef ENZYMEMLIR_TRANSFORMS_CHECKLIMITS_H
#define ENZYMEMLIR_TRANSFORMS_CHECKLIMITS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::autodiff {

/// Reports the types and regions that are past the limits, in the functions
/// that requests reach, or in every function if `all`.
LogicalResult checkReachedLimits(ModuleOp module, bool all = false);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TRANSFORMS_CHECKLIMITS_H
