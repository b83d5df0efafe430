#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TAPE_GUARDS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TAPE_GUARDS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::autodiff {

/// Replaces by a constant each boolean of a derivative that is always true.
void foldTrueGuards(ModuleOp module);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_GUARDS_H
