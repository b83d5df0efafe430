#include "Ranges.h"

#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::autodiff;

using llvm::CmpInst;
using llvm::ConstantRange;

/// The most values that are looked at for one bound.
static constexpr unsigned maxSteps = 2000;

unsigned autodiff::widthOf(Value value) {
  return value.getType().isIndex() ? 64
                                   : value.getType().getIntOrFloatBitWidth();
}

StringRef autodiff::stemOf(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("arith.") && !name.consume_front("llvm."))
    return "";
  name.consume_front("intr.");
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"addi", "andi", "muli", "ori", "shli", "subi", "trunci", "xori"},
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

static bool isConstant(Value condition, bool value) {
  return matchPattern(condition, m_Constant()) &&
         matchPattern(condition, m_One()) == value;
}

/// A choice that cannot give `holds` on one side has taken the other.
void Ranges::assumeOfChoice(Value test, Value then, Value otherwise,
                            bool holds) {
  bool isThen = isConstant(otherwise, !holds);
  if (!isThen && !isConstant(then, !holds))
    return;
  assume(test, isThen);
  assume(isThen ? then : otherwise, holds);
}

Value Ranges::resolve(Value value) const {
  auto result = dyn_cast<OpResult>(value);
  auto branch = value.getDefiningOp<scf::IfOp>();
  auto known = branch ? truths.find(branch.getCondition()) : truths.end();
  if (known == truths.end())
    return value;
  return resolve((known->second ? branch.thenYield() : branch.elseYield())
                     .getOperand(result.getResultNumber()));
}

void Ranges::assume(Value condition, bool holds) {
  truths[condition] = holds;
  Operation *op = condition.getDefiningOp();
  if (!op || ++steps > maxSteps)
    return;
  StringRef stem = stemOf(op);
  if (stem == (holds ? "and" : "or"))
    for (Value part : op->getOperands())
      assume(part, holds);
  if (stem == "xor" && isConstant(op->getOperand(1), true))
    assume(op->getOperand(0), !holds);
  if (stem == "select")
    assumeOfChoice(op->getOperand(0), op->getOperand(1), op->getOperand(2),
                   holds);
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned position = cast<OpResult>(condition).getResultNumber();
    assumeOfChoice(branch.getCondition(),
                   branch.thenYield().getOperand(position),
                   branch.elseYield().getOperand(position), holds);
  }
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
    llvm::SaveAndRestore outside(truths);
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

std::optional<ConstantRange> autodiff::rangeOfRegister(Operation *op,
                                                       unsigned width) {
  StringRef name = nvvmName(op), gpuName = op->getName().getStringRef();
  if (name.starts_with("read.ptx.sreg.tid.") ||
      name == "read.ptx.sreg.laneid" || gpuName == "gpu.thread_id" ||
      gpuName == "gpu.lane_id")
    return ConstantRange(APInt(width, 0), APInt(width, maxBlockThreads));
  if (name.starts_with("read.ptx.sreg.ntid.") ||
      name == "read.ptx.sreg.warpsize" || gpuName == "gpu.block_dim" ||
      gpuName == "gpu.subgroup_size")
    return ConstantRange(APInt(width, 1), APInt(width, maxBlockThreads + 1));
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
