// The --autodiff-choose-sums pass.

#include "Sums.h"

#include "../Gather/Gather.h"
#include "../Structure/Reductions.h"
#include "../Tape/SymbolUsers.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_CHOOSESUMSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// Each takes a barrier and some shared memory.
static constexpr unsigned maxBlockSums = 4;

namespace {
/// What becomes of one sum.
struct Choice {
  const ArrayAccess *sum;
  OwnerVerdict verdict;
  bool isGathered = false;
  /// The body of the loop that adds it up in a register.
  Block *loop = nullptr;
  std::optional<LaneGroups> lanes = {};
  bool isOverBlock = false;
};

/// All is chosen before anything changes, since that ends the analyses.
struct Choices {
  SmallVector<Choice, 0> each;
  Stencil stencil;
  Conditions conditions;
};
} // namespace

static Choices choose(KernelAccesses &accesses, bool mayChangeHost) {
  Choices choices;
  Owners owners(accesses);
  DenseSet<Operation *> owned;
  for (const ArrayAccess &sum : accesses.sums()) {
    OwnerVerdict verdict =
        owners.judge(sum, mayChangeHost ? &choices.conditions : nullptr);
    choices.each.push_back({&sum, verdict});
    if (verdict.isOwned)
      owned.insert(sum.op);
  }
  if (mayChangeHost)
    choices.stencil = findStencil(accesses, owners, owned, choices.conditions);
  unsigned overBlock = 0;
  for (Choice &choice : choices.each) {
    choice.isGathered = choices.stencil.contains(choice.sum->op);
    if (choice.isGathered || choice.sum->scope == Scope::Thread)
      continue;
    choice.loop = findLoopToLeave(*choice.sum, accesses, owners, owned);
    if (!choice.verdict.isOwned)
      choice.lanes = findLaneGroups(*choice.sum, accesses);
    choice.isOverBlock =
        choice.lanes && overBlock < maxBlockSums &&
        paysToSumOverBlock(*choice.sum, accesses, owners, owned);
    overBlock += choice.isOverBlock;
  }
  return choices;
}

static void report(const Choice &choice) {
  InFlightDiagnostic remark = emitRemark(choice.sum->op->getLoc());
  remark << "this derivative is ";
  if (choice.isGathered) {
    remark << "gathered by the thread that owns its address";
    return;
  }
  if (choice.loop)
    remark << "summed in a register over its loop, then ";
  if (choice.isOverBlock)
    remark << "summed over the block, then ";
  else if (choice.lanes)
    remark << "summed over " << choice.lanes->width << " lanes, then ";
  remark << (choice.verdict.isOwned ? "added plainly: " : "added atomically: ")
         << choice.verdict.reason;
  if (Operation *culprit = choice.verdict.culprit)
    remark.attachNote(culprit->getLoc()) << "because of this op";
}

static void apply(ArrayRef<Choice> choices, SymbolTableCollection &symbols) {
  DenseMap<Operation *, const Choice *> chosen;
  llvm::SetVector<Block *> blocks;
  for (const Choice &choice : choices) {
    auto add = cast<AccumulateOp>(choice.sum->op);
    if (choice.isGathered) {
      add.erase();
      continue;
    }
    if (choice.loop) {
      moveAddressBefore(add, choice.loop->getParentOp());
      turnIntoReduction(add, choice.loop);
    }
    chosen[add] = &choice;
    blocks.insert(add->getBlock());
  }
  SmallVector<AccumulateOp> overBlock;
  for (Block *block : blocks) {
    gather::mergeSameAddresses(*block);
    for (AccumulateOp add : llvm::to_vector(block->getOps<AccumulateOp>())) {
      const Choice &choice = *chosen.at(add);
      if (choice.verdict.isOwned)
        makePlain(add);
      else if (choice.isOverBlock)
        overBlock.push_back(add);
      else if (choice.lanes)
        sumOverLanes(add, *choice.lanes);
    }
  }
  for (AccumulateOp add : overBlock)
    sumOverBlock(add, symbols);
}

/// Returns the kernel that the host falls back on, if that needs one.
static FunctionOpInterface chooseSums(const DeviceKernel &kernel,
                                      bool isFallback, bool remarks,
                                      SymbolTableCollection &symbols) {
  KernelAccesses accesses(kernel, symbols);
  Choices choices = choose(accesses, !isFallback && kernel.hasPlainLaunches());
  if (remarks && !isFallback)
    llvm::for_each(choices.each, report);
  FunctionOpInterface fallback;
  if (!choices.conditions.empty())
    fallback = addFallback(kernel, choices.conditions, symbols);
  if (!choices.stencil.empty())
    launchBefore(kernel, emitGatherKernel(accesses, choices.stencil, symbols));
  apply(choices.each, symbols);
  return fallback;
}

namespace {
struct ChooseSums : autodiff::impl::ChooseSumsPassBase<ChooseSums> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, LLVM::LLVMDialect,
                    memref::MemRefDialect, scf::SCFDialect>();
  }

  /// Returns the fallbacks that it has added.
  SmallVector<FunctionOpInterface>
  chooseIn(ArrayRef<FunctionOpInterface> functions, bool areFallbacks) {
    if (functions.empty())
      return {};
    SymbolTableCollection symbols;
    SymbolUsers users(symbols, getOperation());
    SmallVector<DeviceKernel, 0> kernels;
    for (FunctionOpInterface function : functions)
      if (!DeviceKernel::isFollowed(function, users))
        kernels.push_back(DeviceKernel::find(function, users, symbols));
    SmallVector<FunctionOpInterface> fallbacks;
    for (const DeviceKernel &kernel : kernels)
      if (auto fallback = chooseSums(kernel, areFallbacks, remarks, symbols))
        fallbacks.push_back(fallback);
    return fallbacks;
  }

  void runOnOperation() override {
    SmallVector<FunctionOpInterface> functions;
    getOperation().walk([&](FunctionOpInterface function) {
      if (isOnDevice(function) && !function.isExternal())
        functions.push_back(function);
    });
    // In a block that nothing reaches, a value may be defined by itself.
    IRRewriter rewriter(&getContext());
    for (FunctionOpInterface function : functions)
      (void)eraseUnreachableBlocks(rewriter, function->getRegions());
    chooseIn(chooseIn(functions, /*areFallbacks=*/false),
             /*areFallbacks=*/true);
  }
};
} // namespace
