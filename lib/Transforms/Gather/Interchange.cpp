// Swaps the two loops of the reverse of a product or a convolution.
//
// In `for j { d = take(dy[j]); for k { dw[k * n + j] += d * x[k] } }` the inner
// loop strides through `dw`. Its accumulations commute, so they can all be made
// first, with j innermost, if they meet no other access of the nest. The old
// nest then runs with an empty inner loop.

#include "Gather.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

/// The ops before the inner loop are repeated in each of its iterations.
static constexpr size_t maxOuterOps = 40;

static bool onlyAdds(scf::ForOp inner) {
  return llvm::all_of(inner.getBody()->without_terminator(), [](Operation &op) {
    if (std::optional<Access> access = Access::of(&op))
      return access->isShadow() ? access->isAccumulation() : access->isLoad();
    return op.getNumRegions() == 0 && isMemoryEffectFree(&op);
  });
}

/// The ops of the outer body whose results `inner` needs.
static DenseSet<Operation *> inputsOf(scf::ForOp inner) {
  DenseSet<Operation *> inputs;
  auto addOperands = [&](Operation *user) {
    for (Value operand : user->getOperands())
      if (Operation *op = operand.getDefiningOp();
          op && op->getBlock() == inner->getBlock())
        inputs.insert(op);
  };
  inner->walk(addOperands);
  for (Operation *op = inner->getPrevNode(); op; op = op->getPrevNode())
    if (inputs.contains(op))
      addOperands(op);
  return inputs;
}

/// Whether `op` computes floats from primal memory and does nothing else, as
/// the forward half of a fused loop does.
static bool isBystander(Operation *op) {
  auto isHarmless = [](Operation *each) {
    std::optional<Access> access = Access::of(each);
    bool isQuiet =
        access ? access->isLoad() && !access->isShadow()
               : isa<scf::ForOp, scf::IfOp>(each) || isMemoryEffectFree(each);
    return isQuiet ? WalkResult::advance() : WalkResult::interrupt();
  };
  return llvm::all_of(op->getResultTypes(), llvm::IsaPred<FloatType>) &&
         !op->walk(isHarmless).wasInterrupted();
}

static bool isPlainNest(scf::ForOp outer, scf::ForOp inner) {
  auto &ops = outer.getBody()->getOperations();
  if (!isLongCountedLoop(outer) || outer.getNumResults() != 0 ||
      inner.getNumResults() != 0 || !llvm::hasNItemsOrLess(ops, maxOuterOps) ||
      !onlyAdds(inner))
    return false;
  DenseSet<Operation *> inputs = inputsOf(inner);
  return llvm::all_of(ops, [&](Operation &op) {
    return &op == inner || op.getNumRegions() == 0 ||
           (!inputs.contains(&op) && isBystander(&op));
  });
}

/// Emits the outer loop around iteration `index` of the inner one, with those
/// of its own ops that `keeps`. `copies` also maps the ops.
static scf::ForOp emitSwapped(Emitter &b, scf::ForOp outer, scf::ForOp inner,
                              Value index,
                              function_ref<bool(Operation *)> keeps,
                              IRMapping &copies) {
  auto loop = scf::ForOp::create(b, outer.getLowerBound(),
                                 outer.getUpperBound(), outer.getStep());
  auto inside = OpBuilder::atBlockTerminator(loop.getBody());
  copies.map(outer.getInductionVar(), loop.getInductionVar());
  copies.map(inner.getInductionVar(), index);
  for (Operation &op : outer.getBody()->without_terminator()) {
    if (&op == inner)
      for (Operation &each : inner.getBody()->without_terminator())
        inside.clone(each, copies);
    else if (keeps(&op))
      inside.clone(op, copies);
  }
  return loop;
}

/// Whether the loads of `stream` see the same without the writes.
static bool loadsComeFirst(const Stream &stream) {
  return llvm::none_of(
      llvm::zip(stream.accesses, llvm::drop_begin(stream.accesses)),
      [](auto pair) {
        auto &[before, after] = pair;
        return before.offset == after.offset && !before.isLoad() &&
               after.isLoad();
      });
}

/// Whether the inner loop's accesses are free to move, and would then be
/// adjacent, while one accumulation now strides or slides.
static bool gainsBySwapping(scf::ForOp inner, const Body &swapped,
                            const IRMapping &copies) {
  DenseMap<Operation *, const Stream *> streams;
  for (const Stream &stream : swapped.streams) {
    if (!stream.origin || !stream.isUniform() || !loadsComeFirst(stream))
      return false;
    for (const Access &access : stream.accesses)
      streams[access.op] = &stream;
  }
  Forms forms(inner);
  bool gains = false;
  for (Operation &op : *inner.getBody()) {
    std::optional<Access> access = Access::of(&op);
    if (!access)
      continue;
    const Stream &stream = *streams.lookup(copies.lookup(&op));
    if (!(stream.onlyLoads() || stream.onlyAccumulates()) ||
        std::abs(stream.stride()) > sizeOf(access->value().getType()))
      return false;
    std::optional<Form> now = forms.of(access->address().get());
    gains |= access->isAccumulation() && stream.stride() != 0 &&
             (!now || now->sum.stride != 0);
  }
  return gains;
}

/// Emits a loop that tests the nest for each inner index; null if swapping is
/// impossible or of no use.
static Value emitTest(Emitter &b, scf::ForOp outer, scf::ForOp inner) {
  OpBuilder::InsertionGuard guard(b);
  auto test = scf::ForOp::create(
      b, outer.getLowerBound(), inner.getUpperBound(), outer.getStep(),
      emitBool(b, true), [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToEnd(test.getBody());
  IRMapping copies;
  scf::ForOp trial = emitSwapped(
      b, outer, inner, test.getInductionVar(),
      [](Operation *op) { return op->getNumRegions() == 0; }, copies);
  std::optional<Body> body = describeBody(trial);
  std::optional<Plan> plan;
  if (body && !body->hasEdges() && gainsBySwapping(inner, *body, copies))
    plan = planParallel(trial, *body);
  if (!plan) {
    test.erase();
    return {};
  }
  // Accumulations may meet each other.
  plan->interleaved.clear();
  llvm::erase_if(plan->apart, [](auto pair) {
    return pair.first->onlyAccumulates() && pair.second->onlyAccumulates();
  });
  Value passes = emitInterior(b, trial.getUpperBound(), *body, *plan).exists;
  passes = arith::AndIOp::create(b, passes, test.getRegionIterArg(0));
  scf::YieldOp::create(b, passes);
  trial.erase();
  markSlow(test);
  return test.getResult(0);
}

scf::ForOp gather::interchange(scf::ForOp inner) {
  auto outer = dyn_cast<scf::ForOp>(inner->getParentOp());
  if (!outer || !isPlainNest(outer, inner))
    return {};
  hoistIndexMath(outer);
  Value count = inner.getUpperBound(), zero = outer.getLowerBound();
  if (!outer.isDefinedOutsideOfLoop(count))
    return {};
  Emitter b(inner.getLoc(), outer);
  Value passes = emitTest(b, outer, inner);
  if (!passes)
    return {};
  inner.setUpperBound(arith::SelectOp::create(b, passes, zero, count));
  markSlow(inner);
  auto around = scf::ForOp::create(
      b, zero, arith::SelectOp::create(b, passes, count, zero),
      outer.getStep());
  b.setInsertionPointToStart(around.getBody());
  IRMapping copies;
  DenseSet<Operation *> inputs = inputsOf(inner);
  return emitSwapped(
      b, outer, inner, around.getInductionVar(),
      [&](Operation *op) { return inputs.contains(op); }, copies);
}
