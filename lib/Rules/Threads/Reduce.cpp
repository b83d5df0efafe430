// A reduction over the threads of a warp or a block. All of them get its
// result, so its tangent and its adjoint are sums over the same threads.

#include "Threads.h"

#include "EnzymeMLIR/Rules/Elementwise.h"
#include "EnzymeMLIR/Rules/Registration.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Combiner = gpu::AllReduceOperation;

static std::optional<Combiner> combinerOf(Operation *op) {
  if (auto reduction = dyn_cast<gpu::AllReduceOp>(op))
    return reduction.getOp();
  return cast<gpu::SubgroupReduceOp>(op).getOp();
}

/// Reduces `term` over the same threads as `op`.
static Term reduce(Sweep &sweep, Operation *op, Term term,
                   Combiner combiner = Combiner::ADD) {
  Value result = sweep.repeat(op, term.value);
  result.getDefiningOp()->setAttr(
      "op", gpu::AllReduceOperationAttr::get(op->getContext(), combiner));
  return {&sweep, result};
}

/// The product of the other threads' factors, of which some may be zero.
static Term productOfOthers(Sweep &sweep, Operation *op, Term x) {
  Term zero = x.constant(0), one = x.constant(1), isZero = x == zero;
  Term factor = select(isZero, one, x), own = select(isZero, one, zero);
  Term product = reduce(sweep, op, factor, Combiner::MUL);
  return select(reduce(sweep, op, own) == own, product / factor, zero);
}

/// Multiplies by the partial derivative in this thread's operand.
static Derivative scale(Sweep &sweep, Operation *op, Derivative derivative) {
  if (combinerOf(op) == Combiner::ADD)
    return derivative;
  Term d{&sweep, derivative.value}, x{&sweep, sweep.primal(op->getOperand(0))};
  if (combinerOf(op) == Combiner::MUL)
    return {(d * productOfOthers(sweep, op, x)).value, derivative.guard};
  // A tie of a maximum or a minimum is split evenly.
  Term wins = x == Term{&sweep, sweep.primal(op->getResult(0))};
  Term winners = reduce(sweep, op, select(wins, x.constant(1), x.constant(0)));
  return sweep.restrict({(d / winners).value, derivative.guard}, wins.value);
}

/// A guard differs between threads. Only a total that is not zero can matter.
static Derivative sumOverThreads(Sweep &sweep, Operation *op, Derivative own) {
  Value term = sweep.valueOf(own, op->getResult(0).getType());
  Term total = reduce(sweep, op, {&sweep, term});
  return {total.value, own.guard ? (total != total.constant(0)).value : Value(),
          /*isMasked=*/true};
}

namespace {
struct ThreadReductionRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Behavior::Kind::Arrays;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    if (Derivative tangent = sweep.tangent(op->getOperand(0)))
      sweep.setTangent(op->getResult(0),
                       sumOverThreads(sweep, op, scale(sweep, op, tangent)));
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    if (Derivative adjoint = sweep.take(op->getResult(0)))
      sweep.accumulate(op->getOperand(0),
                       scale(sweep, op, sumOverThreads(sweep, op, adjoint)));
  }
};
} // namespace

const Rule *autodiff::findThreadReductionRule(Operation *op,
                                              SymbolTableCollection &) {
  if (!holdsFloat(op->getResult(0).getType()))
    return ruleInstance<ExchangedIntegerRule>();
  return combinerOf(op) ? ruleInstance<ThreadReductionRule>() : nullptr;
}
