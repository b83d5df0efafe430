#ifndef ENZYMEMLIR_LIB_RULES_ATOMIC_H
#define ENZYMEMLIR_LIB_RULES_ATOMIC_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

/// The rule of a `memref.atomic_rmw` on floats, or null.
const Rule *findAtomicRule(Operation *op, SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_ATOMIC_H
