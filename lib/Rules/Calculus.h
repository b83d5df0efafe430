// The derivative of each elementary function, stated once for all the ops and
// library calls that compute it.

#ifndef ENZYMEMLIR_LIB_RULES_CALCULUS_H
#define ENZYMEMLIR_LIB_RULES_CALCULUS_H

#include "EnzymeMLIR/Rules/Registration.h"

namespace mlir::autodiff {

enum class Function : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Neg,
  Fma,
  Rem,
  Convert,
  Abs,
  CopySign,
  Extreme,
  Clamp,
  Dim,
  Sqrt,
  Rsqrt,
  Reciprocal,
  Cbrt,
  Hypot,
  Pow,
  PowInt,
  Scale,
  Exp,
  Exp2,
  Exp10,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Sin,
  Cos,
  SinCos,
  Tan,
  Asin,
  Acos,
  Atan,
  Atan2,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  LogGamma,
  Gamma,
  BesselJ0,
  BesselJ1,
  BesselJn,
  BesselY0,
  BesselY1,
  BesselYn,
  Adjacent,
};

const Rule *ruleOf(Function function);

/// The rule of `function`, which ends in a sum, unless `op` uses that to round.
const Rule *findSumRule(Operation *op, Function function);

namespace detail {
template <Function F>
const Rule *findFunctionRule(Operation *op, SymbolTableCollection &) {
  if (F == Function::Add || F == Function::Sub || F == Function::Fma)
    return findSumRule(op, F);
  return ruleOf(F);
}
} // namespace detail

/// States that each of `Ops` computes `F` of its operands.
template <Function F, typename... Ops>
void attachFunction(MLIRContext *context) {
  attachRuleFinder<detail::findFunctionRule<F>, Ops...>(context);
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_CALCULUS_H
