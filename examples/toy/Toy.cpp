// The dialect, its lowering, and the plugin that brings both into mlir-opt.

#include "Toy.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;
using namespace toy;

#include "dialect-defs.inc"
#define GET_OP_CLASSES
#include "op-defs.inc"

void ToyDialect::initialize() {
  addOperations<SoftplusOp, RepeatOp, YieldOp>();
}

SmallVector<Region *> RepeatOp::getLoopRegions() { return {&getStep()}; }

OperandRange RepeatOp::getEntrySuccessorOperands(RegionSuccessor) {
  return getStarts();
}

void RepeatOp::getSuccessorRegions(RegionBranchPoint,
                                   SmallVectorImpl<RegionSuccessor> &next) {
  next.emplace_back(&getStep(), getStep().getArguments());
  next.emplace_back(getOperation(), getEnds());
}

static LogicalResult lowerSoftplus(SoftplusOp op, PatternRewriter &rewriter) {
  Value power = math::ExpOp::create(rewriter, op.getLoc(), op.getX());
  rewriter.replaceOpWithNewOp<math::Log1pOp>(op, power);
  return success();
}

static LogicalResult lowerRepeat(RepeatOp op, PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Value zero = arith::ConstantIntOp::create(rewriter, loc, 0, 64);
  Value one = arith::ConstantIntOp::create(rewriter, loc, 1, 64);
  auto loop = scf::ForOp::create(rewriter, loc, zero, op.getCount(), one,
                                 op.getStarts(), [](auto &&...) {});
  rewriter.mergeBlocks(op.getBody(), loop.getBody(), loop.getRegionIterArgs());
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(yield, yield->getOperands());
  rewriter.replaceOp(op, loop);
  return success();
}

namespace {
struct LowerToy : PassWrapper<LowerToy, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToy)

  StringRef getArgument() const override { return "toy-lower"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, math::MathDialect, scf::SCFDialect>();
  }

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(lowerSoftplus).add(lowerRepeat);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Toy", "1", [](DialectRegistry *registry) {
            registry->insert<ToyDialect>();
            toy::registerRules(*registry);
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Toy", "1",
          [] { PassRegistration<LowerToy>(); }};
}
