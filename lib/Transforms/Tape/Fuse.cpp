// Merges a separable loop with its reverse. See Note [Fusion].

#include "Plan.h"

#include "../../Analysis/Barriers.h"
#include "../../Analysis/Tiles.h"
#include "../Structure/Origin.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Analysis/Separation.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

#include <map>

namespace mlir::autodiff {
#define GEN_PASS_DEF_FUSELOOPSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral mismatch =
    "not fused: its two sweeps no longer match";
static constexpr StringLiteral dependent =
    "not fused: its adjoints depend on its own result, as in the logarithm of "
    "a sum";

namespace {
class Fusion {
public:
  Fusion(scf::ForOp forward, scf::ForOp reverse, SymbolTableCollection &symbols)
      : forward(forward), reverse(reverse), symbols(symbols) {}

  /// Merges the loops, or one level of branches around them. False if it
  /// cannot.
  bool advance();

private:
  bool isIntact() const;
  bool canRepeat(Operation *root) const;
  std::optional<StringRef> mergeOuterBranches();
  std::optional<StringRef> mergeLoops();
  void shortenTape(TapeNewOp tape);
  LogicalResult hoistPreparation(Operation *first, Operation *last);
  scf::ForOp merge();

  scf::ForOp forward, reverse;
  SymbolTableCollection &symbols;
  /// The tapes that have a record for each iteration.
  llvm::SetVector<Operation *> tapes;
};
} // namespace

static bool touchesShadow(Operation *root) {
  auto check = [](Operation *op) {
    return WalkResult(
        failure(isa<ShadowLoadOp, ShadowStoreOp, AccumulateOp>(op)));
  };
  return root->walk(check).wasInterrupted();
}

static bool hasBarrier(Operation *root) {
  auto check = [](Operation *op) {
    return WalkResult(failure(syncOf(op) != Sync::None));
  };
  return root->walk(check).wasInterrupted();
}

static bool holdsFusedLoop(Operation *root) {
  auto check = [](Operation *op) { return WalkResult(failure(isFused(op))); };
  return root->walk(check).wasInterrupted();
}

/// Between the sweeps of the loop, a load only repeats one that came before,
/// and `Separation` has refused any op that relies on a check.
static bool canHoist(Operation *root, SymbolTableCollection &symbols) {
  using Kind = Behavior::Kind;
  auto check = [&](Operation *op) {
    return WalkResult(success(
        isPure(op) || isa<ShadowLoadOp, ShadowStoreOp, AccumulateOp>(op) ||
        (isOnDevice(op) && describe(op, symbols).isPure()) ||
        llvm::is_contained({Kind::Compute, Kind::Control, Kind::Load},
                           describe(op, symbols).kind)));
  };
  return (isOnDevice(root) && holdsFusedLoop(root)) ||
         !root->walk(check).wasInterrupted();
}

/// What an iteration still allocates goes when it ends.
static void addArena(scf::ForOp loop) {
  auto b = Emitter::atBlockBegin(loop.getLoc(), loop.getBody());
  SmallVector<OpOperand *> uses;
  loop.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isa<ArenaType>(use.get().getType()) &&
          loop.isDefinedOutsideOfLoop(use.get()))
        uses.push_back(&use);
  });
  if (uses.empty())
    return;
  Value arena = ArenaNewOp::create(b);
  for (OpOperand *use : uses)
    use->set(arena);
  b.setInsertionPoint(loop.getBody()->getTerminator());
  ArenaFreeOp::create(b, arena);
}

/// Whether `forward` saves anything, or would have to if it were not fused.
static bool hasTape(Operation *forward) {
  auto check = [](Operation *op) {
    return WalkResult(failure(
        isa<TapeWriteOp, PackOp>(op) || op->hasAttr(awaitsFusionAttrName) ||
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ArenaType>)));
  };
  return forward->walk(check).wasInterrupted();
}

/// See Note [Tiles]. The last iteration now ends the reverse, so a barrier must
/// keep it from the adjoints of the code before the loop.
static void finishTiles(scf::ForOp loop) {
  loop.walk(
      [](Operation *op) { op->removeDiscardableAttr(awaitsFusionAttrName); });
  Emitter b(loop.getLoc(), loop->getNextNode());
  if (hasBarrier(loop))
    emitBarrier(b);
}

/// Runs `forward` once more before itself, without a tape, for its results. The
/// reverse of a branch keeps those that belong to the second run.
static void runAhead(Operation *forward, Operation *reverse) {
  Operation *first = OpBuilder(forward).clone(*forward);
  first->walk([](Operation *op) {
    if (isa<TapeWriteOp>(op))
      return op->erase();
    if (op->removeAttr(separableAttrName))
      addArena(cast<scf::ForOp>(op));
    op->removeAttr(fusionRemarkAttrName);
  });
  forward->replaceUsesWithIf(first, [&](OpOperand &use) {
    return !isa<scf::IfOp>(reverse) || !reverse->isAncestor(use.getOwner());
  });
}

/// `root` is the forward loop, or a branch around it.
bool Fusion::canRepeat(Operation *root) const {
  auto check = [&](Operation *op) {
    if (op == forward)
      return WalkResult::skip();
    return WalkResult(failure(hasEffectOnDevice(op, describe(op, symbols))));
  };
  return forward->hasAttr(repeatableAttrName) &&
         !(isOnDevice(root) &&
           root->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

/// Moves the ops between the two that `last` needs before `first`. The reverse
/// of a branch may use the results of that branch.
LogicalResult Fusion::hoistPreparation(Operation *first, Operation *last) {
  DenseSet<Operation *> needed;
  auto need = [&](Operation *op) {
    for (Value input : Program::inputsOf(op))
      needed.insert(input.getDefiningOp());
  };
  need(last);
  if (isa<scf::IfOp>(first))
    needed.erase(first);
  SmallVector<Operation *> ops;
  for (Operation *op = last->getPrevNode(); op != first;
       op = op->getPrevNode()) {
    // Adjoints that a barrier has kept apart need one in their new place.
    if (isOnDevice(op) && hasBarrier(op) && llvm::any_of(ops, touchesShadow)) {
      if (syncOf(op) != Sync::Block || needed.contains(op))
        return failure();
      ops.push_back(op);
      continue;
    }
    if (!needed.contains(op) && !touchesShadow(op))
      continue;
    if (!canHoist(op, symbols))
      return failure();
    need(op);
    ops.push_back(op);
  }
  if (needed.contains(first)) {
    if (!canRepeat(first) || !hasTape(forward))
      return failure();
    runAhead(first, last);
  }
  for (Operation *op : llvm::reverse(ops)) {
    Emitter b(op->getLoc(), first);
    if (syncOf(op) == Sync::Block)
      emitBarrier(b);
    else
      op->moveBefore(first);
  }
  return success();
}

/// Appends each side of `reverse` to the same side of `forward`.
static void mergeBranches(scf::IfOp forward, scf::IfOp reverse) {
  IRRewriter rewriter(forward);
  SmallVector<Type> types(forward.getResultTypes());
  llvm::append_range(types, reverse.getResultTypes());
  auto both = scf::IfOp::create(rewriter, forward.getLoc(), types,
                                forward.getCondition(), /*addThenBlock=*/true,
                                /*addElseBlock=*/true);
  for (unsigned side : {0, 1}) {
    Block *block = &both->getRegion(side).front();
    SmallVector<Value> results;
    for (Operation *branch : {forward, reverse}) {
      if (branch->getRegion(side).empty())
        continue;
      rewriter.mergeBlocks(&branch->getRegion(side).front(), block);
      if (branch == reverse)
        forward->replaceUsesWithIf(results, [&](OpOperand &use) {
          return block->findAncestorOpInBlock(*use.getOwner());
        });
      llvm::append_range(results, block->back().getOperands());
      block->back().erase();
    }
    rewriter.setInsertionPointToEnd(block);
    scf::YieldOp::create(rewriter, both.getLoc(), results);
    foldUnpacks(*block);
  }
  unsigned count = forward.getNumResults();
  rewriter.replaceOp(forward, both.getResults().take_front(count));
  rewriter.replaceOp(reverse, both.getResults().drop_front(count));
}

/// Whether a nest is only sliced; or else, whether one op writes the records
/// that the others read.
static bool isWrittenOnce(TapeNewOp tape) {
  auto users = tape->getUsers();
  if (tape.getSizes().size() > 1)
    return llvm::all_of(users, llvm::IsaPred<TapeSliceOp>);
  auto write = llvm::find_if(users, llvm::IsaPred<TapeWriteOp>);
  return write != users.end() && llvm::all_of(users, [&](Operation *user) {
           return user == *write ||
                  (isa<TapeReadOp>(user) &&
                   llvm::equal(
                       user->getResultTypes(),
                       cast<TapeWriteOp>(*write).getValues().getTypes()));
         });
}

/// Whether the two still count alike, and use their tapes as synthesis did.
bool Fusion::isIntact() const {
  auto countsUp = [](scf::ForOp loop) {
    return isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep());
  };
  scf::ForOp first = forward, second = reverse;
  auto isByIteration = [&](Operation *user) {
    if (isa<TapeWriteOp, TapeSliceOp>(user) && user->getParentOp() == first)
      return user->getOperand(1) == first.getInductionVar();
    return isa<TapeReadOp, TapeSliceOp>(user) && user->getParentOp() == second;
  };
  return countsUp(first) && countsUp(second) &&
         isSameValue(first.getUpperBound(), second.getUpperBound()) &&
         llvm::all_of(tapes, [&](Operation *tape) {
           return llvm::all_of(tape->getUsers(), isByIteration) &&
                  isWrittenOnce(cast<TapeNewOp>(tape));
         });
}

/// A record now passes in registers, and all iterations share one slice.
void Fusion::shortenTape(TapeNewOp tape) {
  if (tape.getSizes().size() > 1) {
    Emitter b(tape.getLoc(), tape);
    OpOperand &count = *tape.getSizesMutable().begin();
    count.set(arith::MinSIOp::create(b, count.get(), emitInteger(b, 1)));
    Value first = emitInteger(b, 0);
    for (Operation *slice : tape->getUsers())
      slice->setOperand(1, first);
    return;
  }
  auto write = cast<TapeWriteOp>(
      *llvm::find_if(tape->getUsers(), llvm::IsaPred<TapeWriteOp>));
  SmallVector<Value> values = write.getValues();
  write.erase();
  for (Operation *read : llvm::make_early_inc_range(tape->getUsers())) {
    read->replaceAllUsesWith(values);
    read->erase();
  }
  tape.erase();
}

scf::ForOp Fusion::merge() {
  Emitter b(forward.getLoc(), forward);
  SmallVector<Value> inits = forward.getInitArgs();
  llvm::append_range(inits, reverse.getInitArgs());
  Value count = forward.getUpperBound();
  Value last = arith::SubIOp::create(b, count, forward.getStep());
  auto loop = scf::ForOp::create(
      b, forward.getLowerBound(), count, forward.getStep(), inits,
      [](OpBuilder &, Location, Value, ValueRange) {});
  Origin::of(forward).attachTo(loop);
  Block *body = loop.getBody();
  b.setInsertionPointToEnd(body);
  unsigned carried = forward.getNumResults();
  SmallVector<Value> mirrored{arith::SubIOp::create(
      b, last, loop.getInductionVar(), arith::IntegerOverflowFlags::nsw)};
  llvm::append_range(mirrored, loop.getRegionIterArgs().drop_front(carried));

  IRRewriter rewriter(b.getContext());
  Operation *exits[] = {forward.getBody()->getTerminator(),
                        reverse.getBody()->getTerminator()};
  rewriter.mergeBlocks(forward.getBody(), body,
                       body->getArguments().take_front(1 + carried));
  rewriter.mergeBlocks(reverse.getBody(), body, mirrored);
  SmallVector<Value> next;
  for (Operation *exit : exits) {
    llvm::append_range(next, exit->getOperands());
    exit->erase();
  }
  scf::YieldOp::create(b, next);
  rewriter.replaceOp(forward, loop.getResults().take_front(carried));
  rewriter.replaceOp(reverse, loop.getResults().drop_front(carried));
  return loop;
}

/// Merges the outermost branches that hold one loop each.
std::optional<StringRef> Fusion::mergeOuterBranches() {
  Block *block = forward->getBlock();
  while (!block->findAncestorOpInBlock(*reverse))
    block = block->getParentOp()->getBlock();
  auto first = dyn_cast<scf::IfOp>(block->findAncestorOpInBlock(*forward));
  auto second = dyn_cast<scf::IfOp>(block->findAncestorOpInBlock(*reverse));
  if (!first || !second || first == second ||
      !isSameValue(first.getCondition(), second.getCondition()))
    return mismatch;
  if (failed(hoistPreparation(first, second)))
    return dependent;
  mergeBranches(first, second);
  return std::nullopt;
}

std::optional<StringRef> Fusion::mergeLoops() {
  for (Value input : Program::inputsOf(forward))
    if (auto tape = input.getDefiningOp<TapeNewOp>())
      tapes.insert(tape);
  if (!isIntact())
    return mismatch;
  if (failed(hoistPreparation(forward, reverse)))
    return dependent;
  scf::ForOp loop = merge();
  for (Operation *tape : tapes)
    shortenTape(cast<TapeNewOp>(tape));
  addArena(loop);
  finishTiles(loop);
  remarkOnFusion(loop, "fused with its reverse, so the tape holds one "
                       "iteration at a time");
  return std::nullopt;
}

bool Fusion::advance() {
  std::optional<StringRef> obstacle = forward->getBlock() == reverse->getBlock()
                                          ? mergeLoops()
                                          : mergeOuterBranches();
  if (obstacle)
    remarkOnFusion(forward, *obstacle);
  return !obstacle;
}

/// A loop and its reverse, or nothing if none is left.
static SmallVector<scf::ForOp> findNextPair(FunctionOpInterface request) {
  std::map<int64_t, SmallVector<scf::ForOp>> pairs;
  request->walk([&](scf::ForOp loop) {
    auto rank = loop->getAttrOfType<IntegerAttr>(separableAttrName);
    if (loop->hasAttr(separableAttrName))
      pairs[rank ? rank.getValue().getLimitedValue() : 0].push_back(loop);
  });
  // A forward loop that nothing needs has gone, and its tape with it.
  for (auto &[rank, pair] : pairs)
    if (pair.size() == 2)
      return pair;
  return {};
}

void autodiff::fuseLoops(FunctionOpInterface request,
                         SymbolTableCollection &symbols) {
  if (!Program::isStructured(request))
    return;
  while (true) {
    SmallVector<scf::ForOp> pair = findNextPair(request);
    if (pair.empty() || !Fusion(pair[0], pair[1], symbols).advance())
      return;
    removeDeadCode(request, symbols);
  }
}

namespace {
struct FuseLoops : autodiff::impl::FuseLoopsPassBase<FuseLoops> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    getOperation().walk([&](FunctionOpInterface function) {
      if (function->hasAttr(derivativeOfAttrName))
        fuseLoops(function, symbols);
    });
  }
};
} // namespace
