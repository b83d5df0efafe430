// Finds the linear forms of the integers and addresses in a loop.
//
// Note [Interior]. An index such as `min(j + 1, n - 1)` is linear in all
// iterations but those at an edge. Its form is then a guess, with the
// assumptions under which the guess is right. The iterations in which all
// assumptions hold are the interior, which is found at run time. A bad guess
// only makes the interior small.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_GATHER_FORMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_GATHER_FORMS_H

#include "Linear.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff::gather {

struct Assumption {
  enum class Kind : uint8_t {
    /// `low <= high` is expected throughout. One of them is a constant.
    Range,
    /// `low <= high`, except near one end of the loop.
    Edge,
    /// `low != high`, except in one iteration.
    Differs
  };

  Kind kind;
  Linear low, high;
};

/// Indices into the assumptions of a `Forms`.
using Needs = llvm::SmallSetVector<unsigned, 4>;

struct Form {
  Linear sum;
  /// `sum` is the sign-extended value, and not just equal in the low bits.
  bool isExact = true;
  Needs needs;
};

class Forms {
public:
  /// `loop` counts an i64 up from 0.
  explicit Forms(scf::ForOp loop) : loop(loop) {}

  std::optional<Form> of(Value value);

  /// What it takes for `condition` to be `truth` in the interior.
  std::optional<Needs> assume(Value condition, bool truth);

  const Assumption &operator[](unsigned index) const {
    return assumptions[index];
  }

private:
  using Maybe = std::optional<Form>;

  bool isInvariant(Value value) { return loop.isDefinedOutsideOfLoop(value); }
  void need(Needs &needs, Assumption::Kind kind, Linear low, Linear high);
  Maybe exact(Value value, bool isUnsigned = false);

  void needToFit(Form &form, unsigned width, bool isUnsigned);

  Maybe compute(Value value);
  Maybe ofArithmetic(Operation *op);
  Maybe ofCast(Operation *op);
  Maybe ofShiftPair(Operation *op);
  Maybe ofAddress(Operation *op);
  Maybe ofEdge(OpResult result);
  Maybe ofBound(Operation *op, bool isMinimum, bool isUnsigned);
  Maybe ofRemainder(Value dividend, const Form &modulus);
  Maybe ofChoice(Value condition, Value ifTrue, Value ifFalse);
  std::optional<Needs> assumeComparison(Operation *op, bool truth);
  std::optional<Needs> assumeBoth(Value first, Value second, bool truth);

  scf::ForOp loop;
  DenseMap<Value, Maybe> known;
  SmallVector<Assumption, 0> assumptions;
  unsigned depth = 0;
};

/// Whether `op` computes indices, and may run where it would not have.
bool isIndexMath(Operation *op);

bool isRemainder(Operation *op);

} // namespace mlir::autodiff::gather

#endif // ENZYMEMLIR_LIB_TRANSFORMS_GATHER_FORMS_H
