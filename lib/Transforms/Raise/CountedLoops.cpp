// Turns loops that have a trip count into scf.for, and folds their guards.

#include "Induction.h"
#include "Raise.h"

#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Moves invariant index arithmetic out of `loop`, to expose bounds and steps.
static void hoistSafeOps(LoopLikeOpInterface loop) {
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [](Operation *op, Region *) { return isSafeToSpeculate(op); },
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

static bool holdsOnlySafeOps(Block *block) {
  return llvm::all_of(block->without_terminator(),
                      [](Operation &op) { return isSafeToSpeculate(&op); });
}

/// Builds an `scf.for` from 0 to `count` whose body is one round of `loop`. It
/// carries the values of `loop`, and then the last value of each of `reported`.
static scf::ForOp moveIntoFor(scf::WhileOp loop, Value count,
                              ArrayRef<Value> reported) {
  IntegerBuilder builder(loop);
  SmallVector<Value> initial = loop.getInits();
  for (Value value : reported)
    initial.push_back(
        ub::PoisonOp::create(builder, loop.getLoc(), value.getType()));
  Value zero = builder.constant(0), one = builder.constant(1);
  auto counted =
      scf::ForOp::create(builder, loop.getLoc(), zero, count, one, initial,
                         [](OpBuilder &, Location, Value, ValueRange) {});

  scf::ConditionOp condition = loop.getConditionOp();
  scf::YieldOp yield = loop.getYieldOp();
  yield.getResultsMutable().append(reported);
  IRRewriter rewriter(loop);
  rewriter.mergeBlocks(loop.getBeforeBody(), counted.getBody(),
                       counted.getRegionIterArgs().drop_back(reported.size()));
  rewriter.mergeBlocks(loop.getAfterBody(), counted.getBody(),
                       condition.getArgs());
  condition.erase();
  return counted;
}

/// For a loop that tests at the bottom: its body runs `repeats + 1` times.
static scf::ForOp raiseBottomTested(scf::WhileOp loop, Value repeats) {
  OperandRange passed = loop.getConditionOp().getArgs();
  SmallVector<Value> next;
  for (Value value : loop.getYieldOp().getResults()) {
    auto argument = dyn_cast<BlockArgument>(value);
    bool isPassed = argument && argument.getOwner() == loop.getAfterBody();
    next.push_back(isPassed ? passed[argument.getArgNumber()] : value);
  }
  // A result is the last value of something carried, so carry what is not yet.
  SmallVector<size_t> positions;
  for (Value value : passed) {
    positions.push_back(llvm::find(next, value) - next.begin());
    if (positions.back() == next.size())
      next.push_back(value);
  }
  IntegerBuilder builder(loop);
  Value count = builder.emit<arith::AddIOp>(repeats, builder.constant(1));
  scf::ForOp counted = moveIntoFor(
      loop, count, ArrayRef(next).drop_front(loop.getNumOperands()));
  for (auto [result, position] : llvm::zip(loop.getResults(), positions))
    result.replaceAllUsesWith(counted.getResult(position));
  loop.erase();
  return counted;
}

/// For any other loop: `count` whole rounds, and then the test once more.
static scf::ForOp raiseTopTested(scf::WhileOp loop, Value count) {
  Region lastTest;
  IRMapping mapping;
  loop.getBefore().cloneInto(&lastTest, mapping);
  // Outside its loop, a mark would pass for that of the loop around it.
  lastTest.walk([](Operation *op) {
    if (isCheckpointMark(op) && op->use_empty())
      op->erase();
  });
  scf::ForOp counted = moveIntoFor(loop, count, {});
  Block &block = lastTest.front();
  auto condition = cast<scf::ConditionOp>(block.getTerminator());
  for (auto [argument, result] :
       llvm::zip(block.getArguments(), counted.getResults()))
    argument.replaceAllUsesWith(result);
  loop->getBlock()->getOperations().splice(loop->getIterator(),
                                           block.getOperations());
  loop.replaceAllUsesWith(condition.getArgs());
  condition.erase();
  loop.erase();
  return counted;
}

static bool isBottomTested(scf::WhileOp loop) {
  return llvm::hasSingleElement(*loop.getAfterBody()) ||
         (holdsOnlySafeOps(loop.getAfterBody()) &&
          !holdsOnlySafeOps(loop.getBeforeBody()));
}

static bool startsAtZero(scf::ForOp loop) {
  return loop && matchPattern(loop.getLowerBound(), m_Zero()) &&
         matchPattern(loop.getStep(), m_One());
}

/// Whether running `block` with its loops skipped does nothing observable.
static bool onlyLoopsHaveEffects(Block *block) {
  // Backward, since a loop that is still to be raised ends the search at once.
  return llvm::all_of(
      llvm::reverse(block->without_terminator()), [](Operation &op) {
        return isSafeToSpeculate(&op) || startsAtZero(dyn_cast<scf::ForOp>(op));
      });
}

static bool areEqual(Value first, Value second) {
  Attribute a, b;
  return first == second || (matchPattern(first, m_Constant(&a)) &&
                             matchPattern(second, m_Constant(&b)) && a == b);
}

/// What `value` is when the loops of `block` make no trips.
static Value valueWithoutTrips(Value value, Block *block) {
  while (auto loop = value.getDefiningOp<scf::ForOp>()) {
    if (loop->getBlock() != block)
      break;
    value = loop.getInitArgs()[cast<OpResult>(value).getResultNumber()];
  }
  return value;
}

/// Moves the ops of one side of `guard` in front of it. Its loops make no trips
/// when the other side is taken.
static void speculateSide(scf::IfOp guard, Block *side) {
  for (Operation &op : llvm::make_early_inc_range(side->without_terminator())) {
    op.moveBefore(guard);
    // The guard may be what made this true, and a poison count sizes no tape.
    if (auto extension = dyn_cast<LLVM::NonNegFlagInterface>(op))
      extension.setNonNeg(false);
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop)
      continue;
    Value ifTrue = loop.getUpperBound(), ifFalse = loop.getLowerBound();
    if (side != guard.thenBlock())
      std::swap(ifTrue, ifFalse);
    loop.setUpperBound(IntegerBuilder(loop).emit<arith::SelectOp>(
        guard.getCondition(), ifTrue, ifFalse));
  }
}

/// Folds an `scf.if` that only decides whether `loop` runs into the trip count.
static bool foldGuard(scf::ForOp loop) {
  auto guard = dyn_cast<scf::IfOp>(loop->getParentOp());
  if (!guard)
    return false;
  Block *taken = loop->getBlock();
  bool isThen = taken == guard.thenBlock();
  Block *other = isThen ? guard.elseBlock() : guard.thenBlock();
  if (!onlyLoopsHaveEffects(taken) || (other && !holdsOnlySafeOps(other)))
    return false;

  SmallVector<bool> needsSelect;
  if (other) {
    for (auto [ran, skipped] :
         llvm::zip(taken->back().getOperands(), other->back().getOperands()))
      needsSelect.push_back(!areEqual(valueWithoutTrips(ran, taken), skipped));
    speculateSide(guard, other);
  }
  speculateSide(guard, taken);
  IntegerBuilder builder(guard);
  for (auto [index, result] : llvm::enumerate(guard.getResults()))
    result.replaceAllUsesWith(
        needsSelect[index]
            ? builder.emit<arith::SelectOp>(guard.getCondition(),
                                            guard.thenYield().getOperand(index),
                                            guard.elseYield().getOperand(index))
            : taken->back().getOperand(index));
  guard.erase();
  return true;
}

static bool raiseCountedLoop(scf::WhileOp loop) {
  hoistSafeOps(loop);
  Value count = emitTripCount(loop);
  if (!count)
    return false;
  scf::ForOp counted = isBottomTested(loop) ? raiseBottomTested(loop, count)
                                            : raiseTopTested(loop, count);
  while (foldGuard(counted)) {
  }
  // Closed forms come last, so that they hold for a skipped loop too.
  rewriteInductionsAsClosedForms(counted);
  return true;
}

bool autodiff::raiseCountedLoops(FunctionOpInterface function) {
  SmallVector<scf::WhileOp> innermostFirst;
  function.walk([&](scf::WhileOp loop) { innermostFirst.push_back(loop); });
  bool changed = false;
  for (scf::WhileOp loop : innermostFirst)
    changed |= raiseCountedLoop(loop);
  return changed;
}
