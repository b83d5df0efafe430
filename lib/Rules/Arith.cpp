// The arith, math and ub dialects.

#include "Addresses.h"
#include "Calculus.h"
#include "Common.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::autodiff;

static void attachArithRules(MLIRContext *context, arith::ArithDialect *) {
  using namespace arith;
  attachFunction<Function::Add, AddFOp>(context);
  attachFunction<Function::Sub, SubFOp>(context);
  attachFunction<Function::Mul, MulFOp>(context);
  attachFunction<Function::Div, DivFOp>(context);
  attachFunction<Function::Rem, RemFOp>(context);
  attachFunction<Function::Neg, NegFOp>(context);
  attachFunction<Function::Convert, ExtFOp, TruncFOp>(context);
  attachFunction<Function::Extreme, MaximumFOp, MinimumFOp, MaxNumFOp,
                 MinNumFOp>(context);
  attachRule<SelectRule, SelectOp>(context);
  attachRule<DiscreteRule, ConstantOp, CmpFOp, CmpIOp, FPToSIOp, FPToUIOp,
             SIToFPOp, UIToFPOp>(context);

  attachRule<ReinterpretRule, BitcastOp, ExtUIOp, TruncIOp>(context);
  attachRule<BitOpRule<BitOp::ShiftLeft>, ShLIOp>(context);
  attachRule<BitOpRule<BitOp::ShiftRight>, ShRUIOp>(context);
  attachRule<BitOpRule<BitOp::And>, AndIOp>(context);
  attachRule<BitOpRule<BitOp::Or>, OrIOp>(context);
  attachRule<SumRule<1>, AddIOp, IndexCastOp, IndexCastUIOp>(context);
  attachRule<SumRule<-1>, SubIOp>(context);
  attachRule<ProductRule, MulIOp>(context);
  attachRule<DivisionRule, CeilDivSIOp, CeilDivUIOp, DivSIOp, DivUIOp,
             FloorDivSIOp>(context);
  attachRule<RemainderRule, RemSIOp, RemUIOp>(context);
  attachRule<IntegerMathRule, AddUIExtendedOp, ExtSIOp, MaxSIOp, MaxUIOp,
             MinSIOp, MinUIOp, MulSIExtendedOp, MulUIExtendedOp, ShRSIOp>(
      context);
  attachRule<BitOpRule<BitOp::Xor>, XOrIOp>(context);
}

static void attachMathRules(MLIRContext *context, math::MathDialect *) {
  using namespace math;
  attachFunction<Function::Abs, AbsFOp>(context);
  attachFunction<Function::Acos, AcosOp>(context);
  attachFunction<Function::Acosh, AcoshOp>(context);
  attachFunction<Function::Asin, AsinOp>(context);
  attachFunction<Function::Asinh, AsinhOp>(context);
  attachFunction<Function::Atan, AtanOp>(context);
  attachFunction<Function::Atan2, Atan2Op>(context);
  attachFunction<Function::Atanh, AtanhOp>(context);
  attachFunction<Function::Cbrt, CbrtOp>(context);
  attachFunction<Function::Clamp, ClampFOp>(context);
  attachFunction<Function::CopySign, CopySignOp>(context);
  attachFunction<Function::Cos, CosOp>(context);
  attachFunction<Function::Cosh, CoshOp>(context);
  attachFunction<Function::Erf, ErfOp>(context);
  attachFunction<Function::Erfc, ErfcOp>(context);
  attachFunction<Function::Exp, ExpOp>(context);
  attachFunction<Function::Exp2, Exp2Op>(context);
  attachFunction<Function::Expm1, ExpM1Op>(context);
  attachFunction<Function::Fma, FmaOp>(context);
  attachFunction<Function::Log, LogOp>(context);
  attachFunction<Function::Log10, Log10Op>(context);
  attachFunction<Function::Log1p, Log1pOp>(context);
  attachFunction<Function::Log2, Log2Op>(context);
  attachFunction<Function::Pow, PowFOp>(context);
  attachFunction<Function::PowInt, FPowIOp>(context);
  attachFunction<Function::Rsqrt, RsqrtOp>(context);
  attachFunction<Function::Sin, SinOp>(context);
  attachFunction<Function::SinCos, SincosOp>(context);
  attachFunction<Function::Sinh, SinhOp>(context);
  attachFunction<Function::Sqrt, SqrtOp>(context);
  attachFunction<Function::Tan, TanOp>(context);
  attachFunction<Function::Tanh, TanhOp>(context);
  attachRule<DiscreteRule, CeilOp, FloorOp, IsFiniteOp, IsInfOp, IsNaNOp,
             IsNormalOp, RoundEvenOp, RoundOp, TruncOp>(context);
  attachRule<IntegerMathRule, AbsIOp, CountLeadingZerosOp, CountTrailingZerosOp,
             CtPopOp>(context);
  attachRule<DivisionRule, IPowIOp>(context);
}

void autodiff::registerArithRules(DialectRegistry &registry) {
  registry.addExtension(attachArithRules);
  registry.addExtension(attachMathRules);
  registry.addExtension(+[](MLIRContext *context, ub::UBDialect *) {
    attachRule<DiscreteRule, ub::PoisonOp>(context);
  });
}
