// Indices, barriers and votes.

#include "Threads.h"

#include "../../Analysis/Variance.h"
#include "../Common.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// What a barrier keeps apart in the primal, its mirror image keeps apart in
/// the shadows.
struct BarrierRule : InactiveRule {
  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    if (syncOf(op) == Sync::Block)
      return emitBarrier(sweep);
    SmallVector<Value> operands = sweep.primals(op->getOperands());
    sweep.clone(*op)->setOperands(operands);
  }
};
} // namespace

/// Whether a special register may read differently the second time.
static bool mayChange(StringRef name) {
  return name == "warpid" || name == "smid" || name.starts_with("clock") ||
         name.starts_with("globaltimer") || name.starts_with("pm");
}

const Rule *autodiff::findThreadRule(Operation *op,
                                     SymbolTableCollection &symbols) {
  if (syncOf(op) != Sync::None)
    return ruleInstance<BarrierRule>();
  StringRef name = nvvmName(op);
  if (name.consume_front("read.ptx.sreg."))
    return mayChange(name) ? ruleInstance<InactiveRule>()
                           : ruleInstance<DiscreteRule>();
  if (name.starts_with("vote.") || name.starts_with("match.") ||
      name == "activemask" || name == "nanosleep")
    return ruleInstance<InactiveRule>();
  if (name.starts_with("redux.sync"))
    return ruleInstance<ExchangedIntegerRule>();
  return findShuffleRule(op, symbols);
}

Variation autodiff::variationOf(Value value, const Program &program) {
  unsigned variance =
      traceVariance(value, [&](Value &source) -> std::optional<unsigned> {
        auto argument = dyn_cast<BlockArgument>(source);
        if (argument && argument.getOwner()->getParentOp() == program.entry() &&
            program.entry().getArgAttr(argument.getArgNumber(),
                                       uniformAttrName))
          return 0;
        // Whatever its address, memory may hold the same for all.
        Operation *op = source.getDefiningOp();
        if (op && program.behavior(op).kind == Behavior::Kind::Load)
          return ByMemory;
        return std::nullopt;
      });
  if ((variance & ByThread) != 0)
    return Variation::ByThreadIndex;
  return (variance & (ByMemory | ByUnknown)) != 0 ? Variation::Unknown
                                                  : Variation::None;
}

static void attachGPURules(MLIRContext *context, gpu::GPUDialect *) {
  using namespace gpu;
  attachRule<DiscreteRule, BlockDimOp, BlockIdOp, ClusterBlockIdOp,
             ClusterDimBlocksOp, ClusterDimOp, ClusterIdOp, GlobalIdOp,
             GridDimOp, LaneIdOp, NumSubgroupsOp, SubgroupIdOp, SubgroupSizeOp,
             ThreadIdOp>(context);
  attachRule<BarrierRule, BarrierOp>(context);
  attachRule<InactiveRule, PrintfOp>(context);
  attachRuleFinder<findShuffleRule, ShuffleOp>(context);
  attachRuleFinder<findThreadReductionRule, AllReduceOp, SubgroupReduceOp>(
      context);
}

static void attachNVVMRules(MLIRContext *context, NVVM::NVVMDialect *) {
  using namespace NVVM;
  attachRuleFinder<findThreadRule, Barrier0Op, BarrierOp, BlockDimXOp,
                   BlockDimYOp, BlockDimZOp, BlockIdXOp, BlockIdYOp, BlockIdZOp,
                   Clock64Op, ClockOp, GlobalTimerOp, GridDimXOp, GridDimYOp,
                   GridDimZOp, LaneIdOp, LaneMaskEqOp, LaneMaskGeOp,
                   LaneMaskGtOp, LaneMaskLeOp, LaneMaskLtOp, MatchSyncOp,
                   ReduxOp, ShflOp, SmIdOp, SyncWarpOp, ThreadIdXOp,
                   ThreadIdYOp, ThreadIdZOp, VoteSyncOp, WarpIdOp, WarpSizeOp>(
      context);
}

void autodiff::registerThreadRules(DialectRegistry &registry) {
  registry.addExtension(attachGPURules);
  registry.addExtension(attachNVVMRules);
}
