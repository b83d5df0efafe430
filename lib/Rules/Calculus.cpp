#include "Calculus.h"

#include "EnzymeMLIR/Rules/Elementwise.h"
#include "EnzymeMLIR/Support/Libm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::autodiff;

using llvm::numbers::inv_sqrtpi;
using llvm::numbers::ln10;
using llvm::numbers::ln2;
using llvm::numbers::pi;

static Term sqrt(Term x) { return x.apply<math::SqrtOp>(); }
static Term square(Term x) { return x * x; }
static Term sign(Term x) { return x.constant(1).apply<math::CopySignOp>(x); }

/// But for the factor `perDivisor`.
static Term quotient(Partial &p, Term d) {
  return p.operand == 0 ? d : -(d * p.y());
}

static Term perDivisor(Partial &p, Term d) {
  return p.isOne(0) ? d * p.y() : d / p.x(1);
}

/// The division need not wait for the adjoint. Unlike that of any divisor, the
/// reciprocal of a root cannot overflow.
static Term squareRoot(Partial &p, Term d) {
  return d * (d.constant(0.5) / p.y());
}

/// Serves both fmod and remainder: the result is x - n y for a whole n.
static Term rest(Partial &p, Term d) {
  if (p.operand == 0)
    return d;
  return d * ((p.y() - p.x()) / p.x(1)).apply<math::RoundEvenOp>();
}

/// Zero at zero: the mean of the two sides.
static Term absolute(Partial &p, Term d) {
  p.onlyIf(p.x() != d.constant(0));
  return d * sign(p.x());
}

static Term signedMagnitude(Partial &p, Term d) {
  return p.operand == 0 ? absolute(p, d) * sign(p.x(1)) : Term();
}

/// A tie is split evenly, since optimizers swap the operands of max and min.
/// The winner is found again, as a recomputed operand may round differently.
static Term extreme(Partial &p, Term d) {
  p.onlyIf(p.x(p.operand) == p.again(p.x()));
  return select(p.x() == p.x(1), 0.5 * d, d);
}

/// The value itself wins a tie with a bound.
static Term clamped(Partial &p, Term d) {
  Term y = p.again(p.x());
  p.onlyIf(p.x(p.operand) == y);
  for (unsigned earlier = 0; earlier < p.operand; ++earlier)
    p.onlyIf(p.x(earlier) != y);
  return d;
}

static Term positiveDifference(Partial &p, Term d) {
  p.onlyIf(p.x() > p.x(1));
  return p.operand == 0 ? d : -d;
}

/// Each guard applies only where the formula is not finite: elsewhere it would
/// hide the formula's own derivative.
static Term power(Partial &p, Term d) {
  Term zero = d.constant(0);
  if (p.operand == 1) {
    // A negative base has no slope in the exponent, but that may be constant.
    p.onlyIf(p.x() != zero);
    p.onlyIf((p.x() > zero) | (d != zero));
    return d * (p.y() * p.x().apply<math::LogOp>());
  }
  p.onlyIf((p.x(1) != zero) | (p.x() != zero));
  return d * (p.x(1) * p.x().apply<math::PowFOp>(p.x(1) - 1));
}

static Term integerPower(Partial &p, Term d) {
  Term n = p.x(1).to(p.target);
  p.onlyIf(n != d.constant(0));
  return d * (n * p.x().apply<math::PowFOp>(n - 1));
}

/// Zero at the origin, like the absolute value.
static Term hypotenuse(Partial &p, Term d) {
  p.onlyIf(p.y() != d.constant(0));
  return d * (p.x(p.operand) / p.y());
}

/// Divides by the longer side first, since a square may overflow or vanish.
static Term angle(Partial &p, Term d) {
  Term own = p.x(p.operand), other = p.x(1 - p.operand);
  Term isOwnLonger = own.apply<math::AbsFOp>() > other.apply<math::AbsFOp>();
  Term longer = select(isOwnLonger, own, other);
  Term shorter = select(isOwnLonger, other, own), ratio = shorter / longer;
  Term slope =
      select(isOwnLonger, ratio, d.constant(1)) / (longer + shorter * ratio);
  return d * (p.operand == 0 ? slope : -slope);
}

static Term arcsine(Partial &p, Term d) {
  return d / sqrt((1 - p.x()) * (p.x() + 1));
}

/// Avoids squaring a large x.
static Term areaSine(Partial &p, Term d) {
  return d / p.y().apply<math::CoshOp>();
}

static Term errorFunction(Partial &p, Term d) {
  return d * (2 * inv_sqrtpi * (-square(p.x())).apply<math::ExpOp>());
}

/// The digamma function: by reflection to z >= 1/2, then ten steps up, where
/// its asymptotic series is exact to double precision.
static Term digamma(Term x) {
  Term isReflected = x.constant(0.5) > x;
  Term z = select(isReflected, 1 - x, x), one = x.constant(1);
  Term steps = x.constant(0);
  for (int k = 9; k >= 0; --k)
    steps = steps + one / (z + k);
  Term far = z + 10, inverseSquare = one / square(far), series = x.constant(0);
  for (double bernoulli : {1. / 12, -691. / 32760, 1. / 132, -1. / 240,
                           1. / 252, -1. / 120, 1. / 12})
    series = (series + bernoulli) * inverseSquare;
  Term value =
      far.apply<math::LogOp>() - x.constant(0.5) / far - series - steps;
  Term turn = pi * (x - x.apply<math::RoundEvenOp>());
  return select(isReflected, value - x.constant(pi) / turn.apply<math::TanOp>(),
                value);
}

/// For both kinds, twice the slope is the difference of the adjacent orders.
static Term bessel(Term x, Value order, StringRef name) {
  Emitter &b = *x.builder;
  Type type = x.value.getType();
  std::string symbol = (name + libmSuffix(type)).str();
  auto at = [&](int64_t step) {
    Value n = b.createOrFold<arith::AddIOp>(
        castInteger(b, order, b.getI32Type(), /*isSigned=*/true),
        emitInteger(b, step, 32));
    return Term{&b, callLibrary(b, symbol, type, {n, x.value})};
  };
  return 0.5 * (at(-1) - at(1));
}

static Term bessel(Term x, int64_t order, StringRef name) {
  return bessel(x, emitInteger(*x.builder, order, 32), name);
}

namespace {
/// Rough times, in integer additions. A division takes less than a value takes
/// to travel through the tape.
enum Time : unsigned { Cheap = 3, Divide = 16, Slow = 30, Library = 200 };

struct Row {
  Function function;
  ElementwiseRule rule;
};
} // namespace

// clang-format off
#define ROW(NAME, TIME, FORMULA) \
  Row{Function::NAME, {[](Partial &p, Term d) { return FORMULA; }, TIME}}
#define SUM(NAME, ADDENDS, FORMULA) \
  Row{Function::NAME, {[](Partial &p, Term d) { return FORMULA; }, Cheap, ADDENDS}}

const Rule *autodiff::ruleOf(Function function) {
  static const Row table[] = {
      SUM(Add,      0b11,    d),
      SUM(Sub,      0b01,    p.operand == 0 ? d : -d),
      ROW(Mul,      Cheap,   d * p.x(1 - p.operand)),
      Row{Function::Div, {quotient, Divide, /*addends=*/0, perDivisor}},
      ROW(Neg,      Cheap,   -d),
      SUM(Fma,      0b100,   p.operand == 2 ? d : d * p.x(1 - p.operand)),
      ROW(Rem,      Library, rest(p, d)),
      ROW(Convert,  Cheap,   d.to(p.target)),
      ROW(Abs,      Cheap,   absolute(p, d)),
      ROW(CopySign, Cheap,   signedMagnitude(p, d)),
      ROW(Extreme,  Cheap,   extreme(p, d)),
      ROW(Clamp,    Cheap,   clamped(p, d)),
      ROW(Dim,      Slow,    positiveDifference(p, d)),
      ROW(Sqrt,     Slow,    squareRoot(p, d)),
      ROW(Rsqrt,    Slow,    d * (-0.5 * p.y() / p.x())),
      ROW(Reciprocal, Slow,  -(d * square(p.y()))),
      ROW(Cbrt,     Library, d / (3 * square(p.y()))),
      ROW(Hypot,    Library, hypotenuse(p, d)),
      ROW(Pow,      Library, power(p, d)),
      ROW(PowInt,   Library, integerPower(p, d)),
      ROW(Scale,    Library, p.again(d)),
      ROW(Exp,      Library, d * p.y()),
      ROW(Exp2,     Library, d * (ln2 * p.y())),
      ROW(Exp10,    Library, d * (ln10 * p.y())),
      ROW(Expm1,    Library, d * p.x().apply<math::ExpOp>()),
      ROW(Log,      Library, d / p.x()),
      ROW(Log2,     Library, d / (ln2 * p.x())),
      ROW(Log10,    Library, d / (ln10 * p.x())),
      ROW(Log1p,    Library, d / (p.x() + 1)),
      ROW(Sin,      Library, d * p.x().apply<math::CosOp>()),
      ROW(Cos,      Library, -(d * p.x().apply<math::SinOp>())),
      ROW(SinCos,   Library, p.result == 0 ? d * p.y(1) : -(d * p.y(0))),
      ROW(Tan,      Library, d * (square(p.y()) + 1)),
      ROW(Asin,     Library, arcsine(p, d)),
      ROW(Acos,     Library, -arcsine(p, d)),
      ROW(Atan,     Library, d / (square(p.x()) + 1)),
      ROW(Atan2,    Library, angle(p, d)),
      ROW(Sinh,     Library, d * p.x().apply<math::CoshOp>()),
      ROW(Cosh,     Library, d * p.x().apply<math::SinhOp>()),
      ROW(Tanh,     Library, d * (1 - square(p.y()))),
      ROW(Asinh,    Library, areaSine(p, d)),
      ROW(Acosh,    Library, d / (sqrt(p.x() - 1) * sqrt(p.x() + 1))),
      ROW(Atanh,    Library, d / ((1 - p.x()) * (p.x() + 1))),
      ROW(Erf,      Library, errorFunction(p, d)),
      ROW(Erfc,     Library, -errorFunction(p, d)),
      ROW(LogGamma, Library, d * digamma(p.x())),
      ROW(Gamma,    Library, d * (p.y() * digamma(p.x()))),
      ROW(BesselJ0, Library, d * bessel(p.x(), 0, "jn")),
      ROW(BesselJ1, Library, d * bessel(p.x(), 1, "jn")),
      ROW(BesselJn, Library, d * bessel(p.x(1), p.x().value, "jn")),
      ROW(BesselY0, Library, d * bessel(p.x(), 0, "yn")),
      ROW(BesselY1, Library, d * bessel(p.x(), 1, "yn")),
      ROW(BesselYn, Library, d * bessel(p.x(1), p.x().value, "yn")),
      ROW(Adjacent, Slow,    p.operand == 0 ? d : Term()),
  };
  // clang-format on
  const Row *row = llvm::find_if(
      table, [&](const Row &entry) { return entry.function == function; });
  return &row->rule;
}

#undef ROW
