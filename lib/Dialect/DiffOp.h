// Verifies a request that is not yet in a module.

#ifndef ENZYMEMLIR_LIB_DIALECT_DIFFOP_H
#define ENZYMEMLIR_LIB_DIALECT_DIFFOP_H

#include "EnzymeMLIR/Dialect/Ops.h"

namespace mlir::autodiff {

/// Reports activities and types of `request` that do not fit `callee`.
LogicalResult verifyAgainstCallee(DiffOp request, FunctionOpInterface callee);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_DIALECT_DIFFOP_H
