// Calls of BLAS and LAPACK.

#ifndef ENZYMEMLIR_RULES_BLAS_BLAS_H
#define ENZYMEMLIR_RULES_BLAS_BLAS_H

#include "EnzymeMLIR/Dialect/Rule.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

class Sweep;

/// The rule of a call of the declared function `callee`, or null.
const Rule *findBlasRule(FunctionOpInterface callee, Operation *call);

/// Whether `symbol` names a routine of BLAS or LAPACK, with a rule or without.
bool isBlasRoutine(StringRef symbol);

/// Is given an address, a size, a stride and a count: so many pieces of that
/// size, that far apart, in bytes.
using BlasOutputVisitor = function_ref<void(Value, Value, Value, Value)>;

/// Visits the floats that `call`, which has a rule and comes next, may write.
void forEachBlasOutput(Operation *call, Sweep &sweep, BlasOutputVisitor visit);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_BLAS_BLAS_H
