#include "DoubtfulBits.h"

#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Predicate = arith::CmpIPredicate;

/// Repeated, it is a NaN in every float type, and one that nothing computes.
static constexpr uint16_t lostPattern = 0x7ff5;

static Value bitsOf(Emitter &b, Value whole, int64_t offset, int64_t size) {
  return extractBytes(b, whole, offset, b.getIntegerType(size * 8));
}

static Value compare(Emitter &b, Predicate predicate, Value bits,
                     const APInt &bound) {
  return b.createOrFold<arith::CmpIOp>(
      predicate, bits, arith::ConstantIntOp::create(b, bits.getType(), bound));
}

/// Whether the bytes `run` of a derivative are as good as zero. That takes in
/// the pointers and counts that a caller has mirrored in its shadow.
static Value isNegligible(Emitter &b, Value derivative, const Run &run) {
  auto type = dyn_cast_if_present<FloatType>(run.type);
  int64_t size = type ? sizeOf(type) : run.size;
  Value bits = bitsOf(b, derivative, run.offset, size);
  // Less than this is no high word of a normal double.
  if (!type)
    return compare(b, Predicate::ult, bits,
                   APInt(size * 8, size >= 4 ? 1U << 20 : 1));
  Value magnitude = b.createOrFold<arith::AndIOp>(
      bits, arith::ConstantIntOp::create(b, bits.getType(),
                                         APInt::getSignedMaxValue(size * 8)));
  return compare(b, Predicate::ult, magnitude,
                 APFloat::getSmallestNormalized(type.getFloatSemantics())
                     .bitcastToAPInt());
}

static Value tangentOf(ForwardSweep &sweep, Value value) {
  return sweep.valueOf(sweep.tangent(value), value.getType());
}

Value autodiff::lostTangent(Operation *op, ForwardSweep &sweep) {
  Value isClean = emitBool(sweep, true);
  for (Value operand : op->getOperands())
    if (sweep.tangent(operand))
      for (const Run &run : sweep.types().runsOf(operand))
        isClean = sweep.createOrFold<arith::AndIOp>(
            isClean, isNegligible(sweep, tangentOf(sweep, operand), run));
  Type type = op->getResult(0).getType();
  Type element = getElementTypeOrSelf(type);
  unsigned width = element.getIntOrFloatBitWidth();
  APInt bits = APInt::getSplat(llvm::alignTo(width, 16), APInt(16, lostPattern))
                   .zextOrTrunc(width);
  TypedAttr lost = sweep.getIntegerAttr(element, bits);
  if (auto vector = dyn_cast<VectorType>(type))
    lost = DenseElementsAttr::get(vector, bits);
  return sweep.createOrFold<arith::SelectOp>(
      isClean, emitZero(sweep, type), arith::ConstantOp::create(sweep, lost));
}

Value autodiff::movedTangent(Operation *op, ForwardSweep &sweep) {
  Type type = op->getResult(0).getType();
  Value moved = emitZero(sweep, type);
  for (const Piece &piece : sweep.behavior(op).pieces) {
    if (!sweep.tangent(piece.operand))
      continue;
    Value whole = tangentOf(sweep, piece.operand);
    // Scalar by scalar, since an aggregate has no bits to shift.
    Type wider =
        sizeOf(whole.getType()) > sizeOf(type) ? whole.getType() : type;
    int64_t start = wider == type ? piece.to : piece.from;
    forEachScalar(wider, [&](Member scalar) {
      int64_t begin = std::max<int64_t>(scalar.offset - start, 0);
      int64_t end =
          std::min(scalar.offset + sizeOf(scalar.type) - start, piece.size);
      if (begin >= end || scalar.type.isIndex() || scalar.type.isInteger(1) ||
          isa<BaseMemRefType>(scalar.type))
        return;
      moved =
          insertBytes(sweep, moved, piece.to + begin,
                      bitsOf(sweep, whole, piece.from + begin, end - begin));
    });
  }
  return moved;
}

void autodiff::checkTangent(ForwardSweep &sweep, Value value) {
  if (!sweep.activity().hasDoubts() || !sweep.tangent(value))
    return;
  Value tangent = tangentOf(sweep, value);
  for (const Run &run : sweep.types().runsOf(value)) {
    if (run.isFloat()) {
      Value top = bitsOf(sweep, tangent, run.offset + sizeOf(run.type) - 2, 2);
      stopUnless(sweep,
                 compare(sweep, Predicate::ne, top, APInt(16, lostPattern)),
                 bitMathMessage);
    } else if (run.type.isInteger(run.size * 8)) {
      stopUnless(sweep, isNegligible(sweep, tangent, run), bitMathMessage);
    }
  }
}

void autodiff::checkAdjoint(ReverseSweep &sweep, Value adjoint, const Run &run,
                            Value excuse) {
  Value isFine = isNegligible(sweep, adjoint, run);
  stopUnless(sweep,
             excuse ? sweep.createOrFold<arith::OrIOp>(isFine, excuse) : isFine,
             bitMathMessage);
}
