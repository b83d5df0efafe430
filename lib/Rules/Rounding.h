// Finds the sums that round. A rule sees one op, but the idiom may span calls.

#ifndef ENZYMEMLIR_LIB_RULES_ROUNDING_H
#define ENZYMEMLIR_LIB_RULES_ROUNDING_H

#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

/// Marks the sums of `program` that round, for their rule. Returns the ops that
/// had no mark before.
SmallVector<Operation *> markRoundings(const Program &program);

/// Another request may call the same functions with other numbers.
void unmarkRoundings(ArrayRef<Operation *> ops);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_ROUNDING_H
