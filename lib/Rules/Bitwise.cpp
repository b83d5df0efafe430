// And, or and xor on the bits of floats. Code uses them to set signs and to
// mask lanes, so that one operand decides the magnitude and the other is
// neutral: all zeros, or for `and` also all ones.

#include "Common.h"

#include "DoubtfulBits.h"
#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// The bits of one float, in the operands and the result of a bitwise op.
class FloatBits {
public:
  FloatBits(Sweep &sweep, Operation *op, BitOp kind, const Run &run)
      : sweep(sweep), op(op), kind(kind), run(run),
        type(sweep.getIntegerType(run.type.getIntOrFloatBitWidth())),
        sign(APInt::getSignMask(type.getWidth())) {}

  /// Whether either operand is neutral.
  Value isSimple() const;

  /// The bits of `derivative`, as they pass through the operand `index`.
  Value pass(unsigned index, Value derivative) const;

private:
  Value bitsOf(Value whole) const {
    return extractBytes(sweep, whole, run.offset, type);
  }
  Value constant(const APInt &bits) const {
    return arith::ConstantIntOp::create(sweep, type, bits);
  }
  Value hasMagnitude(unsigned index, const APInt &magnitude) const;

  Sweep &sweep;
  Operation *op;
  BitOp kind;
  Run run;
  IntegerType type;
  APInt sign;
};
} // namespace

Value FloatBits::hasMagnitude(unsigned index, const APInt &magnitude) const {
  Value bits = bitsOf(sweep.primal(op->getOperand(index)));
  APInt compared = ~sign;
  // A narrow member of a union replaces the low word of its double, which is
  // too little to change a derivative.
  if (type.getWidth() == 64 && sweep.activity().isDoubtful(op))
    compared.clearLowBits(32);
  return sweep.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq,
      sweep.createOrFold<arith::AndIOp>(bits, constant(compared)),
      constant(magnitude & compared));
}

Value FloatBits::isSimple() const {
  Value simple = emitBool(sweep, false);
  for (unsigned index : {0, 1}) {
    simple = sweep.createOrFold<arith::OrIOp>(
        simple, hasMagnitude(index, APInt::getZero(type.getWidth())));
    if (kind == BitOp::And)
      simple =
          sweep.createOrFold<arith::OrIOp>(simple, hasMagnitude(index, ~sign));
  }
  return simple;
}

Value FloatBits::pass(unsigned index, Value derivative) const {
  APInt zero = APInt::getZero(type.getWidth());
  Value passes = hasMagnitude(1 - index, kind == BitOp::And ? ~sign : zero);
  Value before = bitsOf(sweep.primal(op->getOperand(index)));
  Value after = bitsOf(sweep.primal(op->getResult(0)));
  Value flip = arith::AndIOp::create(
      sweep, arith::XOrIOp::create(sweep, before, after), constant(sign));
  return sweep.createOrFold<arith::SelectOp>(
      passes, arith::XOrIOp::create(sweep, bitsOf(derivative), flip),
      constant(zero));
}

static SmallVector<Run> floatsOf(const Sweep &sweep, Value value) {
  return llvm::filter_to_vector(sweep.types().runsOf(value),
                                [](const Run &run) { return run.isFloat(); });
}

/// The same map takes a tangent forwards and an adjoint backwards.
static Derivative passThrough(Sweep &sweep, Operation *op, BitOp kind,
                              unsigned index, Derivative derivative) {
  if (!derivative)
    return {};
  Type type = op->getResult(0).getType();
  Value whole = sweep.valueOf(derivative, type), passed = emitZero(sweep, type);
  for (const Run &run : floatsOf(sweep, op->getResult(0)))
    passed = insertBytes(sweep, passed, run.offset,
                         FloatBits(sweep, op, kind, run).pass(index, whole));
  return {passed, derivative.guard, /*isMasked=*/true};
}

/// A constant that is not neutral is reported now, and a variable when it runs.
static LogicalResult checkMasks(Operation *op, BitOp kind,
                                ForwardSweep &sweep) {
  SmallVector<Run> floats = floatsOf(sweep, op->getResult(0));
  bool hasConstant = llvm::any_of(op->getOperands(), [](Value operand) {
    return matchPattern(operand, m_Constant());
  });
  for (const Run &run : floats) {
    Value simple = FloatBits(sweep, op, kind, run).isSimple();
    if (matchPattern(simple, m_One()))
      continue;
    if (hasConstant)
      return failure();
    stopUnless(sweep, simple,
               "cannot differentiate a bitwise operation "
               "that changes the magnitude of an active float");
  }
  return success(!floats.empty());
}

/// Marks the floats of `tangent` as lost where neither operand is neutral.
static Value markLost(Operation *op, BitOp kind, ForwardSweep &sweep,
                      Value tangent) {
  Value marked = lostTangent(op, sweep);
  for (const Run &run : floatsOf(sweep, op->getResult(0))) {
    Value chosen = sweep.createOrFold<arith::SelectOp>(
        FloatBits(sweep, op, kind, run).isSimple(),
        extractBytes(sweep, tangent, run.offset, run.type),
        extractBytes(sweep, marked, run.offset, run.type));
    marked = insertBytes(sweep, marked, run.offset, chosen);
  }
  return marked;
}

LogicalResult autodiff::forwardBitwise(Operation *op, BitOp kind,
                                       ForwardSweep &sweep) {
  Value result = op->getResult(0);
  bool isDoubtful = sweep.activity().isDoubtful(op);
  if (!isDoubtful && failed(checkMasks(op, kind, sweep)))
    return reportBitMath(op, sweep);
  sweep.clonePrimal(op);
  Derivative total;
  for (unsigned index : {0, 1}) {
    Derivative tangent = sweep.tangent(op->getOperand(index));
    total =
        sweep.sum(total, passThrough(sweep, op, kind, index, tangent), result);
  }
  if (isDoubtful && total)
    total = {markLost(op, kind, sweep, sweep.valueOf(total, result.getType())),
             {}};
  sweep.setTangent(result, total);
  return shadowIntegerMath(op, sweep);
}

void autodiff::reverseBitwise(Operation *op, BitOp kind, ReverseSweep &sweep) {
  Value result = op->getResult(0);
  Derivative adjoint = sweep.take(result);
  if (adjoint && sweep.activity().isDoubtful(op))
    for (const Run &run : floatsOf(sweep, result))
      checkAdjoint(sweep, sweep.valueOf(adjoint, result.getType()), run,
                   FloatBits(sweep, op, kind, run).isSimple());
  for (unsigned index : {0, 1})
    if (sweep.isActive(op->getOperand(index)))
      sweep.accumulate(op->getOperand(index),
                       passThrough(sweep, op, kind, index, adjoint));
}
