// The parts of the --autodiff-expand-ops pass.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_FINISH_EXPAND_H
#define ENZYMEMLIR_LIB_TRANSFORMS_FINISH_EXPAND_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::autodiff {

/// Leaves of the complex dialect only the ops that make and part numbers.
LogicalResult expandComplexOps(ModuleOp module);

/// Turns the copies that are not one memcpy into loops.
void expandStridedCopies(ModuleOp module);

void populateAtomicPatterns(RewritePatternSet &patterns);

void populateTransferPatterns(RewritePatternSet &patterns);

/// For the vector ops that upstream lowers for one dimension only.
void populateVectorRowPatterns(RewritePatternSet &patterns);

/// Adds the functions that code on bf16 calls, if there is such code.
LogicalResult defineBrainFloatRounding(ModuleOp module);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_FINISH_EXPAND_H
