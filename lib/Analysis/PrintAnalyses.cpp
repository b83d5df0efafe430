// Passes that show what each analysis found, as attributes on the ops.

#include "EnzymeMLIR/Analysis/Overwrites.h"
#include "EnzymeMLIR/Transforms/CheckLimits.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_PRINTACTIVITYPASS
#define GEN_PASS_DEF_PRINTOVERWRITESPASS
#define GEN_PASS_DEF_PRINTPOINTSTOPASS
#define GEN_PASS_DEF_PRINTTYPESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

using Describer = void (*)(AnalysisManager &, Operation *, const Behavior &,
                           raw_ostream &);

/// Sets the attribute `name` to what `describe` prints, where that is anything.
static LogicalResult annotate(ModuleOp module, AnalysisManager parent,
                              StringRef name, Describer describe) {
  if (failed(checkReachedLimits(module)))
    return failure();
  auto visit = [&](DiffOp request) -> WalkResult {
    if (failed(Program::checkEntry(request)))
      return failure();
    AnalysisManager analyses = parent.nest(request);
    for (const auto &[op, behavior] : analyses.getAnalysis<Program>().ops()) {
      std::string text;
      llvm::raw_string_ostream os(text);
      describe(analyses, op, behavior, os);
      if (!text.empty())
        op->setDiscardableAttr(name, StringAttr::get(op->getContext(), text));
    }
    return success();
  };
  return failure(module.walk(visit).wasInterrupted());
}

static void describeTargets(AnalysisManager &analyses, Operation *op,
                            const Behavior &, raw_ostream &os) {
  const auto &pointsTo = analyses.getAnalysis<PointsTo>();
  llvm::ListSeparator separator;
  for (Value result : op->getResults())
    for (Target target : pointsTo.targets(result))
      os << separator << pointsTo.name(target.object) << '[' << target.offsets
         << ']';
}

static void describeTypes(AnalysisManager &analyses, Operation *op,
                          const Behavior &behavior, raw_ostream &os) {
  const auto &types = analyses.getAnalysis<TypeTrees>();
  if (behavior.kind == Kind::Copy || behavior.kind == Kind::Fill)
    os << types.layoutOf(op);
  else if (behavior.kind == Kind::Load || behavior.kind == Kind::Store)
    os << ArrayRef<Run>(types.runsOfAccess(behavior));
  else if (behavior.kind == Kind::Move)
    os << ArrayRef<Run>(types.runsOf(op->getResult(0)));
}

static void describeActivity(AnalysisManager &analyses, Operation *op,
                             const Behavior &, raw_ostream &os) {
  const auto &activity = analyses.getAnalysis<ActivityAnalysis>();
  llvm::interleaveComma(op->getResults(), os, [&](Value result) {
    Shadowing shadowing = activity.shadowing(result);
    if (shadowing != Shadowing::Never)
      os << (shadowing == Shadowing::Always ? "shadow" : "shadow sometimes");
    else if (activity.isVaried(result))
      os << (activity.isUseful(result) ? "active" : "varied");
    else
      os << (activity.isUseful(result) ? "useful" : "const");
  });
}

static void describeOverwrites(AnalysisManager &analyses, Operation *op,
                               const Behavior &behavior, raw_ostream &os) {
  const auto &overwrites = analyses.getAnalysis<Overwrites>();
  if (behavior.kind == Kind::Load)
    os << (overwrites.isStable(op) ? "stable" : "overwritten");
  else if (behavior.kind == Kind::Free)
    os << (overwrites.isDeferred(op) ? "deferred" : "immediate");
  else if (behavior.kind == Kind::Store && overwrites.isUnneeded(op))
    os << "unneeded";
}

namespace {
struct PrintPointsTo : autodiff::impl::PrintPointsToPassBase<PrintPointsTo> {
  void runOnOperation() override {
    if (failed(annotate(getOperation(), getAnalysisManager(), "points_to",
                        describeTargets)))
      signalPassFailure();
  }
};

struct PrintTypes : autodiff::impl::PrintTypesPassBase<PrintTypes> {
  void runOnOperation() override {
    if (failed(annotate(getOperation(), getAnalysisManager(), "types",
                        describeTypes)))
      signalPassFailure();
  }
};

struct PrintActivity : autodiff::impl::PrintActivityPassBase<PrintActivity> {
  void runOnOperation() override {
    if (failed(annotate(getOperation(), getAnalysisManager(), "activity",
                        describeActivity)))
      signalPassFailure();
  }
};

struct PrintOverwrites
    : autodiff::impl::PrintOverwritesPassBase<PrintOverwrites> {
  void runOnOperation() override {
    if (failed(annotate(getOperation(), getAnalysisManager(), "overwrites",
                        describeOverwrites)))
      signalPassFailure();
  }
};
} // namespace
