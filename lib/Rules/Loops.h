// What the rules of loops share with checkpointing.

#ifndef ENZYMEMLIR_LIB_RULES_LOOPS_H
#define ENZYMEMLIR_LIB_RULES_LOOPS_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// The number of iterations as an i64, or a negative number for none.
Value emitTripCount(ForwardSweep &sweep, scf::ForOp loop);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LOOPS_H
