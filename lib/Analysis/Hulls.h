// Bounds, at run time, the addresses that an access takes in a nest of loops.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_HULLS_H
#define ENZYMEMLIR_LIB_ANALYSIS_HULLS_H

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// What one access touches.
struct Bytes {
  Value address;
  int64_t size;
};

/// From `low` up to and including `high`, in i64.
struct Hull {
  Value low, high;
};

/// Whether `loop` counts from zero by one.
bool isNormalized(scf::ForOp loop);

/// Whether `op` is a plain load or store through a pointer, whose addresses in
/// `outer` can be bounded before that starts.
bool hasHull(Operation *op, scf::ForOp outer);

/// The same for any pointer.
bool hasHull(Value address, scf::ForOp outer);

/// Emits, before `outer`, one hull of all `accesses`, each of which must have
/// one. It holds every address if their indices are too large to bound.
Hull emitHull(Emitter &b, scf::ForOp outer, ArrayRef<Bytes> accesses);

/// Emits a test, before `outer`, that none of `reads` shares a byte with any of
/// `writes`. All must have hulls. `map` gives each value from outside the loop.
Value emitAreApart(Emitter &b, scf::ForOp outer, ArrayRef<Operation *> reads,
                   ArrayRef<Operation *> writes,
                   function_ref<Value(Value)> map);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_HULLS_H
