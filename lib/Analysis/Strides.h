// Shows that the iterations of a kernel's loop keep to their own elements,
// where the step of the loop or the length of a row is known only at run time.
// An index of 32 bits or more is taken not to wrap around.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_STRIDES_H
#define ENZYMEMLIR_LIB_ANALYSIS_STRIDES_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// Whether no two iterations of `loop` in one thread share an element through
/// `accesses`, which lie in it. Their memrefs are taken to be one and the same.
bool keepToOwnElements(scf::ForOp loop, ArrayRef<Operation *> accesses,
                       SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_STRIDES_H
