// The --autodiff-check-parallel pass.

#include "Races.h"
#include "Reductions.h"
#include "Structure.h"

#include "../Raise/Raise.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_CHECKPARALLELPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static bool isUnchecked(Operation *op) {
  return isa<scf::ForOp>(op) && Origin::of(op).unchecked != Origin::Sweep::None;
}

/// The iterations of a reverse loop index memory from its end. In any order,
/// they may as well start at the beginning.
static void turnAround(scf::ForOp loop) {
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()))
    return;
  Emitter b(loop.getLoc(), loop);
  Value last =
      b.createOrFold<arith::SubIOp>(loop.getUpperBound(), loop.getStep());
  Value counter = loop.getInductionVar();
  auto users = llvm::to_vector(counter.getUsers());
  b.setInsertionPointToStart(loop.getBody());
  auto mirrored = arith::SubIOp::create(b, last, counter);
  counter.replaceAllUsesExcept(mirrored, mirrored);
  // Canonicalization does not cancel the two subtractions.
  for (Operation *user : users)
    if (isa<arith::SubIOp>(user) &&
        Polynomial::of(user->getResult(0)) == Polynomial::of(counter))
      user->getResult(0).replaceAllUsesWith(counter);
}

/// Runs `nest` if `conditions` hold, and else a sequential copy.
static void addFallback(Operation *nest, const Conditions &conditions) {
  Emitter b(nest->getLoc(), nest);
  Value holds = conditions.emitTest(b);
  if (matchPattern(holds, m_One()))
    return;
  auto choice = scf::IfOp::create(b, nest->getResultTypes(), holds,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  nest->replaceAllUsesWith(choice);
  b.setInsertionPointToEnd(choice.elseBlock());
  Operation *copy = b.clone(*nest);
  scf::YieldOp::create(b, copy->getResults());
  copy->walk([](Operation *op) {
    if (isUnchecked(op))
      Origin::of(op).sequential().attachTo(op);
  });
  nest->moveBefore(choice.thenBlock(), choice.thenBlock()->end());
  b.setInsertionPointToEnd(choice.thenBlock());
  scf::YieldOp::create(b, nest->getResults());
}

static void report(Operation *loop, const Verdict &verdict) {
  Origin origin = Origin::of(loop);
  InFlightDiagnostic remark = emitRemark(loop->getLoc());
  remark << "the "
         << (origin.unchecked == Origin::Sweep::Reverse ? "reverse" : "forward")
         << " sweep of ";
  if (origin.dimension != 0 || hasNextDimension(loop))
    remark << "dimension " << origin.dimension << " of ";
  remark << "this loop is ";
  if (!verdict.obstacle.empty())
    remark << "sequential: " << verdict.obstacle;
  else if (verdict.conditions.empty())
    remark << "parallel";
  else
    remark << "parallel if a test at run time finds that its shadows do not "
              "overlap";
  if (verdict.culprit)
    remark.attachNote(verdict.culprit->getLoc()) << "because of this op";
}

static void checkNest(Operation *outermost, bool remarks,
                      SymbolTableCollection &symbols) {
  hoistTapes(cast<scf::ForOp>(outermost));
  // By body, since a loop is replaced when it gets more results.
  SmallVector<std::pair<Block *, Verdict>, 0> accepted;
  Conditions conditions;
  outermost->walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
    if (!isUnchecked(loop))
      return;
    Verdict verdict = findRaces(loop, outermost, symbols);
    if (remarks)
      report(loop, verdict);
    if (!verdict.obstacle.empty())
      return Origin::of(loop).sequential().attachTo(loop);
    conditions.add(verdict.conditions);
    accepted.emplace_back(loop.getBody(), std::move(verdict));
  });
  if (!conditions.empty())
    addFallback(outermost, conditions);
  for (auto &[body, verdict] : llvm::reverse(accepted)) {
    for (Operation *sum : verdict.sums)
      turnIntoReduction(cast<AccumulateOp>(sum), body);
    auto loop = cast<scf::ForOp>(body->getParentOp());
    Origin origin = Origin::of(loop);
    if (origin.unchecked == Origin::Sweep::Reverse)
      turnAround(loop);
    origin.unchecked = Origin::Sweep::None;
    origin.attachTo(loop);
  }
}

bool autodiff::checkParallelLoops(Operation *function, bool remarks) {
  SmallVector<Operation *> nests;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isUnchecked(op))
      return WalkResult::advance();
    nests.push_back(op);
    return WalkResult::skip();
  });
  SymbolTableCollection symbols;
  for (Operation *nest : nests)
    checkNest(nest, remarks, symbols);
  return !nests.empty();
}

namespace {
struct CheckParallel : autodiff::impl::CheckParallelPassBase<CheckParallel> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, memref::MemRefDialect>();
  }

  void runOnOperation() override {
    std::optional<Simplifier> simplifier;
    getOperation().walk([&](FunctionOpInterface function) {
      if (!checkParallelLoops(function, remarks))
        return;
      if (!simplifier)
        simplifier.emplace(&getContext());
      simplifier->run(function);
    });
  }
};
} // namespace
