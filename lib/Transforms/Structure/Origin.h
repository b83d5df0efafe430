// What an scf.for or scf.if was before it was lowered.
//
// Note [Origins]
// The analyses and the tape planner know one counted loop: scf.for. Affine and
// parallel loops become nests of those, from zero in steps of one, and each
// records its origin. Their derivatives inherit it, and are turned back at the
// end. A parallel origin is a promise that the iterations do not race. The
// user makes it for the primal; a derivative is `unchecked` until
// --autodiff-check-parallel has proved it.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_ORIGIN_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_ORIGIN_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace mlir::autodiff {

struct Origin {
  enum class Kind : uint8_t {
    None,
    AffineIf,
    AffineFor,
    AffineParallel,
    Parallel,
    Forall
  };
  enum class Sweep : uint8_t { None, Forward, Reverse };

  /// What `op` has recorded.
  static Origin of(Operation *op);

  /// Records this on `op`, in place of what it had.
  void attachTo(Operation *op) const;

  explicit operator bool() const { return kind != Kind::None; }
  bool isParallel() const { return kind >= Kind::AffineParallel; }
  bool isAffine() const { return *this && kind <= Kind::AffineParallel; }

  /// What is left of this if the iterations must run in order.
  Origin sequential() const;

  Kind kind = Kind::None;
  /// Which induction variable of a parallel op this loop stands for.
  int64_t dimension = 0;
  /// The discardable attributes of the op.
  DictionaryAttr attributes = nullptr;
  /// This dimension's part of the mapping to hardware.
  ArrayAttr mapping = nullptr;
  /// The sweep that this loop belongs to, until it has been checked for races.
  Sweep unchecked = Sweep::None;
  /// Why it will fail that check, if the primal has already shown that.
  StringAttr obstacle = nullptr;
};

/// Whether a loop in the body of `loop` is a further dimension of its origin.
bool hasNextDimension(Operation *loop);

/// Whether `op` is, or lies in, a loop with a parallel origin.
bool isInParallelLoop(Operation *op);

/// Whether `op` is, or lies in, an op with any origin.
bool isInStructuredOp(Operation *op);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_ORIGIN_H
