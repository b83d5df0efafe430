#include "Puns.h"

#include "../../Rules/DoubtfulBits.h"
#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// Fewer bits of a mantissa make a step function, such as a table's index.
static constexpr int minSmoothBits = 16;

/// The steps of arithmetic that are searched around a conversion.
static constexpr unsigned maxSteps = 3;

static FloatType floatOf(Value value) {
  return dyn_cast<FloatType>(getElementTypeOrSelf(value));
}

/// The bits in each lane of `value`; zero unless it is a number of at most 64.
static unsigned widthOf(Value value) {
  Type lane = getElementTypeOrSelf(value);
  unsigned width = lane.isIntOrFloat() ? lane.getIntOrFloatBitWidth() : 0;
  return width <= 64 ? width : 0;
}

static uint64_t mantissaOf(FloatType type) {
  return llvm::maskTrailingOnes<uint64_t>(
      std::min(type.getFPMantissaWidth() - 1, 64U));
}

static bool isSmooth(uint64_t bits) {
  return llvm::popcount(bits) >= minSmoothBits;
}

static bool isBitcast(Operation *op) {
  return isa_and_present<arith::BitcastOp, LLVM::BitcastOp>(op) &&
         widthOf(op->getResult(0)) != 0 &&
         widthOf(op->getResult(0)) == widthOf(op->getOperand(0));
}

static std::optional<uint64_t> constantOperand(Operation *op) {
  APInt bits;
  if (op->getNumOperands() != 2 ||
      !matchPattern(op->getOperand(1), m_ConstantInt(&bits)))
    return std::nullopt;
  return bits.getLimitedValue();
}

/// The bits of the operands of `op` that become the bits `mask` of its result.
/// None do in ops that scramble them, as a hash does.
static uint64_t bitsBefore(Operation *op, uint64_t mask) {
  if (isa<arith::AddIOp, arith::SubIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp, LLVM::AddOp, LLVM::SubOp, LLVM::SExtOp, LLVM::ZExtOp,
          LLVM::TruncOp, LLVM::FreezeOp>(op))
    return mask;
  std::optional<uint64_t> known = constantOperand(op);
  if (isa<arith::OrIOp, LLVM::OrOp>(op))
    return mask & ~known.value_or(0);
  if (!known)
    return 0;
  if (isa<arith::MaxSIOp, arith::MaxUIOp, arith::MinSIOp, arith::MinUIOp,
          LLVM::SMaxOp, LLVM::UMaxOp, LLVM::SMinOp, LLVM::UMinOp>(op))
    return mask;
  if (isa<arith::AndIOp, LLVM::AndOp>(op))
    return mask & *known;
  if (*known < 64 && isa<arith::ShLIOp, LLVM::ShlOp>(op))
    return mask >> *known;
  if (*known < 64 &&
      isa<arith::ShRUIOp, arith::ShRSIOp, LLVM::LShrOp, LLVM::AShrOp>(op))
    return mask << *known;
  return 0;
}

/// Whether `value` is soon an arm of a select whose condition passes `test`.
static bool isSelected(Value value, function_ref<bool(Value)> test) {
  for (unsigned step = 0; step < maxSteps && value.hasOneUse(); ++step) {
    Operation *user = *value.user_begin();
    if (isa<arith::SelectOp, LLVM::SelectOp>(user))
      return test(user->getOperand(0));
    if (user->getNumResults() != 1)
      break;
    value = user->getResult(0);
  }
  return false;
}

/// Whether `number` has a factor that can lift it to the place of an exponent.
static bool isScaledUp(Value number, unsigned steps = maxSteps) {
  if (APFloat factor(0.0); matchPattern(number, m_ConstantFloat(&factor)))
    return factor.isNormal() && ilogb(factor) >= minSmoothBits + 3;
  Operation *op = number.getDefiningOp();
  return op && steps > 0 && llvm::any_of(op->getOperands(), [&](Value operand) {
           return floatOf(operand) && isScaledUp(operand, steps - 1);
         });
}

/// Whether `bits` get the exponent at which a mantissa counts in ones. That is
/// an exact way to convert an integer.
static bool countsInOnes(Value bits, FloatType type) {
  Operation *op = bits.getDefiningOp();
  std::optional<uint64_t> known = op ? constantOperand(op) : std::nullopt;
  int64_t places = type.getFPMantissaWidth() - 1;
  return known &&
         static_cast<int64_t>(*known >> places) ==
             APFloat::semanticsMaxExponent(type.getFloatSemantics()) + places;
}

namespace {
enum class Verdict : uint8_t { Fine, Suspect, Lost };

/// The values that some bits come from, each with the bits that it supplies.
using Origins = llvm::MapVector<Value, uint64_t>;

class PunFinder {
public:
  explicit PunFinder(const Derivation &derivation);
  Verdict judge(Operation *op, const Behavior &behavior) const;

private:
  Origins trace(Value bits, uint64_t mask, bool passesChoices) const;
  SmallVector<Value> optionsOf(Value value) const;
  FloatType floatIn(Value bits) const;
  bool readsOnlyFloats(const Behavior &load) const;
  Verdict judgeFloat(Value number) const;
  Verdict judgeSource(Value bits, uint64_t mask) const;
  Verdict judgeConversion(Operation *op) const;
  bool hasWholePart(Value bits, uint64_t mask, bool isLoose) const;
  Verdict judgeBitcast(Operation *op) const;
  Verdict judgeStore(const Behavior &store) const;

  const Program &program;
  const PointsTo &pointsTo;
  const TypeTrees &types;
  const ActivityAnalysis &activity;
  DenseMap<Value, SmallVector<Value, 2>> flowsInto;
  /// The objects that hold real integers, such as the tag of a union.
  DenseSet<ObjectId> mixed;
};
} // namespace

PunFinder::PunFinder(const Derivation &derivation)
    : program(derivation.program), pointsTo(derivation.pointsTo),
      types(derivation.types), activity(derivation.activity) {
  for (Flow flow : program.flows())
    flowsInto[flow.to].push_back(flow.from);
  for (const auto &[op, access] : program.ops()) {
    if ((access.kind != Kind::Load && access.kind != Kind::Store) ||
        holdsFloat(access.value.getType()) ||
        (access.kind == Kind::Load && floatIn(access.value)))
      continue;
    for (Target target : pointsTo.targets(access.address))
      mixed.insert(target.object);
  }
}

/// The values of which `value` is one, if it is only handed on or chosen.
SmallVector<Value> PunFinder::optionsOf(Value value) const {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::SelectOp, LLVM::SelectOp>(op))
    return {op->getOperand(1), op->getOperand(2)};
  return llvm::to_vector(flowsInto.lookup(value));
}

Origins PunFinder::trace(Value bits, uint64_t mask, bool passesChoices) const {
  Origins found;
  SmallVector<std::pair<Value, uint64_t>> pending{{bits, mask}};
  while (!pending.empty()) {
    auto [value, wanted] = pending.pop_back_val();
    wanted &= llvm::maskTrailingOnes<uint64_t>(widthOf(value));
    if (!isSmooth(wanted) || (wanted & ~found.lookup(value)) == 0)
      continue;
    found[value] |= wanted;
    SmallVector<Value> options = optionsOf(value);
    if (passesChoices || options.size() == 1)
      for (Value option : options)
        pending.emplace_back(option, wanted);
    if (Operation *op = value.getDefiningOp())
      for (Value operand : op->getOperands())
        pending.emplace_back(operand, bitsBefore(op, wanted));
  }
  return found;
}

/// The type of the floats that fill the lanes of the integer `bits`, or null.
FloatType PunFinder::floatIn(Value bits) const {
  SmallVector<Run> runs = types.runsOf(bits);
  auto isLane = [&](const Run &run) {
    return run.isFloat() && !run.isWeak && run.size * 8 == widthOf(bits);
  };
  if (runs.empty() || !llvm::all_of(runs, isLane))
    return {};
  return dyn_cast<FloatType>(runs.front().type);
}

bool PunFinder::readsOnlyFloats(const Behavior &load) const {
  return llvm::none_of(pointsTo.targets(load.address), [&](Target target) {
    return mixed.contains(target.object);
  });
}

/// Judges the use of the bits of `number`, which may be a union in disguise.
Verdict PunFinder::judgeFloat(Value number) const {
  Verdict verdict = Verdict::Lost;
  llvm::SetVector<Value> origins;
  origins.insert(number);
  for (size_t next = 0; next < origins.size(); ++next) {
    origins.insert_range(optionsOf(origins[next]));
    Operation *op = origins[next].getDefiningOp();
    if (!op)
      continue;
    if (isBitcast(op))
      return Verdict::Fine;
    const Behavior &behavior = program.behavior(op);
    if (behavior.kind == Kind::Load && !readsOnlyFloats(behavior))
      verdict = Verdict::Suspect;
  }
  return verdict;
}

/// Judges the conversion of `mask` in `bits`, if a float has just become them.
Verdict PunFinder::judgeSource(Value bits, uint64_t mask) const {
  Operation *op = bits.getDefiningOp();
  if (!op || !activity.isVaried(bits))
    return Verdict::Fine;
  FloatType type = isBitcast(op) ? floatOf(op->getOperand(0)) : floatIn(bits);
  if (!type || !isSmooth(mask & mantissaOf(type)))
    return Verdict::Fine;
  if (isBitcast(op))
    return judgeFloat(op->getOperand(0));
  const Behavior &behavior = program.behavior(op);
  return behavior.kind == Kind::Load && readsOnlyFloats(behavior)
             ? Verdict::Lost
             : Verdict::Fine;
}

Verdict PunFinder::judgeConversion(Operation *op) const {
  Value number = op->getResult(0);
  auto testsClass = [](Value test) {
    return test.getDefiningOp<LLVM::IsFPClass>() != nullptr;
  };
  // What stands in for the mantissa of a zero or a NaN has no slope to lose.
  if (!activity.isUseful(number) || isSelected(number, testsClass))
    return Verdict::Fine;
  bool isInBranch =
      !isa<FunctionOpInterface, LoopLikeOpInterface>(op->getParentOp());
  bool isChosen = isSelected(number, [](Value) { return true; });
  Verdict worst = Verdict::Fine;
  for (auto [bits, mask] :
       trace(op->getOperand(0), ~uint64_t(0), /*passesChoices=*/false)) {
    Verdict verdict = judgeSource(bits, mask);
    // The condition may be the tag of a union.
    if (isChosen || isInBranch)
      verdict = verdict == Verdict::Lost ? Verdict::Suspect : Verdict::Fine;
    worst = std::max(worst, verdict);
  }
  return worst;
}

/// Whether `mask` in `bits` comes from the whole part of a varied float: on
/// every path, or if `isLoose`, on some path but from one that is scaled up.
bool PunFinder::hasWholePart(Value bits, uint64_t mask, bool isLoose) const {
  return llvm::any_of(trace(bits, mask, isLoose), [&](const auto &origin) {
    Operation *op = origin.first.getDefiningOp();
    return isa_and_present<arith::FPToSIOp, arith::FPToUIOp, LLVM::FPToSIOp,
                           LLVM::FPToUIOp>(op) &&
           activity.isVaried(op->getOperand(0)) &&
           (!isLoose || isScaledUp(op->getOperand(0)));
  });
}

Verdict PunFinder::judgeBitcast(Operation *op) const {
  Value bits = op->getOperand(0), number = op->getResult(0);
  FloatType type = floatOf(number);
  if (!type || !activity.isUseful(number) || countsInOnes(bits, type))
    return Verdict::Fine;
  auto needsFloat = [&](Operation *user) {
    return program.behavior(user).kind == Kind::Compute ||
           (user->hasTrait<OpTrait::ReturnLike>() &&
            user->getParentOp() == program.entry());
  };
  if (hasWholePart(bits, mantissaOf(type), /*isLoose=*/false) &&
      anyUser(number, program, needsFloat))
    return Verdict::Lost;
  return hasWholePart(bits, mantissaOf(type), /*isLoose=*/true)
             ? Verdict::Suspect
             : Verdict::Fine;
}

Verdict PunFinder::judgeStore(const Behavior &store) const {
  if (holdsFloat(store.value.getType()) || !activity.isUseful(store.value))
    return Verdict::Fine;
  // Without a type of its own, it may be the high word of a double.
  FloatType type = floatIn(store.value);
  uint64_t mask = type ? mantissaOf(type) : (uint64_t(1) << 20) - 1;
  return hasWholePart(store.value, mask, /*isLoose=*/true) &&
                 (type || types.mayHold(store, holdsFloat))
             ? Verdict::Suspect
             : Verdict::Fine;
}

Verdict PunFinder::judge(Operation *op, const Behavior &behavior) const {
  if (isa<arith::SIToFPOp, arith::UIToFPOp, LLVM::SIToFPOp, LLVM::UIToFPOp>(op))
    return judgeConversion(op);
  if (behavior.kind == Kind::Store)
    return judgeStore(behavior);
  return isBitcast(op) ? judgeBitcast(op) : Verdict::Fine;
}

LogicalResult autodiff::checkPuns(const Derivation &derivation) {
  const Program &program = derivation.program;
  PunFinder finder(derivation);
  bool ok = true;
  for (const auto &[op, behavior] : program.ops()) {
    Verdict verdict = finder.judge(op, behavior);
    if (verdict == Verdict::Fine)
      continue;
    bool isLost = verdict == Verdict::Lost;
    InFlightDiagnostic report =
        isLost ? program.error(op) << bitMathMessage
               : program.warning(op)
                     << "this seems to convert between an active number and "
                        "the bits of a float, which has the derivative 0";
    if (isFromSource(op))
      advise(report, op) << bitMathRemedy;
    ok &= !isLost;
  }
  return success(ok);
}
