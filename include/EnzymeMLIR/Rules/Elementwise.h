// Rules for ops that work on each float separately. Such an op states its
// partial derivatives once, as formulas, and both modes come from them.

#ifndef ENZYMEMLIR_RULES_ELEMENTWISE_H
#define ENZYMEMLIR_RULES_ELEMENTWISE_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// A value of a sweep, with operators that emit ops.
struct Term {
  Emitter *builder;
  Value value;
  /// It holds a scalar's derivative in each direction. The operators repeat the
  /// scalars that it meets, so that a partial derivative is computed once.
  bool isPacked = false;

  /// A constant of the same type, or of a scalar's if it is packed.
  Term constant(double number) const;

  /// Emits a math op on this term and `more`.
  template <typename OpT, typename... Terms>
  Term apply(Terms... more) const {
    return {builder, OpT::create(*builder, value, more.value...)};
  }

  /// Converts floats or signed integers, lane by lane, to the float `type`.
  Term to(Type type) const;
};

Term operator-(Term a);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
inline Term operator+(Term a, double b) { return a + a.constant(b); }
inline Term operator-(Term a, double b) { return a - a.constant(b); }
inline Term operator-(double a, Term b) { return b.constant(a) - b; }
inline Term operator*(double a, Term b) { return b.constant(a) * b; }

Term operator==(Term a, Term b);
Term operator>(Term a, Term b);
/// True if either is NaN.
Term operator!=(Term a, Term b);
Term operator|(Term a, Term b);
Term select(Term condition, Term a, Term b);

/// One partial derivative of one op. Asking for a primal value may save it.
class Partial {
public:
  Partial(Sweep &sweep, Operation *op, unsigned operand, unsigned result,
          Type target)
      : operand(operand), result(result), target(target), sweep(sweep), op(op) {
  }

  Term x(unsigned index = 0) const;
  Term y(unsigned index = 0) const;

  /// Whether that operand is the constant one.
  bool isOne(unsigned index) const;

  /// The same op with another first operand.
  Term again(Term first) const;

  /// States that the partial derivative is zero unless `condition` holds, even
  /// if the formula is not finite then.
  void onlyIf(Term condition) { conditions.push_back(condition.value); }

  /// The operand and the result that it relates.
  const unsigned operand, result;
  /// The type that the formula must yield.
  const Type target;
  SmallVector<Value, 1> conditions;

private:
  Sweep &sweep;
  Operation *op;
};

/// Multiplies `d` by a partial derivative. A null term stands for zero.
using Formula = Term (*)(Partial &, Term d);

class ElementwiseRule : public Rule {
public:
  /// `shared`, if given, is a factor of all the partial derivatives of a result
  /// that `formula` leaves out. It is applied once for all operands.
  constexpr ElementwiseRule(Formula formula, unsigned time, uint8_t addends = 0,
                            Formula shared = nullptr)
      : formula(formula), shared(shared), time(time), addends(addends) {}

  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
  Directions directions() const override { return Directions::Packed; }
  unsigned cost(Operation *) const override { return time; }

private:
  Derivative scaleByShared(Sweep &sweep, OpResult result,
                           Derivative derivative) const;

  Formula formula;
  Formula shared;
  unsigned time;
  /// See `Behavior::addends`.
  uint8_t addends;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_ELEMENTWISE_H
