// Values that change by the same amount in every iteration of a loop.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_RAISE_INDUCTION_H
#define ENZYMEMLIR_LIB_TRANSFORMS_RAISE_INDUCTION_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// The width of an integer, an index or a pointer; 0 for any other type and for
/// more than 64 bits.
unsigned inductionWidth(Type type);

/// Emits scalar integer arithmetic, folding as it goes.
class IntegerBuilder : public OpBuilder {
public:
  explicit IntegerBuilder(Operation *before)
      : OpBuilder(before), loc(before->getLoc()) {}

  template <typename Op, typename... Args>
  Value emit(Args &&...args) {
    return createOrFold<Op>(loc, std::forward<Args>(args)...);
  }
  /// The low `width` bits of `value`.
  Value constant(int64_t value, unsigned width = 64);
  /// An integer, index or pointer as an integer of `width` bits.
  Value resize(Value value, unsigned width, bool isSigned = true);
  /// Whether `value` is less than `other`.
  Value isLess(Value value, Value other, bool isSigned);

private:
  Location loc;
};

/// A loop-invariant amount, `constant + sum(scale * value)`, in bytes for a
/// pointer.
struct Step {
  struct Term {
    Value value;
    int64_t scale;
  };

  int64_t constant = 0;
  SmallVector<Term, 1> terms;
  /// Adding it is known not to wrap. Both hold for an inbounds pointer.
  bool noSignedWrap = false;
  bool noUnsignedWrap = false;

  bool isConstant() const { return terms.empty(); }
  void add(Value value, int64_t scale);
  /// The greatest number known to divide the amount; at least 1.
  int64_t granule() const;
  /// The amount over `divisor`, which must divide the granule.
  Value emit(IntegerBuilder &builder, unsigned width,
             int64_t divisor = 1) const;
};

/// A value of the form `base + step`.
struct Increment {
  Value base;
  Step step;
};

/// Recognizes induction variables in an `scf.while` or an `scf.for`. May emit
/// pure ops in front of the loop.
class Inductions {
public:
  explicit Inductions(LoopLikeOpInterface loop) : loop(loop) {}

  bool isInvariant(Value value) { return loop.isDefinedOutsideOfLoop(value); }

  /// Splits `value` into one that varies and an invariant amount.
  std::optional<Increment> matchIncrement(Value value);

  /// What each iteration adds to `carried` to make `next`.
  std::optional<Step> findStep(BlockArgument carried, Value next);

private:
  std::optional<Increment> matchSum(Operation *op, int64_t sign);
  std::optional<Increment> matchAddress(Operation *op);
  std::optional<Increment> matchChoice(Operation *op);
  Value lookThroughCondition(Value value);

  LoopLikeOpInterface loop;
};

/// Emits, in front of `loop`, how often its condition holds, as an i64. Returns
/// null if that is not known there.
Value emitTripCount(scf::WhileOp loop);

/// Computes the induction variables that `loop` carries, and their final
/// values, from its index, which must be an i64 that counts up from 0.
void rewriteInductionsAsClosedForms(scf::ForOp loop);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_RAISE_INDUCTION_H
