// Computes how often the condition of an scf.while holds.
//
// Counts are exact under wrapping arithmetic for every loop that ends. A loop
// that never does has no derivative, so its count is arbitrary.

#include "Induction.h"

#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;
using Predicate = arith::CmpIPredicate;

namespace {
/// The loop goes on while `varying predicate bound`.
struct Test {
  Predicate predicate;
  Value varying;
  Value bound;

  bool isSigned() const {
    return llvm::is_contained(
        {Predicate::slt, Predicate::sle, Predicate::sgt, Predicate::sge},
        predicate);
  }
  bool isUpward() const {
    return llvm::is_contained(
        {Predicate::slt, Predicate::sle, Predicate::ult, Predicate::ule},
        predicate);
  }
  bool isStrict() const {
    return llvm::is_contained(
        {Predicate::slt, Predicate::sgt, Predicate::ult, Predicate::ugt},
        predicate);
  }
};

/// The integer `start + k * step` in iteration k.
struct Recurrence {
  Value start;
  Step step;

  unsigned width() const { return inductionWidth(start.getType()); }
  bool hasPowerOfTwoStep() const {
    return step.isConstant() &&
           llvm::isPowerOf2_64(llvm::AbsoluteValue(step.constant));
  }
};

class TripCounter {
public:
  explicit TripCounter(scf::WhileOp loop)
      : loop(loop), inductions(loop), builder(loop) {}

  Value count();

private:
  std::optional<Test> findTest(Value condition);
  std::optional<Recurrence> findRecurrence(Value value);
  std::optional<Recurrence> findWidenedRecurrence(Operation *extension);
  std::optional<Recurrence> findTestedRecurrence(const Test &test);
  Value countFirstTripFlag(Value condition);
  Value countWhileEqual(const Recurrence &recurrence, Value bound);
  Value countUntilEqual(const Recurrence &recurrence, Value bound);
  Value countUntilPast(const Recurrence &recurrence, const Test &test);
  Value divide(Value distance, Value stride);

  scf::WhileOp loop;
  Inductions inductions;
  IntegerBuilder builder;
};
} // namespace

/// The predicate that gives the same answer on swapped operands.
static Predicate mirror(Predicate predicate) {
  constexpr std::pair<Predicate, Predicate> pairs[] = {
      {Predicate::slt, Predicate::sgt},
      {Predicate::sle, Predicate::sge},
      {Predicate::ult, Predicate::ugt},
      {Predicate::ule, Predicate::uge}};
  for (auto [less, greater] : pairs)
    if (predicate == less || predicate == greater)
      return predicate == less ? greater : less;
  return predicate;
}

static std::optional<Predicate> predicateOf(Operation *op) {
  if (auto compare = dyn_cast_if_present<arith::CmpIOp>(op))
    return compare.getPredicate();
  if (auto compare = dyn_cast_if_present<LLVM::ICmpOp>(op))
    return arith::symbolizeCmpIPredicate(stringifyEnum(compare.getPredicate()));
  return std::nullopt;
}

static bool isNegation(Operation *op) {
  return isa_and_nonnull<arith::XOrIOp, LLVM::XOrOp>(op) &&
         matchPattern(op->getOperand(1), m_One());
}

static bool isSignExtension(Operation *op) {
  return isa_and_nonnull<LLVM::SExtOp, arith::ExtSIOp>(op);
}

static bool isExtension(Operation *op) {
  return isSignExtension(op) ||
         isa_and_nonnull<LLVM::ZExtOp, arith::ExtUIOp>(op);
}

std::optional<Test> TripCounter::findTest(Value condition) {
  Operation *op = condition.getDefiningOp();
  if (isNegation(op)) {
    std::optional<Test> test = findTest(op->getOperand(0));
    if (test)
      test->predicate = arith::invertPredicate(test->predicate);
    return test;
  }
  std::optional<Predicate> predicate = predicateOf(op);
  if (!predicate || inductionWidth(op->getOperand(0).getType()) < 2)
    return std::nullopt;
  Value left = op->getOperand(0), right = op->getOperand(1);
  if (inductions.isInvariant(right))
    return Test{*predicate, left, right};
  if (inductions.isInvariant(left))
    return Test{mirror(*predicate), right, left};
  return std::nullopt;
}

/// The extension of a recurrence is one too, provided that it does not wrap.
std::optional<Recurrence>
TripCounter::findWidenedRecurrence(Operation *extension) {
  std::optional<Recurrence> narrow = findRecurrence(extension->getOperand(0));
  if (!narrow)
    return std::nullopt;
  Step &step = narrow->step;
  auto nonNegative = dyn_cast<LLVM::NonNegFlagInterface>(extension);
  bool isSigned = isSignExtension(extension) ||
                  (nonNegative && nonNegative.getNonNeg() && step.noSignedWrap);
  if (isSigned ? !step.noSignedWrap
               : !step.noUnsignedWrap || !step.isConstant())
    return std::nullopt;
  step.noSignedWrap = true;
  step.noUnsignedWrap = !isSignExtension(extension);
  unsigned width = inductionWidth(extension->getResult(0).getType());
  return Recurrence{builder.resize(narrow->start, width, isSigned), step};
}

std::optional<Recurrence> TripCounter::findRecurrence(Value value) {
  unsigned width = inductionWidth(value.getType());
  if (width == 0 || inductions.isInvariant(value))
    return std::nullopt;
  if (auto carried = dyn_cast<BlockArgument>(value)) {
    unsigned index = carried.getArgNumber();
    std::optional<Step> step =
        inductions.findStep(carried, loop.getYieldOp().getOperand(index));
    if (!step)
      return std::nullopt;
    return Recurrence{builder.resize(loop.getInits()[index], width), *step};
  }
  Operation *op = value.getDefiningOp();
  if (isExtension(op))
    return findWidenedRecurrence(op);

  Increment increment;
  if (isa<LLVM::TruncOp, LLVM::PtrToIntOp, arith::TruncIOp, arith::IndexCastOp>(
          op) &&
      inductionWidth(op->getOperand(0).getType()) >= width)
    increment.base = op->getOperand(0);
  else if (std::optional<Increment> match = inductions.matchIncrement(value))
    increment = *match;
  else
    return std::nullopt;
  std::optional<Recurrence> base = findRecurrence(increment.base);
  if (!base)
    return std::nullopt;
  Step &step = base->step;
  step.constant = llvm::SignExtend64(step.constant, width);
  step.noSignedWrap &= increment.step.noSignedWrap;
  step.noUnsignedWrap &= increment.step.noUnsignedWrap;
  Value start = builder.emit<arith::AddIOp>(
      builder.resize(base->start, width), increment.step.emit(builder, width));
  return Recurrence{start, step};
}

/// Also accepts the extension of a recurrence that may wrap, where the test
/// makes that harmless.
std::optional<Recurrence> TripCounter::findTestedRecurrence(const Test &test) {
  if (std::optional<Recurrence> recurrence = findRecurrence(test.varying))
    return recurrence;
  Operation *op = test.varying.getDefiningOp();
  if (!isExtension(op))
    return std::nullopt;
  std::optional<Recurrence> narrow = findRecurrence(op->getOperand(0));
  // A bound that is ever reached fits the narrow type.
  if (!narrow || test.predicate == Predicate::ne)
    return narrow;
  bool isSigned = isSignExtension(op);
  if (!narrow->hasPowerOfTwoStep() || (isSigned && !test.isSigned()))
    return std::nullopt;
  narrow->start = builder.resize(
      narrow->start, inductionWidth(test.varying.getType()), isSigned);
  return narrow;
}

/// The unsigned quotient, as an i64. A stride of 0 counts as 1.
Value TripCounter::divide(Value distance, Value stride) {
  Value divisor = builder.emit<arith::MaxUIOp>(
      builder.resize(stride, 64, /*isSigned=*/false), builder.constant(1));
  return builder.emit<arith::DivUIOp>(
      builder.resize(distance, 64, /*isSigned=*/false), divisor);
}

Value TripCounter::countUntilEqual(const Recurrence &recurrence, Value bound) {
  const Step &step = recurrence.step;
  if (!step.isConstant() && !step.noSignedWrap)
    return nullptr;
  unsigned width = recurrence.width();
  Value zero = builder.constant(0, width), stride = step.emit(builder, width);
  Value isDownward = builder.isLess(stride, zero, /*isSigned=*/true);
  auto directed = [&](Value from, Value to) {
    return builder.emit<arith::SelectOp>(isDownward,
                                         builder.emit<arith::SubIOp>(from, to),
                                         builder.emit<arith::SubIOp>(to, from));
  };
  Value distance = directed(recurrence.start, builder.resize(bound, width));
  if (step.noSignedWrap || step.noUnsignedWrap ||
      recurrence.hasPowerOfTwoStep())
    return divide(distance, directed(zero, stride));

  // The value may wrap many times before it meets the bound. Solve
  // `k * odd * 2^zeros = distance` modulo `2^width`.
  APInt magnitude(64, llvm::AbsoluteValue(step.constant));
  unsigned zeros = magnitude.countr_zero();
  APInt inverse = magnitude.lshr(zeros).multiplicativeInverse();
  Value product = builder.emit<arith::MulIOp>(
      distance, builder.constant(inverse.getSExtValue(), width));
  return divide(product, builder.constant(int64_t(1) << zeros, width));
}

/// Whether `value` is a multiple of the size of a block or a grid.
static bool countsThreads(Value value, unsigned depth = 0) {
  constexpr unsigned maxDepth = 6;
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxDepth)
    return false;
  if (nvvmName(op).starts_with("read.ptx.sreg.ntid.") ||
      nvvmName(op).starts_with("read.ptx.sreg.nctaid."))
    return true;
  auto isFactor = [&](Value operand) {
    APInt known;
    return matchPattern(operand, m_ConstantInt(&known))
               ? known.isStrictlyPositive() && operand != op->getOperand(0)
               : countsThreads(operand, depth + 1);
  };
  return (isExtension(op) || isa<LLVM::MulOp, LLVM::ShlOp>(op)) &&
         llvm::all_of(op->getOperands(), isFactor);
}

/// Whether the recurrence, which moves toward the bound, passes it before it
/// wraps.
static bool passesBeforeWrapping(const Recurrence &recurrence,
                                 const Test &test) {
  const Step &step = recurrence.step;
  if (test.isSigned() ? step.noSignedWrap : step.noUnsignedWrap)
    return true;
  // CUDA's sizes are unsigned, so `i += blockDim.x` promises nothing. No kernel
  // means its index to wrap.
  if (!step.isConstant())
    return test.isUpward() && step.constant == 0 && step.terms.size() == 1 &&
           step.terms[0].scale > 0 && countsThreads(step.terms[0].value);
  // After wrapping it would repeat values that pass the test, forever.
  if (recurrence.hasPowerOfTwoStep())
    return true;

  unsigned width = recurrence.width();
  APInt edge = test.isSigned() ? APInt::getSignedMaxValue(width)
                               : APInt::getMaxValue(width);
  auto stepsToEdge = [&](Value value) -> uint64_t {
    APInt known;
    if (!matchPattern(value, m_ConstantInt(&known)))
      return 0;
    known = known.sextOrTrunc(width);
    APInt room = test.isUpward() ? edge - known : known - ~edge;
    return room.getZExtValue() / llvm::AbsoluteValue(step.constant);
  };
  // No program runs long enough to take this many steps.
  constexpr uint64_t unreachableSteps = uint64_t(1) << 52;
  return stepsToEdge(test.bound) >= 1 ||
         stepsToEdge(recurrence.start) >= unreachableSteps;
}

Value TripCounter::countUntilPast(const Recurrence &recurrence,
                                  const Test &test) {
  const Step &step = recurrence.step;
  // A variable step that points away from the bound could only end the loop by
  // wrapping, which its flag rules out.
  if ((step.isConstant() && (step.constant > 0) != test.isUpward()) ||
      !passesBeforeWrapping(recurrence, test))
    return nullptr;
  unsigned width = recurrence.width();
  Value low = recurrence.start, high = builder.resize(test.bound, width);
  Value stride = step.emit(builder, width);
  if (!test.isUpward()) {
    std::swap(low, high);
    stride = builder.emit<arith::SubIOp>(builder.constant(0, width), stride);
  }
  if (test.isStrict() && matchPattern(stride, m_One())) {
    Value end = test.isSigned() ? builder.emit<arith::MaxSIOp>(high, low)
                                : builder.emit<arith::MaxUIOp>(high, low);
    return divide(builder.emit<arith::SubIOp>(end, low), stride);
  }
  Value distance = builder.emit<arith::SubIOp>(high, low);
  if (test.isStrict())
    distance =
        builder.emit<arith::SubIOp>(distance, builder.constant(1, width));
  Value count = builder.emit<arith::AddIOp>(divide(distance, stride),
                                            builder.constant(1));
  Value none = builder.constant(0);
  if (test.isStrict())
    return builder.emit<arith::SelectOp>(
        builder.isLess(low, high, test.isSigned()), count, none);
  return builder.emit<arith::SelectOp>(
      builder.isLess(high, low, test.isSigned()), none, count);
}

Value TripCounter::countWhileEqual(const Recurrence &recurrence, Value bound) {
  if (!recurrence.step.isConstant())
    return nullptr;
  Value holds =
      builder.emit<arith::CmpIOp>(Predicate::eq, recurrence.start,
                                  builder.resize(bound, recurrence.width()));
  return builder.resize(holds, 64, /*isSigned=*/false);
}

/// LLVM replaces the counter of a loop of two trips by a flag for the first.
Value TripCounter::countFirstTripFlag(Value condition) {
  bool isNegated = isNegation(condition.getDefiningOp());
  auto flag = dyn_cast<BlockArgument>(
      isNegated ? condition.getDefiningOp()->getOperand(0) : condition);
  if (!flag || flag.getOwner() != loop.getBeforeBody())
    return nullptr;
  APInt later;
  if (!matchPattern(loop.getYieldOp().getOperand(flag.getArgNumber()),
                    m_ConstantInt(&later)) ||
      later.isZero() == isNegated)
    return nullptr;
  Value holds = builder.emit<arith::XOrIOp>(
      loop.getInits()[flag.getArgNumber()], builder.constant(isNegated, 1));
  return builder.resize(holds, 64, /*isSigned=*/false);
}

Value TripCounter::count() {
  Value condition = loop.getConditionOp().getCondition();
  std::optional<Test> test = findTest(condition);
  if (!test)
    return countFirstTripFlag(condition);
  std::optional<Recurrence> recurrence = findTestedRecurrence(*test);
  if (!recurrence ||
      (recurrence->step.isConstant() && recurrence->step.constant == 0))
    return nullptr;
  if (test->predicate == Predicate::eq)
    return countWhileEqual(*recurrence, test->bound);
  if (test->predicate == Predicate::ne)
    return countUntilEqual(*recurrence, test->bound);
  return countUntilPast(*recurrence, *test);
}

Value autodiff::emitTripCount(scf::WhileOp loop) {
  Operation *previous = loop->getPrevNode();
  Value count = TripCounter(loop).count();
  if (!count)
    while (loop->getPrevNode() != previous)
      loop->getPrevNode()->erase();
  return count;
}
