#ifndef ENZYMEMLIR_SUPPORT_MULTIPLYADDS_H
#define ENZYMEMLIR_SUPPORT_MULTIPLYADDS_H

#include "mlir/IR/SymbolTable.h"

namespace mlir::autodiff {

/// LLVM may round `fmuladd` once or twice, and choose anew in each copy of the
/// code. This settles it in `function`, as the code generator would.
void pinMultiplyAdds(Operation *function, SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_MULTIPLYADDS_H
