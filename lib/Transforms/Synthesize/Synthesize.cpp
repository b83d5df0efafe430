// Replaces each request by a call of its derivative, innermost requests first.

#include "Synthesize.h"

#include "../../Rules/MPI/MPI.h"
#include "../../Rules/Rounding.h"
#include "../Checkpoint/Bodies.h"
#include "../Checkpoint/Steps.h"
#include "../OpenMP/Regions.h"
#include "../Tensors/Tensors.h"
#include "EnzymeMLIR/Rules/InnerRequests.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Transforms/CheckLimits.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "Nesting.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_SYNTHESIZEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// The requests of a module, with those that an outer one differentiates.
struct Schedule {
  LogicalResult add(DiffOp request);

  llvm::SetVector<Operation *> innermostFirst;
  DenseSet<Operation *> nested;
  DenseSet<Operation *> open;
};

class ExpandRequest : public OpRewritePattern<DiffOp> {
public:
  ExpandRequest(MLIRContext *context, AnalysisManager analyses,
                const Schedule &schedule, SymbolTableCollection &symbols,
                const PipelineOptions &options)
      : OpRewritePattern(context), analyses(analyses), schedule(schedule),
        symbols(symbols), options(options) {}

  LogicalResult matchAndRewrite(DiffOp request,
                                PatternRewriter &rewriter) const override;

private:
  AnalysisManager analyses;
  const Schedule &schedule;
  SymbolTableCollection &symbols;
  PipelineOptions options;
};

struct Synthesize : autodiff::impl::SynthesizePassBase<Synthesize> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    addTensorDialects(registry);
  }
  void runOnOperation() override;
  LogicalResult expandAll();
};
} // namespace

/// Reports an op of `program` that does not go together with split mode.
static LogicalResult checkSplit(Operation *op, const Behavior &behavior,
                                const Program &program) {
  auto inner = dyn_cast<DiffOp>(op);
  if (isa<SweepOp, ReleaseOp>(op) || (inner && inner.isFirstHalf()))
    return program.error(op)
           << "split mode cannot be differentiated; run both sweeps in one "
              "request here, or mark this function as inactive";
  if (program.request().isFirstHalf() &&
      behavior.kind == Behavior::Kind::Marker && isCheckpointMark(op))
    return program.error(op)
           << "a loop cannot be checkpointed in split mode, since its replay "
              "would read memory that may have changed; remove this mark, or "
              "run both sweeps in one request";
  return success();
}

LogicalResult Schedule::add(DiffOp request) {
  if (innermostFirst.contains(request))
    return success();
  if (!open.insert(request).second)
    return emitError(request.getLoc())
           << "this request is part of the function that it differentiates, "
              "which would take derivatives of every order; move it out of "
              "that function";
  if (failed(Program::checkEntry(request)))
    return failure();
  Program program(request);
  for (const auto &[op, behavior] : program.ops()) {
    auto inner = dyn_cast<DiffOp>(op);
    if (failed(checkSplit(op, behavior, program)))
      return failure();
    if (inner && failed(add(inner)))
      return failure();
    if (inner)
      nested.insert(inner);
  }
  for (DiffOp inner : findRequestsInBodies(program)) {
    if (failed(add(inner)))
      return failure();
    nested.insert(inner);
  }
  innermostFirst.insert(request);
  return success();
}

/// Replaces `request` by a call. `analyses` must be those of `request`.
static LogicalResult expand(DiffOp request, AnalysisManager analyses,
                            bool isNested, const PipelineOptions &options,
                            SymbolTableCollection &symbols,
                            RewriterBase &rewriter) {
  // The tracker's code could not be differentiated again.
  bool mayCheckpoint = request.getMode() == Mode::Reverse && !isNested;
  if (mayCheckpoint && failed(outlineSteps(request, symbols)))
    return failure();
  SmallVector<Operation *> roundings = markRoundings(Program(request));
  Derivation derivation(analyses, symbols, options, isNested);
  FailureOr<func::FuncOp> function;
  if (succeeded(mpi::checkCalls(derivation, isNested)) &&
      succeeded(openmp::surveyRegions(derivation)) &&
      (!mayCheckpoint || succeeded(derivation.planCheckpoints())))
    function = derivation.run();
  unmarkRoundings(roundings);
  if (failed(function) || (isNested && failed(makeOrdinary(derivation.created(),
                                                           options, symbols))))
    return failure();
  auto call = rewriter.replaceOpWithNewOp<func::CallOp>(request, *function,
                                                        request.getInputs());
  if (isNested && options.planTape)
    inlineInnerRequest(call, *function, symbols);
  return success();
}

LogicalResult ExpandRequest::matchAndRewrite(DiffOp request,
                                             PatternRewriter &rewriter) const {
  AnalysisManager root = analyses;
  root.clear();
  return expand(request, root.nest(request), schedule.nested.contains(request),
                options, symbols, rewriter);
}

LogicalResult autodiff::expandInPlace(DiffOp request,
                                      SymbolTableCollection &symbols) {
  ModuleAnalysisManager analyses(request, /*passInstrumentor=*/nullptr);
  IRRewriter rewriter(request);
  return expand(request, analyses, /*isNested=*/true, PipelineOptions(),
                symbols, rewriter);
}

LogicalResult Synthesize::expandAll() {
  Schedule schedule;
  WalkResult walk = getOperation().walk(
      [&](DiffOp request) { return WalkResult(schedule.add(request)); });
  if (walk.wasInterrupted())
    return failure();

  PipelineOptions options;
  options.planTape = planTape;
  options.checkFinite = checkFinite;
  options.remarks = remarks;
  SymbolTableCollection symbols;
  RewritePatternSet patterns(&getContext());
  patterns.add<ExpandRequest>(&getContext(), getAnalysisManager(), schedule,
                              symbols, options);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(&getContext());
  LogicalResult outcome = success();
  // Going on after an error reports those of the other requests too.
  for (Operation *request : schedule.innermostFirst) {
    bool isNested = schedule.nested.contains(request);
    if (succeeded(applicator.matchAndRewrite(request, rewriter)))
      continue;
    outcome = failure();
    if (isNested)
      break;
  }
  return outcome;
}

void Synthesize::runOnOperation() {
  // The second round is for the requests that launches have added to kernels.
  if (failed(checkReachedLimits(getOperation())) || failed(expandAll()) ||
      failed(expandAll()))
    return signalPassFailure();
  eraseCheckpointMarks(getOperation());
}
