// Rewrites complex arithmetic as real arithmetic.

#include "Expand.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Upstream has no lowering for it.
static Value expandBitcast(Emitter &b, complex::BitcastOp op) {
  Value from = op.getOperand(), to = emitZero(b, op.getType());
  Type pair = isa<ComplexType>(op.getType()) ? op.getType() : from.getType();
  forEachScalar(pair, [&](Member part) {
    to = insertBytes(b, to, part.offset,
                     extractBytes(b, from, part.offset, part.type));
  });
  return to;
}

/// By repeated squaring. Upstream goes through the polar form, in which even
/// the square of a negative real has an imaginary part.
static Value expandIntegerPower(Emitter &b, complex::PowiOp op) {
  Value n = castInteger(b, op.getRhs(), b.getI64Type(), /*isSigned=*/true);
  Value zero = emitInteger(b, 0), one = emitInteger(b, 1);
  Value unit = emitFloat(b, op.getType(), 1);
  Value magnitude =
      arith::MaxSIOp::create(b, n, arith::SubIOp::create(b, zero, n));
  auto test = [&](OpBuilder &inside, Location loc, ValueRange state) {
    scf::ConditionOp::create(inside, loc,
                             arith::CmpIOp::create(inside, loc,
                                                   arith::CmpIPredicate::ne,
                                                   state[0], zero),
                             state);
  };
  auto step = [&](OpBuilder &inside, Location loc, ValueRange state) {
    Emitter body(loc, inside);
    Value bits = state[0], factor = state[1], product = state[2];
    Value isOdd = castInteger(body, bits, body.getI1Type());
    Value more = complex::MulOp::create(body, product, factor);
    scf::YieldOp::create(
        body, ValueRange{arith::ShRUIOp::create(body, bits, one),
                         complex::MulOp::create(body, factor, factor),
                         arith::SelectOp::create(body, isOdd, more, product)});
  };
  SmallVector<Value> start{magnitude, op.getLhs(), unit};
  Value power =
      scf::WhileOp::create(b, TypeRange(ValueRange(start)), start, test, step)
          .getResult(2);
  return emitChoice(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::slt, n, zero),
      op.getType(),
      [&]() -> Value { return complex::DivOp::create(b, unit, power); },
      [&] { return power; });
}

template <typename OpT>
static void replaceEach(ModuleOp module, Value (*expand)(Emitter &, OpT)) {
  module.walk([&](OpT op) {
    Emitter b(op.getLoc(), op);
    op.replaceAllUsesWith(expand(b, op));
    op.erase();
  });
}

LogicalResult autodiff::expandComplexOps(ModuleOp module) {
  auto isComputed = [](Operation *op) {
    return isa_and_nonnull<complex::ComplexDialect>(op->getDialect()) &&
           !isa<complex::ConstantOp, complex::CreateOp, complex::ImOp,
                complex::ReOp>(op);
  };
  auto stopAtComputed = [&](Operation *op) {
    return WalkResult(failure(isComputed(op)));
  };
  if (!module.walk(stopAtComputed).wasInterrupted())
    return success();
  replaceEach(module, expandBitcast);
  replaceEach(module, expandIntegerPower);
  RewritePatternSet patterns(module.getContext());
  populateComplexToStandardConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return !isComputed(op); });
  return applyPartialConversion(module, target, std::move(patterns));
}
