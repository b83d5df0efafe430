// The complex dialect. A complex number is a pair of reals, so its adjoint is
// the pair of their adjoints. Each op states its tangent, and the adjoint
// follows from what kind of map that is.

#include "Complex.h"

#include "Common.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr auto flags = arith::FastMathFlags::contract;

namespace {
/// A complex value, with operators that emit ops.
struct Number {
  Emitter *b;
  Value value;

  template <typename OpT, typename... Numbers>
  Number apply(Numbers... more) const {
    return {b, OpT::create(*b, value, more.value..., flags)};
  }
  Number operator+(Number z) const { return apply<complex::AddOp>(z); }
  Number operator*(Number z) const { return apply<complex::MulOp>(z); }
  Number operator/(Number z) const { return apply<complex::DivOp>(z); }
  Number operator-() const { return apply<complex::NegOp>(); }
  Number operator+(double real) const { return *this + constant(real); }
  Number conjugate() const {
    return {b, b->createOrFold<complex::ConjOp>(value)};
  }

  Number constant(double real) const {
    return {b, emitFloat(*b, value.getType(), real)};
  }
  Number of(Value real, Value imaginary) const {
    return {b, complex::CreateOp::create(*b, value.getType(), real, imaginary)};
  }
  Value re() const { return b->createOrFold<complex::ReOp>(value); }
  Value im() const { return b->createOrFold<complex::ImOp>(value); }
  Value abs() const { return complex::AbsOp::create(*b, value); }
  Value isNonZero() const {
    return complex::NotEqualOp::create(*b, value, constant(0).value);
  }

  /// Applies an op on reals to each part and `real`.
  template <typename OpT>
  Number each(Value real) const {
    Value first = OpT::create(*b, re(), real, flags);
    return of(first, OpT::create(*b, im(), real, flags));
  }
  Number times(Value real) const { return each<arith::MulFOp>(real); }
  Number over(Value real) const { return each<arith::DivFOp>(real); }
  Number half() const { return times(emitFloat(*b, re().getType(), 0.5)); }

  /// This number times i.
  Number turned() const {
    Value real = arith::NegFOp::create(*b, im());
    return of(real, re());
  }

  /// The inner product of the two as pairs of reals.
  Value dot(Number z) const {
    Value first = arith::MulFOp::create(*b, re(), z.re(), flags);
    return emitSum(*b, first, arith::MulFOp::create(*b, im(), z.im(), flags));
  }
};

/// The derivative of an op in one operand. Asking for a primal may save it.
struct Slope {
  Number x(unsigned index = 0) const {
    return {&sweep, sweep.primal(op->getOperand(index))};
  }
  Number y() const { return {&sweep, sweep.primal(op->getResult(0))}; }

  Sweep &sweep;
  Operation *op;
  unsigned operand;
  /// Where this is false the derivative is zero, whatever the formula gives.
  Value condition;
};

enum class Form : uint8_t {
  /// The formula multiplies by a number, so its adjoint does by the conjugate.
  Holomorphic,
  /// The formula is its own adjoint.
  Symmetric,
  /// The result is real, and the formula is its gradient.
  Real,
};

using Formula = Number (*)(Slope &, Number d);

class ComplexRule : public Rule {
public:
  constexpr ComplexRule(Form form, Formula formula, unsigned time,
                        uint8_t addends = 0)
      : form(form), formula(formula), time(time), addends(addends) {}

  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior(Behavior::Kind::Compute);
    behavior.addends = addends;
    return behavior;
  }
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
  unsigned cost(Operation *) const override { return time; }

private:
  Value apply(Slope &slope, Number d, bool isAdjoint) const;
  Derivative scale(Slope slope, Derivative derivative, bool isAdjoint) const;

  Form form;
  Formula formula;
  unsigned time;
  uint8_t addends;
};
} // namespace

Value ComplexRule::apply(Slope &slope, Number d, bool isAdjoint) const {
  if (form == Form::Real) {
    Number gradient = formula(slope, {});
    return isAdjoint ? gradient.times(d.value).value : gradient.dot(d);
  }
  if (form == Form::Holomorphic && isAdjoint)
    return formula(slope, d.conjugate()).conjugate().value;
  return formula(slope, d).value;
}

/// Compares two reals or two complex numbers. A NaN equals nothing.
static Value areEqual(Emitter &b, Value x, Value y) {
  if (isa<ComplexType>(x.getType()))
    return complex::EqualOp::create(b, x, y);
  return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, x, y);
}

Derivative ComplexRule::scale(Slope slope, Derivative derivative,
                              bool isAdjoint) const {
  if (!derivative)
    return {};
  Sweep &sweep = slope.sweep;
  Value d = derivative.value;
  Derivative scaled{apply(slope, {&sweep, d}, isAdjoint), derivative.guard};
  if (scaled.value == d)
    return derivative;
  if (sweep.program().request().getStrongZero()) {
    Value isZero = areEqual(sweep, d, emitZero(sweep, d.getType()));
    Value isNumber = areEqual(sweep, scaled.value, scaled.value);
    scaled =
        sweep.restrict(scaled, arith::SelectOp::create(sweep, isZero, isNumber,
                                                       emitBool(sweep, true)));
  }
  return sweep.restrict(scaled, slope.condition);
}

LogicalResult ComplexRule::forward(Operation *op, ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  if (!sweep.hasTangents())
    return success();
  Value result = op->getResult(0);
  Derivative total;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!holdsFloat(operand.get().getType()))
      continue;
    Derivative term = scale({sweep, op, operand.getOperandNumber(), {}},
                            sweep.tangent(operand.get()), /*isAdjoint=*/false);
    total = sweep.sum(total, term, result);
  }
  sweep.setTangent(result, total);
  return success();
}

void ComplexRule::reverse(Operation *op, ReverseSweep &sweep) const {
  Derivative adjoint = sweep.take(op->getResult(0));
  for (OpOperand &operand : op->getOpOperands())
    if (holdsFloat(operand.get().getType()) && sweep.isActive(operand.get()))
      sweep.accumulate(operand.get(),
                       scale({sweep, op, operand.getOperandNumber(), {}},
                             adjoint, /*isAdjoint=*/true));
}

static Number square(Number z) { return z * z; }

static Number quotient(Slope &p, Number d) {
  Number scaled = d / p.x(1);
  return p.operand == 0 ? scaled : -(scaled * p.y());
}

/// As for reals, zero in the exponent at a zero base, and in the base at 0^0.
static Number power(Slope &p, Number d) {
  p.condition = p.x().isNonZero();
  if (p.operand == 1)
    return d * (p.y() * p.x().apply<complex::LogOp>());
  p.condition = arith::OrIOp::create(p.sweep, p.condition, p.x(1).isNonZero());
  return d * (p.x(1) * p.x().apply<complex::PowOp>(p.x(1) + -1));
}

static Number integerPower(Slope &p, Number d) {
  Emitter &b = p.sweep;
  Value n = p.x(1).value;
  p.condition = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, n,
                                      emitZero(b, n.getType()));
  Value less = arith::SubIOp::create(
      b, n, emitInteger(b, 1, n.getType().getIntOrFloatBitWidth()));
  Number lower{&b, p.sweep.repeat(p.op, {p.x().value, less})};
  return d * lower.times(arith::SIToFPOp::create(b, d.re().getType(), n));
}

static Number arctangent(Slope &p, Number d) {
  Number other = p.x(1 - p.operand);
  Number slope = other / (square(p.x(p.operand)) + square(other));
  return d * (p.operand == 0 ? slope : -slope);
}

/// The number over its `length`. What depends on that is taken to be flat at
/// the origin, as the absolute value of a real is.
static Number direction(Slope &p, Value length) {
  p.condition = p.x().isNonZero();
  return p.x().over(length);
}

static Number angleGradient(Slope &p) {
  Value length = p.x().abs();
  return direction(p, length).turned().over(length);
}

/// Only a step along the circle changes the sign.
static Number sign(Slope &p, Number d) {
  return p.y().turned().times(angleGradient(p).dot(d));
}

/// Rough times, in integer additions.
static constexpr unsigned cheap = 6, product = 12, divide = 80, library = 500;

// clang-format off
#define ROW(OP, FORM, FORMULA, ...) \
  {complex::OP::getOperationName(), \
   {Form::FORM, [](Slope &p, Number d) { return FORMULA; }, __VA_ARGS__}}

static const Rule *findFormula(Operation *op, SymbolTableCollection &) {
  static const std::pair<StringRef, ComplexRule> table[] = {
      ROW(AddOp,   Symmetric,   d,                                  cheap, 0b11),
      ROW(SubOp,   Symmetric,   p.operand == 0 ? d : -d,            cheap, 0b01),
      ROW(NegOp,   Symmetric,   -d,                                 cheap),
      ROW(ConjOp,  Symmetric,   d.conjugate(),                      cheap),
      ROW(SignOp,  Symmetric,   sign(p, d),                         divide),
      ROW(AbsOp,   Real,        direction(p, p.y().value),          divide),
      ROW(AngleOp, Real,        angleGradient(p),                   library),
      ROW(MulOp,   Holomorphic, d * p.x(1 - p.operand),             product),
      ROW(DivOp,   Holomorphic, quotient(p, d),                     divide),
      ROW(SqrtOp,  Holomorphic, (d / p.y()).half(),                 library),
      ROW(RsqrtOp, Holomorphic, -(d * (p.y() / p.x())).half(),      library),
      ROW(PowOp,   Holomorphic, power(p, d),                        library),
      ROW(PowiOp,  Holomorphic, integerPower(p, d),                 library),
      ROW(ExpOp,   Holomorphic, d * p.y(),                          library),
      ROW(Expm1Op, Holomorphic, d * p.x().apply<complex::ExpOp>(),  library),
      ROW(LogOp,   Holomorphic, d / p.x(),                          library),
      ROW(Log1pOp, Holomorphic, d / (p.x() + 1),                    library),
      ROW(SinOp,   Holomorphic, d * p.x().apply<complex::CosOp>(),  library),
      ROW(CosOp,   Holomorphic, -d * p.x().apply<complex::SinOp>(), library),
      ROW(TanOp,   Holomorphic, d * (square(p.y()) + 1),            library),
      ROW(TanhOp,  Holomorphic, d * (-square(p.y()) + 1),           library),
      ROW(Atan2Op, Holomorphic, arctangent(p, d),                   library),
  };
  // clang-format on
  return &llvm::find_if(table, [&](const auto &row) {
            return row.first == op->getName().getStringRef();
          })->second;
}

#undef ROW

namespace {
struct Part : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Value whole = op->getOperand(0);
    Member part = memberAt(whole.getType(), isa<complex::ImOp>(op) ? 1 : 0);
    return describeExtract(whole, part.offset, part.type);
  }
};

struct Pair : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Behavior::Kind::Move);
    for (OpOperand &operand : op->getOpOperands()) {
      Member part =
          memberAt(op->getResult(0).getType(), operand.getOperandNumber());
      behavior.pieces.push_back(
          {operand.get(), 0, part.offset, sizeOf(part.type)});
    }
    return behavior;
  }
};
} // namespace

void autodiff::registerComplexRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, complex::ComplexDialect *) {
    using namespace complex;
    attachRuleFinder<findFormula, AbsOp, AddOp, AngleOp, Atan2Op, ConjOp, CosOp,
                     DivOp, ExpOp, Expm1Op, Log1pOp, LogOp, MulOp, NegOp,
                     PowiOp, PowOp, RsqrtOp, SignOp, SinOp, SqrtOp, SubOp,
                     TanhOp, TanOp>(context);
    attachRule<Part, ImOp, ReOp>(context);
    attachRule<Pair, CreateOp>(context);
    attachRule<ReinterpretRule, BitcastOp>(context);
    attachRule<DiscreteRule, ConstantOp, EqualOp, NotEqualOp>(context);
  });
  // The type is builtin, so a program can move numbers without the dialect.
  registry.addExtension(+[](MLIRContext *context, AutodiffDialect *) {
    context->loadDialect<complex::ComplexDialect>();
  });
}
