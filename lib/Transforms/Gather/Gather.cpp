// Replaces an innermost loop by a fast one over its interior. The old loop runs
// the iterations before and after that, or all if a test fails.

#include "Gather.h"

#include "../Structure/Origin.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Matchers.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_GATHERPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

/// A longer body is not worth its copies.
static constexpr int64_t maxOps = 1000;

/// LLVM unrolls a loop with a smaller constant count.
static constexpr int64_t minCount = 8;

/// No loop of a function with more takes much of its time, unless it is nested.
static constexpr size_t manyLoops = 6;

bool gather::isLongCountedLoop(scf::ForOp loop) {
  if (!loop.getInductionVar().getType().isInteger(64) ||
      loop.getUnsignedCmp() || loop->hasAttr("loop_annotation") ||
      Origin::of(loop) || !matchPattern(loop.getLowerBound(), m_Zero()) ||
      !matchPattern(loop.getStep(), m_One()))
    return false;
  Linear count = Linear::of(loop.getUpperBound());
  return !count.isConstant() || count.constant >= minCount;
}

static bool isInnermost(scf::ForOp loop) {
  int64_t ops = 0;
  auto isSimple = [&](Operation *op) {
    return ++ops <= maxOps && (op->getNumRegions() == 0 || isa<scf::IfOp>(op))
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return !loop.getBody()->walk<WalkOrder::PreOrder>(isSimple).wasInterrupted();
}

void gather::markSlow(scf::ForOp loop) {
  MLIRContext *context = loop.getContext();
  BoolAttr yes = BoolAttr::get(context, true);
  loop->setAttr(
      "loop_annotation",
      LLVM::LoopAnnotationAttr::get(
          context, /*disableNonforced=*/yes, {}, {},
          LLVM::LoopUnrollAttr::get(context, yes, {}, {}, {}, {}, {}, {}), {},
          {}, {}, {}, {}, {}, {}, /*isVectorized=*/yes, {}, {}, {}));
}

/// A copy of `loop` over [begin, end).
static ValueRange emitSlowLoop(Emitter &b, scf::ForOp loop, Value begin,
                               Value end, ValueRange inits) {
  auto slow = cast<scf::ForOp>(b.clone(*loop));
  slow.setLowerBound(begin);
  slow.setUpperBound(end);
  slow.getInitArgsMutable().assign(inits);
  markSlow(slow);
  return slow.getResults();
}

static void splitLoop(scf::ForOp loop, const Body &body, const Plan &plan) {
  Emitter b(loop.getLoc(), loop);
  Value zero = loop.getLowerBound(), count = loop.getUpperBound();
  Interior interior = emitInterior(b, count, body, plan);
  auto ifExists = [&](Value index) {
    return b.createOrFold<arith::SelectOp>(interior.exists, index, zero);
  };
  SmallVector<Value> values = loop.getInitArgs();
  if (!matchPattern(interior.begin, m_Zero()))
    values = emitSlowLoop(b, loop, zero, ifExists(interior.begin), values);

  auto branch = scf::IfOp::create(b, loop.getResultTypes(), interior.exists,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.thenBlock());
  SmallVector<Value> results =
      emitFastLoop(b, loop, values, interior, body, plan);
  scf::YieldOp::create(b, results);

  b.setInsertionPointToEnd(branch.elseBlock());
  bool mayFail = !body.assumptions.empty() || !plan.apart.empty() ||
                 !plan.interleaved.empty() || plan.minIterations > 1;
  if (mayFail && !body.hasEdges())
    values = emitSlowLoop(b, loop, zero, count, values);
  scf::YieldOp::create(b, values);

  b.setInsertionPointAfter(branch);
  values = branch.getResults();
  if (body.hasEdges())
    values = emitSlowLoop(b, loop, ifExists(interior.end), count, values);
  loop->replaceAllUsesWith(values);
  loop.erase();
}

/// LLVM vectorizes a loop without edges or shared elements by itself, a little
/// worse but with one copy less.
static bool isWorthCopy(scf::ForOp loop, const Body &body, const Plan &plan,
                        size_t loops) {
  auto isRevisited = [](const Stream *stream) {
    return stream->accesses.size() > 1 || stream->stride() == 0;
  };
  return loops <= manyLoops || loop->getParentOfType<LoopLikeOpInterface>() ||
         body.hasEdges() || llvm::any_of(plan.gathered, isRevisited) ||
         !plan.interleaved.empty();
}

static void gatherIn(FunctionOpInterface function) {
  function->walk([](Block *block) { mergeSameAddresses(*block); });
  if (isOnDevice(function))
    return;
  SmallVector<scf::ForOp> loops;
  function->walk([&](scf::ForOp loop) {
    if (isLongCountedLoop(loop) && isInnermost(loop))
      loops.push_back(loop);
  });
  // First, while each tape still has one writer.
  llvm::for_each(loops, recomputeRemainders);
  for (scf::ForOp loop : loops) {
    if (scf::ForOp swapped = interchange(loop))
      loop = swapped;
    std::optional<Body> body = describeBody(loop);
    std::optional<Plan> plan = body ? makePlan(loop, *body) : std::nullopt;
    if (plan && isWorthCopy(loop, *body, *plan, loops.size()))
      splitLoop(loop, *body, *plan);
  }
}

namespace {
struct Gather : autodiff::impl::GatherPassBase<Gather> {
  void runOnOperation() override {
    // Only in a derivative are shadows known to lie apart from primal memory.
    getOperation().walk([](FunctionOpInterface function) {
      if (function->hasAttr(derivativeOfAttrName))
        gatherIn(function);
    });
  }
};
} // namespace
