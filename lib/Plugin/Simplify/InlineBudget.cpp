#include "InlineBudget.h"

#include "../Names.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace enzyme_mlir {

/// Sizes in instructions. A tiny callee is inlined into any caller.
static constexpr size_t tinySize = 60;
static constexpr size_t maxCallerSize = mlir::autodiff::maxUncutSize / 2;
/// In a chain of calls, each link would simplify all that is below it again.
static constexpr size_t maxWorkPerInstruction = 12;
/// A derivative of this size gains nothing from being inlined.
static constexpr size_t maxInlinedDerivative = 300;
static constexpr size_t maxInlinedRuntimeCalls = 12;

static constexpr StringLiteral heldAttribute = "autodiff.held_back";

/// The function that `instruction` calls, if the inliner may take it.
static Function *inlinableCallee(Instruction &instruction) {
  auto *call = dyn_cast<CallBase>(&instruction);
  Function *callee = call ? call->getCalledFunction() : nullptr;
  if (!callee || callee->isDeclaration() || call->isNoInline() ||
      call->hasFnAttr(Attribute::AlwaysInline))
    return nullptr;
  return callee;
}

InlineBudget::InlineBudget(size_t programSize)
    : maxSize(mlir::autodiff::maxSizeByInlining(programSize) / 2) {}

void InlineBudget::holdBackCalls(Function &caller) {
  size_t size = caller.getInstructionCount(), work = 0;
  for (Instruction &instruction : instructions(caller)) {
    Function *callee = inlinableCallee(instruction);
    Cost cost = costs.lookup(callee);
    if (cost.size > tinySize &&
        (size + cost.size > maxSize ||
         cost.work > maxWorkPerInstruction * cost.size)) {
      auto &call = cast<CallBase>(instruction);
      call.setIsNoInline();
      call.addFnAttr(Attribute::get(call.getContext(), heldAttribute));
      continue;
    }
    size += cost.size;
    work += cost.work;
  }
  costs[&caller].work = work;
}

void InlineBudget::measure(Function &function) {
  Cost &cost = costs[&function];
  cost.size = function.getInstructionCount();
  // Templates and accessors melt away, and leave nothing to simplify again.
  cost.work = cost.size > tinySize ? cost.work + cost.size : cost.size;
}

void InlineBudget::release(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&instruction);
      if (!call || !call->hasFnAttr(heldAttribute))
        continue;
      call->removeFnAttr(heldAttribute);
      call->removeFnAttr(Attribute::NoInline);
    }
  }
}

/// Whether `instruction` only moves one direction's derivative into a vector or
/// out of it. Those are what a caller's constant seeds make vanish.
static bool movesLane(const Instruction &instruction) {
  if (isa<LoadInst>(instruction) && instruction.hasOneUse())
    return isa<InsertElementInst>(instruction.user_back());
  return isa<InsertElementInst, ExtractElementInst>(instruction);
}

/// Returns the size of `caller` with all that may still be inlined into it.
static size_t keepLargeCallees(Function &caller,
                               const DenseMap<Function *, size_t> &sizes) {
  size_t size =
      caller.getInstructionCount() - count_if(instructions(caller), movesLane);
  for (Instruction &instruction : instructions(caller)) {
    Function *callee = inlinableCallee(instruction);
    // The inliner's own threshold bounds what has several callers.
    if (!callee || !callee->hasOneUse())
      continue;
    size_t more = sizes.lookup(callee);
    // What the user calls may still profit from the user's constants.
    size_t most = caller.use_empty() ? maxCallerSize : maxInlinedDerivative;
    if (more > most || (more > tinySize && size + more > 2 * most))
      cast<CallBase>(instruction).setIsNoInline();
    else
      size += more;
  }
  return size;
}

/// Each allocation from an arena would add two blocks, which only pays in a
/// loop.
static void keepRuntimeCalls(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (Function *callee = inlinableCallee(instruction);
        callee && callee->getName().starts_with(runtimePrefix))
      calls.push_back(cast<CallBase>(&instruction));
  if (calls.size() <= maxInlinedRuntimeCalls)
    return;
  LoopInfo loops{DominatorTree(function)};
  for (CallBase *call : calls)
    if (!loops.getLoopFor(call->getParent()))
      call->setIsNoInline();
}

void limitInlining(Module &derivatives) {
  for (Function &function : derivatives)
    keepRuntimeCalls(function);
  CallGraph graph(derivatives);
  DenseMap<Function *, size_t> sizes;
  for (auto cycle = scc_begin(&graph); !cycle.isAtEnd(); ++cycle)
    for (CallGraphNode *node : *cycle)
      if (Function *function = node->getFunction())
        sizes[function] = keepLargeCallees(*function, sizes);
}

} // namespace enzyme_mlir
