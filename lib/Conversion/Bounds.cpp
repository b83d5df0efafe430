// Bounds the sizes of tapes and the iterations of loops by constants.

#include "Device.h"
#include "Ranges.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace mlir::autodiff;

using llvm::CmpInst;
using llvm::ConstantRange;

static int64_t clamped(const APInt &number) {
  return number.isNegative()
             ? 0
             : static_cast<int64_t>(number.getLimitedValue(unboundedSize));
}

int64_t autodiff::boundOfSize(Value size, Operation *user) {
  ConstantRange range = Ranges(user).of(size);
  return range.isEmptySet() ? unboundedSize : clamped(range.getSignedMax());
}

/// The operand of the condition that becomes `value` in the second region.
static Value throughCondition(scf::WhileOp loop, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && argument.getOwner() == loop.getAfterBody()
             ? loop.getConditionOp().getArgs()[argument.getArgNumber()]
             : value;
}

/// The one value that `loop` carries and its condition depends on, or null.
static BlockArgument findDecider(scf::WhileOp loop) {
  BlockArgument decider;
  llvm::SetVector<Value> sources;
  sources.insert(loop.getConditionOp().getCondition());
  // The list grows as sources are found.
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    Operation *op = value.getDefiningOp();
    if (!loop.getBefore().isAncestor(value.getParentRegion()))
      continue;
    if (op && isMemoryEffectFree(op) && op->getDialect() &&
        llvm::is_contained<StringRef>({"arith", "llvm"},
                                      op->getDialect()->getNamespace()))
      sources.insert_range(op->getOperands());
    else if (op ? !rangeOfRegister(op, 64) : static_cast<bool>(decider))
      return {};
    else if (!op)
      decider = cast<BlockArgument>(value);
  }
  return decider;
}

/// An integer that is halved or doubled stops changing once its bits have run
/// out. If it alone decides, its loop ends by then or never.
static int64_t boundOfShifts(scf::WhileOp loop) {
  BlockArgument decider = findDecider(loop);
  if (!decider || !decider.getType().isIntOrIndex())
    return unboundedSize;
  Value next = loop.getYieldOp().getOperand(decider.getArgNumber());
  Operation *step = throughCondition(loop, next).getDefiningOp();
  APInt amount;
  if (!step || step->getNumOperands() != 2 ||
      throughCondition(loop, step->getOperand(0)) != decider ||
      !matchPattern(step->getOperand(1), m_ConstantInt(&amount)) ||
      !amount.isStrictlyPositive())
    return unboundedSize;
  StringRef stem = stemOf(step);
  if (stem == "shl" || (stem == "mul" && !amount[0]))
    return widthOf(decider) + 1;
  if (stem != "lshr" && stem != "ashr" &&
      (amount.isOne() || (stem != "sdiv" && stem != "udiv")))
    return unboundedSize;
  Value first = loop.getInits()[decider.getArgNumber()];
  return Ranges(loop).of(first).getUnsignedMax().getActiveBits() + 1;
}

/// How many of `first`, `first + step` and so on can stand in the relation
/// `predicate` to `limit`, before the first that does not.
static int64_t countUpTo(const ConstantRange &first, int64_t step,
                         CmpInst::Predicate predicate,
                         const ConstantRange &limit) {
  // Far from the ends of their type, nothing wraps.
  auto isModest = [&](const ConstantRange &range) {
    return !range.isEmptySet() &&
           range.getMinSignedBits() + 2 <= std::min(range.getBitWidth(), 32U) &&
           (!CmpInst::isUnsigned(predicate) || range.isAllNonNegative());
  };
  if (!isModest(first) || !isModest(limit) ||
      !llvm::isIntN(std::min(first.getBitWidth(), 32U) - 2, step) || step == 0)
    return unboundedSize;
  ConstantRange distance = step > 0 ? limit.sub(first) : first.sub(limit);
  bool ends = step > 0 ? llvm::ICmpInst::isLT(predicate) ||
                             llvm::ICmpInst::isLE(predicate)
                       : (llvm::ICmpInst::isGT(predicate) && step == -1) ||
                             predicate == CmpInst::ICMP_SGT ||
                             predicate == CmpInst::ICMP_SGE;
  if (predicate == CmpInst::ICMP_NE)
    ends = std::abs(step) == 1 && distance.isAllNonNegative();
  return ends ? clamped(distance.getSignedMax()) / std::abs(step) + 1
              : unboundedSize;
}

/// A counter may end `loop` whatever else can, such as a vote.
static int64_t boundOfCounter(scf::WhileOp loop, BlockArgument counter) {
  Ranges before(loop), goesOn(loop);
  goesOn.assume(loop.getConditionOp().getCondition(), true);
  auto source = [&](Value value) {
    return goesOn.resolve(throughCondition(loop, value));
  };
  Value next = source(loop.getYieldOp().getOperand(counter.getArgNumber()));
  Operation *sum = next.getDefiningOp();
  APInt step;
  if (!sum || stemOf(sum) != "add" || source(sum->getOperand(0)) != counter ||
      !matchPattern(sum->getOperand(1), m_ConstantInt(&step)) ||
      !step.isSignedIntN(32))
    return unboundedSize;
  ConstantRange first = before.of(loop.getInits()[counter.getArgNumber()]);
  ConstantRange second = first.add(step.sextOrTrunc(widthOf(counter)));
  int64_t least = unboundedSize;
  for (auto [predicate, left, right] : goesOn.facts)
    if ((left == counter || left == next) &&
        (loop.isDefinedOutsideOfLoop(right) ||
         matchPattern(right, m_Constant())))
      least = std::min(least, 1 + countUpTo(left == next ? second : first,
                                            step.getSExtValue(), predicate,
                                            before.of(right)));
  return least;
}

static int64_t boundOfWhile(scf::WhileOp loop) {
  int64_t least = boundOfShifts(loop);
  for (BlockArgument carried : loop.getBeforeArguments())
    if (carried.getType().isIntOrIndex() && widthOf(carried) >= 8)
      least = std::min(least, boundOfCounter(loop, carried));
  return least;
}

int64_t autodiff::boundOfRuns(Operation *op) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return boundOfWhile(loop);
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return isa<scf::IfOp, scf::IndexSwitchOp>(op) ? 1 : unboundedSize;
  // Synthesis counts from zero.
  if (!matchPattern(loop.getLowerBound(), m_Zero()) || loop.getUnsignedCmp())
    return unboundedSize;
  return boundOfSize(loop.getUpperBound(), loop);
}
