// Calls of BLAS and LAPACK.

#ifndef ENZYMEMLIR_RULES_BLAS_BLAS_H
#define ENZYMEMLIR_RULES_BLAS_BLAS_H

#include "EnzymeMLIR/Dialect/Rule.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// The rule of a call of the declared function `callee`, or null.
const Rule *findBlasRule(FunctionOpInterface callee, Operation *call);

/// Whether `symbol` names a routine of BLAS or LAPACK, with a rule or without.
bool isBlasRoutine(StringRef symbol);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_BLAS_BLAS_H
