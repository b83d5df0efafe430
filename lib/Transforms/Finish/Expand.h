// The parts of the --autodiff-expand-ops pass.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_FINISH_EXPAND_H
#define ENZYMEMLIR_LIB_TRANSFORMS_FINISH_EXPAND_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::autodiff {

/// Leaves of the complex dialect only the ops that make and part numbers.
LogicalResult expandComplexOps(ModuleOp module);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_FINISH_EXPAND_H
