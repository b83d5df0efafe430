// Copies of forward sweeps that write no tape.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_VARIANTS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_VARIANTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::autodiff {

/// Makes `calls`, of forward sweeps, call such copies, whose names end in
/// `suffix`. Unless they `track`, the copies ignore the tracker that they get.
void callUntaped(ArrayRef<func::CallOp> calls, StringRef suffix, bool track,
                 SymbolTableCollection &symbols);

/// Makes such a copy of `forward`, which calls copies in turn.
func::FuncOp copyUntaped(func::FuncOp forward, StringRef suffix, bool track,
                         SymbolTableCollection &symbols);

/// Takes away the freedom to round differently in each copy of `function`. A
/// replay must retrace the first run bit for bit.
void pinRounding(Operation *function);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_VARIANTS_H
