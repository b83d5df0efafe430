// Reads affine maps and sets back from arithmetic.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_AFFINEFORMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_AFFINEFORMS_H

#include "Polynomial.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/IntegerSet.h"

namespace mlir::scf {
class ForOp;
} // namespace mlir::scf

namespace mlir::autodiff {

/// A map or a set, with operands that are legal where it is to be used.
template <typename Form>
struct Applied {
  Form form;
  SmallVector<Value> operands;
};

/// The map that gives `indices` at `user`.
FailureOr<Applied<AffineMap>> findAffineMap(ValueRange indices,
                                            Operation *user);

/// The set that holds where `condition` does.
FailureOr<Applied<IntegerSet>> findIntegerSet(Value condition, Operation *user);

/// An affine loop that runs as an scf.for does.
struct AffineRange {
  /// What stands for the old counter, given the new one.
  Value emitCounter(Emitter &b, Value variable) const;

  /// The greatest result of one, and the least of the other.
  Applied<AffineMap> lower, upper;
  int64_t step;
  /// The new counter is the old one plus this.
  Polynomial shift;
  Type counterType;
};

/// The bounds are for use at `user`, which is `loop` or lies around it.
FailureOr<AffineRange> findAffineRange(scf::ForOp loop, Operation *user);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_AFFINEFORMS_H
