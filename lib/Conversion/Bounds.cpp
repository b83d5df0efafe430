// Bounds the sizes of tapes and the iterations of loops by constants.

#include "Device.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::autodiff;

using llvm::CmpInst;
using llvm::ConstantRange;

/// No block has more threads.
static constexpr uint64_t maxThreads = 1024;

/// The most values that are looked at for one bound.
static constexpr unsigned maxSteps = 2000;

namespace {
/// `left predicate right` holds.
struct Fact {
  CmpInst::Predicate predicate;
  Value left, right;
};

/// The ranges of integers at one place, in arith and in the LLVM dialect.
class Ranges {
public:
  explicit Ranges(Operation *place);
  ConstantRange of(Value value);

private:
  void assume(Value condition, bool holds);
  ConstantRange ofChoice(Value condition, Value then, Value otherwise);
  ConstantRange ofDifference(Value left, Value right);
  ConstantRange ofResult(OpResult result);
  ConstantRange ofDefinition(Value value);

  SmallVector<Fact> facts;
  unsigned steps = 0;
  /// The other side of a fact is bounded without facts, which ends the search.
  bool usesFacts = true;
};
} // namespace

static unsigned widthOf(Value value) {
  return value.getType().isIndex() ? 64
                                   : value.getType().getIntOrFloatBitWidth();
}

/// The name that both dialects have in common.
static StringRef stemOf(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("arith.") && !name.consume_front("llvm."))
    return "";
  name.consume_front("intr.");
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"addi", "andi", "muli", "ori", "shli", "subi", "trunci"},
             name.drop_back())
      .Case("divsi", "sdiv")
      .Case("divui", "udiv")
      .Case("remsi", "srem")
      .Case("remui", "urem")
      .Case("shrsi", "ashr")
      .Case("shrui", "lshr")
      .Case("minsi", "smin")
      .Case("minui", "umin")
      .Case("maxsi", "smax")
      .Case("maxui", "umax")
      .Cases({"extsi", "index_cast"}, "sext")
      .Cases({"extui", "index_castui"}, "zext")
      .Default(name);
}

static std::optional<CmpInst::Predicate> predicateOf(Operation *op) {
  StringRef name;
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    name = stringifyCmpIPredicate(comparison.getPredicate());
  else if (auto comparison = dyn_cast<LLVM::ICmpOp>(op))
    name = stringifyICmpPredicate(comparison.getPredicate());
  for (CmpInst::Predicate predicate : CmpInst::ICmpPredicates())
    if (CmpInst::getPredicateName(predicate) == name &&
        op->getOperand(0).getType().isIntOrIndex())
      return predicate;
  return std::nullopt;
}

Ranges::Ranges(Operation *place) {
  for (; place->getParentOp(); place = place->getParentOp())
    if (auto branch = dyn_cast<scf::IfOp>(place->getParentOp()))
      assume(branch.getCondition(), place->getBlock() == branch.thenBlock());
}

void Ranges::assume(Value condition, bool holds) {
  Operation *op = condition.getDefiningOp();
  if (!op)
    return;
  if (stemOf(op) == (holds ? "and" : "or"))
    for (Value part : op->getOperands())
      if (++steps < maxSteps)
        assume(part, holds);
  if (std::optional<CmpInst::Predicate> known = predicateOf(op)) {
    auto predicate = holds ? *known : CmpInst::getInversePredicate(*known);
    facts.push_back({predicate, op->getOperand(0), op->getOperand(1)});
    facts.push_back({CmpInst::getSwappedPredicate(predicate), op->getOperand(1),
                     op->getOperand(0)});
  }
}

ConstantRange Ranges::ofChoice(Value condition, Value then, Value otherwise) {
  auto side = [&](Value value, bool holds) {
    size_t known = facts.size();
    assume(condition, holds);
    ConstantRange range = of(value);
    facts.truncate(known);
    return range;
  };
  return side(then, true)
      .unionWith(side(otherwise, false), ConstantRange::Signed);
}

/// A trip count is the distance between two bounds that are known to differ.
ConstantRange Ranges::ofDifference(Value left, Value right) {
  ConstantRange a = of(left), b = of(right), range = a.sub(b);
  if (a.signedSubMayOverflow(b) !=
      ConstantRange::OverflowResult::NeverOverflows)
    return range;
  bool hasNoSigns = a.isAllNonNegative() && b.isAllNonNegative();
  for (const Fact &fact : facts)
    if (fact.left == left && fact.right == right &&
        (hasNoSigns || !CmpInst::isUnsigned(fact.predicate)))
      range = range.intersectWith(ConstantRange::makeExactICmpRegion(
          llvm::ICmpInst::getSignedPredicate(fact.predicate),
          APInt::getZero(widthOf(left))));
  return range;
}

/// The range of an index or a size within a block, if `op` reads one.
static std::optional<ConstantRange> rangeOfRegister(Operation *op,
                                                    unsigned width) {
  StringRef name = nvvmName(op), gpuName = op->getName().getStringRef();
  if (name.starts_with("read.ptx.sreg.tid.") ||
      name == "read.ptx.sreg.laneid" || gpuName == "gpu.thread_id" ||
      gpuName == "gpu.lane_id")
    return ConstantRange(APInt(width, 0), APInt(width, maxThreads));
  if (name.starts_with("read.ptx.sreg.ntid.") ||
      name == "read.ptx.sreg.warpsize" || gpuName == "gpu.block_dim" ||
      gpuName == "gpu.subgroup_size")
    return ConstantRange(APInt(width, 1), APInt(width, maxThreads + 1));
  return std::nullopt;
}

ConstantRange Ranges::ofResult(OpResult result) {
  using Binary = ConstantRange (ConstantRange::*)(const ConstantRange &) const;
  Operation *op = result.getOwner();
  unsigned width = widthOf(result), position = result.getResultNumber();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return ofChoice(branch.getCondition(),
                    branch.thenYield().getOperand(position),
                    branch.elseYield().getOperand(position));
  StringRef stem = stemOf(op);
  if (stem == "select")
    return ofChoice(op->getOperand(0), op->getOperand(1), op->getOperand(2));
  if (stem == "sub")
    return ofDifference(op->getOperand(0), op->getOperand(1));
  if (stem == "sext")
    return of(op->getOperand(0)).sextOrTrunc(width);
  if (stem == "zext" || stem == "trunc")
    return of(op->getOperand(0)).zextOrTrunc(width);
  if (Binary combine = llvm::StringSwitch<Binary>(stem)
                           .Case("add", &ConstantRange::add)
                           .Case("mul", &ConstantRange::multiply)
                           .Case("sdiv", &ConstantRange::sdiv)
                           .Case("udiv", &ConstantRange::udiv)
                           .Case("srem", &ConstantRange::srem)
                           .Case("urem", &ConstantRange::urem)
                           .Case("shl", &ConstantRange::shl)
                           .Case("ashr", &ConstantRange::ashr)
                           .Case("lshr", &ConstantRange::lshr)
                           .Case("and", &ConstantRange::binaryAnd)
                           .Case("or", &ConstantRange::binaryOr)
                           .Case("smin", &ConstantRange::smin)
                           .Case("umin", &ConstantRange::umin)
                           .Case("smax", &ConstantRange::smax)
                           .Case("umax", &ConstantRange::umax)
                           .Default(nullptr))
    return (of(op->getOperand(0)).*combine)(of(op->getOperand(1)));
  return rangeOfRegister(op, width).value_or(ConstantRange::getFull(width));
}

ConstantRange Ranges::ofDefinition(Value value) {
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.sextOrTrunc(widthOf(value));
  if (auto result = dyn_cast<OpResult>(value))
    return ofResult(result);
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  if (!loop || loop.getUnsignedCmp())
    return ConstantRange::getFull(widthOf(value));
  return ConstantRange::makeAllowedICmpRegion(CmpInst::ICMP_SGE,
                                              of(loop.getLowerBound()))
      .intersectWith(ConstantRange::makeAllowedICmpRegion(
                         CmpInst::ICMP_SLT, of(loop.getUpperBound())),
                     ConstantRange::Signed);
}

ConstantRange Ranges::of(Value value) {
  if (++steps > maxSteps)
    return ConstantRange::getFull(widthOf(value));
  ConstantRange range = ofDefinition(value);
  if (!usesFacts)
    return range;
  llvm::SaveAndRestore plainly(usesFacts, false);
  for (Fact fact : llvm::to_vector(facts))
    if (fact.left == value)
      range = range.intersectWith(
          ConstantRange::makeAllowedICmpRegion(fact.predicate, of(fact.right)),
          ConstantRange::Signed);
  return range;
}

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

int64_t autodiff::boundOfRuns(Operation *op) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return boundOfShifts(loop);
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return isa<scf::IfOp, scf::IndexSwitchOp>(op) ? 1 : unboundedSize;
  // Synthesis counts from zero.
  if (!matchPattern(loop.getLowerBound(), m_Zero()) || loop.getUnsignedCmp())
    return unboundedSize;
  return boundOfSize(loop.getUpperBound(), loop);
}
