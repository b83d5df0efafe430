// Fast code rounds `x` by adding a number so large that no fraction is left,
// and subtracting it again. As arithmetic, that would have a slope of 1.

#include "Calculus.h"
#include "Common.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The bits in each `width` of a constant that repeats them, less the sign.
static std::optional<APInt> constantMagnitude(Value value, unsigned width) {
  APInt bits;
  if (APFloat number(0.0); matchPattern(value, m_ConstantFloat(&number)))
    bits = number.bitcastToAPInt();
  else if (!matchPattern(value, m_ConstantInt(&bits)))
    return std::nullopt;
  if (bits.getBitWidth() % width != 0 || !bits.isSplat(width))
    return std::nullopt;
  return bits.trunc(width) & ~APInt::getSignMask(width);
}

/// The same for a value of which only the sign varies.
static std::optional<APInt> magnitude(Value value, unsigned width,
                                      unsigned depth = 4) {
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0 || op->getNumOperands() == 0)
    return constantMagnitude(value, width);
  auto of = [&](unsigned operand) {
    return magnitude(op->getOperand(operand), width, depth - 1);
  };
  if (isa<LLVM::BitcastOp, LLVM::CopySignOp>(op))
    return of(0);
  if (isa<LLVM::SelectOp, arith::SelectOp>(op))
    return of(1) == of(2) ? of(1) : std::nullopt;
  if (APInt zero = APInt::getZero(width); isa<LLVM::AndOp>(op))
    return of(0) == zero || of(1) == zero ? std::optional(zero) : std::nullopt;
  if (isa<LLVM::OrOp>(op))
    if (std::optional<APInt> left = of(0), right = of(1); left && right)
      return *left | *right;
  return std::nullopt;
}

/// Whether `value` is 1 or 1.5 times the first power of two whose neighbours
/// are whole numbers, with either sign. In half precision those are ordinary.
static bool isRoundingShift(Value value) {
  auto type = cast<FloatType>(getElementTypeOrSelf(value));
  if (type.getWidth() < 32)
    return false;
  std::optional<APInt> bits = magnitude(value, type.getWidth());
  if (!bits)
    return false;
  APFloat scaled = scalbn(APFloat(type.getFloatSemantics(), *bits),
                          1 - static_cast<int>(type.getFPMantissaWidth()),
                          APFloat::rmNearestTiesToEven);
  return scaled.isExactlyValue(1) || scaled.isExactlyValue(1.5);
}

static bool takesShift(Operation *op) {
  return op && llvm::any_of(op->getOperands(), [](Value value) {
           return isa<FloatType>(getElementTypeOrSelf(value)) &&
                  isRoundingShift(value);
         });
}

/// Whether `user` takes the shift off again, reads the bits, or only keeps an
/// optimizer from cancelling the two.
static bool endsRounding(Operation *user) {
  if (auto store = dyn_cast<LLVM::StoreOp>(user))
    return store.getVolatile_();
  return isa<LLVM::BitcastOp, arith::BitcastOp, LLVM::InlineAsmOp,
             LLVM::CallIntrinsicOp>(user) ||
         takesShift(user);
}

const Rule *autodiff::findSumRule(Operation *op, Function function) {
  unsigned factors = function == Function::Fma ? 2 : 0;
  auto isShifted = [](Value value) {
    return takesShift(value.getDefiningOp());
  };
  if (llvm::any_of(op->getOperands().drop_front(factors), isRoundingShift) &&
      (llvm::any_of(op->getUsers(), endsRounding) ||
       llvm::any_of(op->getOperands(), isShifted)))
    return ruleInstance<DiscreteRule>();
  return ruleOf(function);
}
