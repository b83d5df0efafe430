// The --autodiff-licm pass. Work that leaves a loop before differentiation
// leaves the reverse loop and the tape too, which no later optimizer achieves.

#include "Effects.h"

#include "../Structure/Origin.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "EnzymeMLIR/Transforms/CheckLimits.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_LICMPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// Whether `op` and the ops in it use only values from outside `loop`.
static bool hasInvariantOperands(Operation *op, LoopLikeOpInterface loop) {
  auto isInvariant = [&](Value value) {
    return loop.isDefinedOutsideOfLoop(value) ||
           op->isAncestor(value.getParentRegion()->getParentOp());
  };
  WalkResult result = op->walk<WalkOrder::PreOrder>([&](Operation *user) {
    return llvm::all_of(user->getOperands(), isInvariant)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return !result.wasInterrupted();
}

/// What a hoisted op yields when its loop makes no trip. An integer may still
/// size a tape, so it is not poison.
static Value createPlaceholder(OpBuilder &builder, Location loc, Type type) {
  if (type.isSignlessIntOrIndexOrFloat())
    return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
  return ub::PoisonOp::create(builder, loc, type);
}

/// Moves `op` in front of `loop`, under a test that the loop makes a trip. Each
/// op gets its own guard, so that it can leave an outer loop alone.
static void hoistGuarded(Operation *op, scf::ForOp loop) {
  OpBuilder builder(loop);
  Location loc = op->getLoc();
  auto less = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                    : arith::CmpIPredicate::slt;
  Value makesTrip = arith::CmpIOp::create(
      builder, loc, less, loop.getLowerBound(), loop.getUpperBound());
  SmallVector<Value> placeholders;
  for (Type type : op->getResultTypes())
    placeholders.push_back(createPlaceholder(builder, loc, type));
  auto guard = scf::IfOp::create(builder, loc, op->getResultTypes(), makesTrip,
                                 /*withElseRegion=*/true);
  op->replaceAllUsesWith(guard);
  op->moveBefore(guard.thenBlock(), guard.thenBlock()->end());
  builder.setInsertionPointToEnd(guard.thenBlock());
  scf::YieldOp::create(builder, loc, op->getResults());
  builder.setInsertionPointToEnd(guard.elseBlock());
  scf::YieldOp::create(builder, loc, placeholders);
}

/// The loops for the dimensions of one parallel op must stay perfectly nested,
/// so an op leaves all of them or none.
static LoopLikeOpInterface firstDimensionOf(LoopLikeOpInterface loop) {
  while (isa<scf::ForOp>(loop->getParentOp()) &&
         Origin::of(loop->getParentOp()).isParallel() &&
         Origin::of(loop->getParentOp()).dimension < Origin::of(loop).dimension)
    loop = cast<LoopLikeOpInterface>(loop->getParentOp());
  return loop;
}

/// Whether threads that run other code may write memory between two trips.
static bool meetsOtherCode(Operation *loop) {
  auto check = [](Operation *op) {
    return WalkResult(failure(syncOf(op) == Sync::Loose));
  };
  return isOnDevice(loop) && loop->walk(check).wasInterrupted();
}

static void hoistFrom(LoopLikeOpInterface loop, EffectAnalysis &analysis) {
  Effects loopEffects = analysis.effectsOf(loop);
  // The same operands may then give another result on each trip.
  if (loopEffects.usesFloatEnvironment || meetsOtherCode(loop))
    return;
  LoopLikeOpInterface whole = firstDimensionOf(loop);
  for (Region *region : loop.getLoopRegions()) {
    // Whether the first trip is sure to reach the op at hand. It may not reach
    // the "after" region of a while loop.
    bool isReached = region->getRegionNumber() == 0;
    for (Operation &op :
         llvm::make_early_inc_range(region->front().without_terminator())) {
      bool isInvariant =
          op.getNumResults() != 0 && hasInvariantOperands(&op, whole);
      if (isInvariant && isSafeToSpeculate(&op)) {
        loop.moveOutOfLoop(&op);
        continue;
      }
      if (!isReached || (!isInvariant && !loopEffects.mayNotReturn))
        continue;
      Effects effects = analysis.effectsOf(&op);
      isReached = !effects.mayNotReturn;
      if (!isInvariant || !effects.isReadOnly() ||
          analysis.mayOverwrite(loopEffects, effects))
        continue;
      if (auto counted = dyn_cast<scf::ForOp>(*loop))
        hoistGuarded(&op, counted);
      else
        loop.moveOutOfLoop(&op);
    }
  }
}

namespace {
struct LICMPass : autodiff::impl::LICMPassBase<LICMPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkReachedLimits(getOperation(), all)))
      return signalPassFailure();
    SymbolTableCollection symbols;
    EffectAnalysis analysis(symbols);
    auto visit = [&](FunctionOpInterface function) {
      SmallVector<LoopLikeOpInterface> innermostFirst;
      function.walk([&](LoopLikeOpInterface loop) {
        if (isa<scf::ForOp, scf::WhileOp>(loop))
          innermostFirst.push_back(loop);
      });
      for (LoopLikeOpInterface loop : innermostFirst)
        hoistFrom(loop, analysis);
      return success();
    };
    (void)forEachReachedFunction(getOperation(), all, symbols, visit);
  }
};
} // namespace
