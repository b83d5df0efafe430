// Lifts control-flow graphs to scf.if, scf.index_switch and scf.while.

#include "Raise.h"

#include "EnzymeMLIR/Dialect/Rule.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// Upstream's lifting, for any kind of function and with `scf.if` for the
/// two-way switches that it makes.
struct Lifting : ControlFlowToSCFTransformation {
  FailureOr<Operation *>
  createStructuredBranchRegionOp(OpBuilder &builder, Operation *branch,
                                 TypeRange resultTypes,
                                 MutableArrayRef<Region> regions) override {
    auto switchOp = dyn_cast<cf::SwitchOp>(branch);
    if (!switchOp || regions.size() != 2)
      return ControlFlowToSCFTransformation::createStructuredBranchRegionOp(
          builder, branch, resultTypes, regions);
    Location loc = branch->getLoc();
    Value flag = switchOp.getFlag();
    APInt value = *switchOp.getCaseValuesAttr().begin();
    Value constant = arith::ConstantOp::create(
        builder, loc, builder.getIntegerAttr(flag.getType(), value));
    Value isDefault = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::ne, flag, constant);
    auto ifOp = scf::IfOp::create(builder, loc, resultTypes, isDefault);
    ifOp.getThenRegion().takeBody(regions[0]);
    ifOp.getElseRegion().takeBody(regions[1]);
    return ifOp.getOperation();
  }

  FailureOr<Operation *> createUnreachableTerminator(Location loc,
                                                     OpBuilder &builder,
                                                     Region &region) override {
    return createPoisonExit(builder, loc, region);
  }
};
} // namespace

static LogicalResult lift(Region &region) {
  Lifting lifting;
  DominanceInfo dominance;
  if (failed(transformCFGToSCF(region, lifting, dominance)))
    return failure();
  if (!region.hasOneBlock())
    return region.getParentOp()->emitError(
        "cannot differentiate a region with several kinds of exit");
  return success();
}

static void inlineRegion(scf::ExecuteRegionOp op) {
  Block &body = op.getRegion().front();
  Operation *yield = body.getTerminator();
  IRRewriter rewriter(op);
  rewriter.inlineBlockBefore(&body, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

static LogicalResult liftAndInline(Operation *subgraph) {
  if (failed(lift(subgraph->getRegion(0))))
    return failure();
  inlineRegion(cast<scf::ExecuteRegionOp>(subgraph));
  return success();
}

static LogicalResult structureRegion(Region &region) {
  IRRewriter rewriter(region.getContext());
  (void)eraseUnreachableBlocks(rewriter, region);
  if (failed(normalizeBranches(region)))
    return failure();
  if (region.hasOneBlock())
    return success();
  // Dead block arguments would be carried through every loop around them.
  (void)runRegionDCE(rewriter, region);
  if (failed(checkBranchNesting(region)) ||
      failed(liftSubgraphs(region, liftAndInline)))
    return failure();
  return lift(region);
}

LogicalResult autodiff::structureControlFlow(FunctionOpInterface function) {
  WalkResult result = function->walk([&](Operation *op) {
    auto execute = dyn_cast<scf::ExecuteRegionOp>(op);
    for (Region &region : op->getRegions()) {
      // The inside of an op without a rule is never differentiated.
      bool mayBranch =
          execute || op == function ||
          (region.getBlocks().size() > 1 && isa<DifferentiableOpInterface>(op));
      if (mayBranch && failed(structureRegion(region)))
        return WalkResult::interrupt();
    }
    if (execute)
      inlineRegion(execute);
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
