// The --autodiff-inline pass. Upstream's inliner cannot be limited to some
// callers, and does not mix func.func with llvm.func.

#include "../Structure/Origin.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/OpenMP.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/CheckLimits.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_INLINEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// Sizes in ops. A call costs little next to the work of a large callee.
constexpr size_t tinyCalleeSize = 20;
constexpr size_t maxCalleeSize = 1000;

static size_t countOps(Operation *root) {
  size_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

static bool isStackSlot(Operation *op) {
  return isa<LLVM::AllocaOp, memref::AllocaOp>(op);
}

/// Whether `op` depends on having a frame of its own.
static bool needsOwnFrame(Operation *op, FunctionOpInterface function) {
  if (!isStackSlot(op))
    return isa<LLVM::VaStartOp>(op);
  return op->getParentOp() != function ||
         !llvm::all_of(op->getOperands(), [](Value size) {
           return matchPattern(size, m_Constant());
         });
}

/// Whether `function` is a small wrapper of memcpy or malloc. The analyses
/// would mix the memory of all its callers, so it is inlined even if it says
/// no.
static bool wrapsUntypedMemory(FunctionOpInterface function,
                               SymbolTableCollection &symbols) {
  bool found = false;
  function.walk([&](Operation *op) {
    Behavior behavior = describe(op, symbols);
    if (behavior.kind == Behavior::Kind::Copy)
      found |= isa<BlockArgument>(behavior.address) &&
               isa<BlockArgument>(behavior.source);
    else if (behavior.kind == Behavior::Kind::Allocate ||
             behavior.kind == Behavior::Kind::Reallocate)
      found |= llvm::is_contained(op->getUsers(), &function.front().back());
  });
  return found && countOps(function) <= tinyCalleeSize;
}

static bool canBeInlined(FunctionOpInterface function,
                         SymbolTableCollection &symbols) {
  if (!isa<func::FuncOp, LLVM::LLVMFuncOp>(function) ||
      function->hasAttr(partAttrName) ||
      function->hasAttr(openmp::regionAttrName) ||
      (function->hasAttr("no_inline") &&
       !wrapsUntypedMemory(function, symbols)) ||
      !function.getFunctionBody().hasOneBlock() ||
      !isa<func::ReturnOp, LLVM::ReturnOp>(function.front().back()))
    return false;
  WalkResult result = function.walk([&](Operation *op) {
    return needsOwnFrame(op, function) ? WalkResult::interrupt()
                                       : WalkResult::advance();
  });
  return !result.wasInterrupted();
}

/// Whether no two executions of `call` overlap, so that they can share slots in
/// the frame of `caller`.
static bool runsSequentially(Operation *call, FunctionOpInterface caller) {
  for (Operation *op = call->getParentOp(); op != caller;
       op = op->getParentOp())
    if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::IndexSwitchOp>(op))
      return false;
  return true;
}

static bool hasStackSlots(FunctionOpInterface function) {
  return llvm::any_of(llvm::make_pointer_range(function.front()), isStackSlot);
}

/// Whether the caller may use every instruction that the callee may.
static bool haveCompatibleTargets(Operation *caller, Operation *callee) {
  auto function = dyn_cast<LLVM::LLVMFuncOp>(callee);
  if (!function || !function.getTargetFeaturesAttr())
    return true;
  return caller->getAttr(function.getTargetFeaturesAttrName()) ==
         function.getTargetFeaturesAttr();
}

/// Drops the facts about `op` that held only within one call of its function.
static void forgetCallScopedFacts(Operation *op) {
  if (auto access = dyn_cast<LLVM::AliasAnalysisOpInterface>(op)) {
    access.setAliasScopes(nullptr);
    access.setNoAliasScopes(nullptr);
  }
  // A tail call promises not to touch its caller's stack slots.
  if (auto call = dyn_cast<LLVM::CallOp>(op))
    call.setTailCallKind(LLVM::TailCallKind::None);
}

static void inlineCall(CallOpInterface call, FunctionOpInterface callee,
                       FunctionOpInterface caller) {
  // A byval argument needs no copy: raising has put one in the callee.
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getArgOperands());
  OpBuilder here(call);
  for (Operation &op : callee.front().without_terminator()) {
    // Slots go to the entry block, where they do not pile up in a loop.
    auto entry = OpBuilder::atBlockBegin(&caller.front());
    Operation *copy =
        isStackSlot(&op) ? entry.clone(op, mapping) : here.clone(op, mapping);
    if (isStackSlot(copy)) {
      entry.setInsertionPoint(copy);
      for (OpOperand &size : copy->getOpOperands())
        size.set(entry.clone(*size.get().getDefiningOp())->getResult(0));
    }
    copy->walk([&](Operation *nested) {
      nested->setLoc(CallSiteLoc::get(nested->getLoc(), call.getLoc()));
      forgetCallScopedFacts(nested);
    });
  }
  for (auto [result, value] :
       llvm::zip(call->getResults(), callee.front().back().getOperands()))
    result.replaceAllUsesWith(mapping.lookup(value));
  call.erase();
}

namespace {
class Inliner {
public:
  Inliner(SymbolTableCollection &symbols, bool onlyWrappers)
      : symbols(symbols), onlyWrappers(onlyWrappers) {}

  /// Notes a reached function. All are noted before the first visit.
  void survey(FunctionOpInterface function) {
    function.walk([&](Operation *op) {
      ++growthBudget;
      ++programSize;
      if (FunctionOpInterface callee = findCallee(op, symbols))
        ++callCounts[callee];
    });
  }

  /// Inlines calls into `caller`, whose callees must have had their turn.
  void visit(FunctionOpInterface caller, bool isRecursive) {
    SmallVector<CallOpInterface> calls;
    caller.walk([&](CallOpInterface call) { calls.push_back(call); });
    size_t size = countOps(caller);
    for (CallOpInterface call : calls) {
      FunctionOpInterface callee = findCallee(call, symbols);
      auto known = inlinableSizes.find(callee);
      if (known == inlinableSizes.end() ||
          (known->second > tinyCalleeSize &&
           size + known->second > maxSizeByInlining(programSize)) ||
          !isPlainCall(call) || !runsSequentially(call, caller) ||
          (isInParallelLoop(call) && hasStackSlots(callee)) ||
          !haveCompatibleTargets(caller, callee) ||
          !payForCopy(callee, known->second))
        continue;
      size += known->second;
      inlineCall(call, callee, caller);
    }
    if (!isRecursive && size <= maxCalleeSize &&
        canBeInlined(caller, symbols) &&
        (!onlyWrappers || wrapsUntypedMemory(caller, symbols)))
      inlinableSizes[caller] = size;
  }

private:
  /// Charges the budget for code that would be differentiated once more, which
  /// keeps a deep call graph from unfolding. Returns whether it could.
  bool payForCopy(Operation *callee, size_t size) {
    if (size <= tinyCalleeSize || callCounts.lookup(callee) == 1)
      return true;
    if (size > growthBudget)
      return false;
    growthBudget -= size;
    return true;
  }

  /// Whether the derivative of `call` comes from the body of its callee.
  bool isPlainCall(CallOpInterface call) {
    return isa<func::CallOp, LLVM::CallOp>(call) &&
           !call->hasAttr("no_inline") &&
           describe(call, symbols).kind == Behavior::Kind::Call;
  }

  SymbolTableCollection &symbols;
  bool onlyWrappers;
  DenseMap<Operation *, size_t> inlinableSizes;
  DenseMap<Operation *, size_t> callCounts;
  /// Reached code may double, and a small program may grow further.
  size_t growthBudget = maxCalleeSize;
  size_t programSize = 0;
};

struct InlinePass : autodiff::impl::InlinePassBase<InlinePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkReachedLimits(getOperation(), all)))
      return signalPassFailure();
    SymbolTableCollection symbols;
    Inliner inliner(symbols, onlyWrappers);
    DenseSet<Operation *> reached;
    (void)forEachReachedFunction(getOperation(), all, symbols,
                                 [&](FunctionOpInterface function) {
                                   reached.insert(function);
                                   inliner.survey(function);
                                   return success();
                                 });
    if (reached.empty())
      return markAllAnalysesPreserved();
    const CallGraph graph(getOperation());
    for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
      for (const CallGraphNode *node : *cycle) {
        Operation *function = node->isExternal()
                                  ? nullptr
                                  : node->getCallableRegion()->getParentOp();
        if (reached.contains(function))
          inliner.visit(cast<FunctionOpInterface>(function), cycle.hasCycle());
      }
    }
  }
};
} // namespace
