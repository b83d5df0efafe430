// `out[i] += a[j] * b[j]` without `restrict` writes in every iteration. Its
// reverse would read and clear a shadow as often, and could repeat no load.

#include "../../Analysis/Hulls.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Transforms/CheckLimits.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_SINKSTORESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// The loop is copied, so it must be small.
static constexpr size_t maxOps = 80;

namespace {
struct Accesses {
  LLVM::StoreOp store;
  SmallVector<Operation *> loads;
  /// The result of the loop that the last store has written.
  unsigned result = 0;
};
} // namespace

static std::optional<Accesses> findAccesses(scf::ForOp loop,
                                            SymbolTableCollection &symbols) {
  if (loop->hasAttr(rareAttrName) || !isNormalized(loop) ||
      !llvm::hasNItemsOrLess(*loop.getBody(), maxOps))
    return std::nullopt;
  Accesses found;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (!hasHull(&op, loop)) {
      if (!describe(&op, symbols).isPure() || op.getNumRegions() != 0)
        return std::nullopt;
    } else if (isa<LLVM::LoadOp>(op)) {
      found.loads.push_back(&op);
    } else if (std::exchange(found.store, cast<LLVM::StoreOp>(op))) {
      return std::nullopt;
    }
  }
  if (!found.store || !loop.isDefinedOutsideOfLoop(found.store.getAddr()) ||
      !isa<FloatType>(found.store.getValue().getType()))
    return std::nullopt;
  ValueRange yielded = loop.getYieldedValues();
  found.result = llvm::find(yielded, found.store.getValue()) - yielded.begin();
  if (found.result == yielded.size())
    return std::nullopt;
  return found;
}

static void sinkStore(scf::ForOp loop, SymbolTableCollection &symbols) {
  std::optional<Accesses> accesses = findAccesses(loop, symbols);
  if (!accesses)
    return;
  Emitter b(loop.getLoc(), loop);
  Operation *store = accesses->store;
  Value apart = emitAreApart(b, loop, accesses->loads, store,
                             [](Value value) { return value; });
  Value runs = arith::CmpIOp::create(
      b, arith::CmpIPredicate::slt, loop.getLowerBound(), loop.getUpperBound());
  auto choice = scf::IfOp::create(b, loop.getResultTypes(),
                                  arith::AndIOp::create(b, runs, apart),
                                  /*withElseRegion=*/true);
  loop->replaceAllUsesWith(choice);

  b.setInsertionPointToEnd(choice.thenBlock());
  IRMapping copies;
  Operation *fast = b.clone(*loop, copies);
  auto once = cast<LLVM::StoreOp>(copies.lookup(store));
  once->moveAfter(fast);
  once.getValueMutable().assign(fast->getResult(accesses->result));
  // Scopes may hold for one iteration only.
  dropPromises(once);
  scf::YieldOp::create(b, fast->getResults());

  loop->moveBefore(choice.elseBlock(), choice.elseBlock()->end());
  loop->setDiscardableAttr(rareAttrName, b.getUnitAttr());
  b.setInsertionPointAfter(loop);
  scf::YieldOp::create(b, loop.getResults());
}

namespace {
struct SinkStores : autodiff::impl::SinkStoresPassBase<SinkStores> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkReachedLimits(getOperation(), all)))
      return signalPassFailure();
    SymbolTableCollection symbols;
    auto visit = [&](FunctionOpInterface function) {
      SmallVector<scf::ForOp> loops;
      // The copy of a loop would have a tape without a bound.
      if (!isOnDevice(function))
        function.walk([&](scf::ForOp loop) { loops.push_back(loop); });
      for (scf::ForOp loop : loops)
        sinkStore(loop, symbols);
      return success();
    };
    (void)forEachReachedFunction(getOperation(), all, symbols, visit);
  }
};
} // namespace
