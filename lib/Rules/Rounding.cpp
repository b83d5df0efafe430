// Fast code rounds `x` by adding a number so large that no fraction is left,
// and subtracting it again. As arithmetic, that would have a slope of 1.

#include "Rounding.h"

#include "Calculus.h"
#include "Common.h"

#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral roundingAttrName = "autodiff.rounds";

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

static std::optional<APInt> magnitude(Value value, unsigned width,
                                      const Program &program, unsigned depth);

/// The same for the result of an op, of which only the sign varies.
static std::optional<APInt> ownMagnitude(Value value, unsigned width,
                                         const Program &program,
                                         unsigned depth) {
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0 || op->getNumOperands() == 0)
    return constantMagnitude(value, width);
  auto of = [&](unsigned operand) {
    return magnitude(op->getOperand(operand), width, program, depth - 1);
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

/// The magnitude on which all origins of `value` agree.
static std::optional<APInt> magnitude(Value value, unsigned width,
                                      const Program &program, unsigned depth) {
  std::optional<APInt> common;
  bool differs = anyOrigin(value, program, [&](Value origin) {
    std::optional<APInt> own = ownMagnitude(origin, width, program, depth);
    if (!common)
      common = own;
    return !own || own != common;
  });
  return differs ? std::nullopt : common;
}

/// Whether `value` is 1 or 1.5 times the first power of two whose neighbours
/// are whole numbers, with either sign. In half precision those are ordinary.
static bool isRoundingShift(Value value, const Program &program) {
  constexpr unsigned maxSignOps = 4;
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(value));
  if (!type || type.getWidth() < 32)
    return false;
  std::optional<APInt> bits =
      magnitude(value, type.getWidth(), program, maxSignOps);
  if (!bits)
    return false;
  APFloat scaled = scalbn(APFloat(type.getFloatSemantics(), *bits),
                          1 - static_cast<int>(type.getFPMantissaWidth()),
                          APFloat::rmNearestTiesToEven);
  return scaled.isExactlyValue(1) || scaled.isExactlyValue(1.5);
}

static bool hasShift(ValueRange values, const Program &program) {
  return llvm::any_of(
      values, [&](Value value) { return isRoundingShift(value, program); });
}

/// A call or a return that hands the shift on does nothing with it.
static bool takesShift(Operation *op, const Program &program) {
  return op && program.behavior(op).isPure() &&
         hasShift(op->getOperands(), program);
}

/// Whether `user` takes the shift off again, reads the bits, or only keeps an
/// optimizer from cancelling the two.
static bool endsRounding(Operation *user, const Program &program) {
  if (auto store = dyn_cast<LLVM::StoreOp>(user))
    return store.getVolatile_();
  return isa<LLVM::BitcastOp, arith::BitcastOp, LLVM::InlineAsmOp,
             LLVM::CallIntrinsicOp>(user) ||
         takesShift(user, program);
}

/// The operands that `op` adds or subtracts, if it ends in a sum.
static ValueRange termsOf(Operation *op, SymbolTableCollection &symbols) {
  const Rule *rule = findRule(op, symbols);
  if (rule == ruleOf(Function::Add) || rule == ruleOf(Function::Sub))
    return op->getOperands();
  return rule == ruleOf(Function::Fma) ? op->getOperands().drop_front(2)
                                       : ValueRange();
}

/// Whether `op`, which adds a shift, is one half of the idiom.
static bool rounds(Operation *op, const Program &program) {
  auto isShifted = [&](Value value) {
    return !anyOrigin(value, program, [&](Value origin) {
      return !takesShift(origin.getDefiningOp(), program);
    });
  };
  auto ends = [&](Operation *user) {
    return user != op && endsRounding(user, program);
  };
  return anyUser(op->getResult(0), program, ends) ||
         llvm::any_of(op->getOperands(), isShifted);
}

/// A function is differentiated once for all its callers, so a sum cannot round
/// for only some of them.
static void warnIfOnlySometimes(Operation *op, ValueRange terms,
                                const Program &program) {
  auto mayBeShift = [&](Value value) {
    return anyOrigin(value, program, [&](Value origin) {
      return isRoundingShift(origin, program);
    });
  };
  auto mayEnd = [&](Operation *user) {
    return user != op && (endsRounding(user, program) ||
                          (program.behavior(user).isPure() &&
                           llvm::any_of(user->getOperands(), mayBeShift)));
  };
  if (llvm::any_of(terms, mayBeShift) &&
      anyUser(op->getResult(0), program, mayEnd))
    program.warning(op)
        << "only some callers make this sum round, by passing a huge constant, "
           "so it keeps the derivative of a sum; round with 'rint', or in a "
           "function of its own";
}

static bool makesShift(const Program &program) {
  return llvm::any_of(program.ops(), [&](const auto &entry) {
    return entry.second.isPure() &&
           hasShift(entry.first->getResults(), program);
  });
}

SmallVector<Operation *> autodiff::markRoundings(const Program &program) {
  SymbolTableCollection symbols;
  SmallVector<Operation *> marked;
  if (!makesShift(program))
    return marked;
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind != Behavior::Kind::Compute)
      continue;
    ValueRange terms = termsOf(op, symbols);
    if (!hasShift(terms, program)) {
      warnIfOnlySometimes(op, terms, program);
    } else if (rounds(op, program)) {
      op->setDiscardableAttr(roundingAttrName, UnitAttr::get(op->getContext()));
      marked.push_back(op);
    }
  }
  return marked;
}

void autodiff::unmarkRoundings(ArrayRef<Operation *> ops) {
  for (Operation *op : ops)
    op->removeDiscardableAttr(roundingAttrName);
}

const Rule *autodiff::findSumRule(Operation *op, Function function) {
  return op->getDiscardableAttr(roundingAttrName) ? ruleInstance<DiscreteRule>()
                                                  : ruleOf(function);
}
