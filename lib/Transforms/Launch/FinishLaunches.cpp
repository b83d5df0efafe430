// Cleans up after the rule of a launch. See Note [Launches].

#include "Launches.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_FINISHLAUNCHESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// The body passes `memref` to no function, so each callee here is a sweep that
/// only this kernel runs.
static void eraseWrites(Value memref, SymbolTableCollection &symbols) {
  for (OpOperand &use : llvm::make_early_inc_range(memref.getUses())) {
    Operation *user = use.getOwner();
    Behavior::Kind kind = describe(user, symbols).kind;
    if (kind == Behavior::Kind::Store || isa<memref::AtomicRMWOp>(user))
      user->erase();
    else if (kind == Behavior::Kind::Offset)
      eraseWrites(user->getResult(0), symbols);
    else if (FunctionOpInterface callee = findCallee(user, symbols))
      eraseWrites(callee.getArgument(use.getOperandNumber()), symbols);
  }
}

static bool isRead(Value memref, SymbolTableCollection &symbols) {
  return llvm::any_of(memref.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    Behavior::Kind kind = describe(user, symbols).kind;
    if (kind == Behavior::Kind::Offset)
      return isRead(user->getResult(0), symbols);
    if (kind == Behavior::Kind::Call)
      return isRead(
          findCallee(user, symbols).getArgument(use.getOperandNumber()),
          symbols);
    return kind != Behavior::Kind::Discrete;
  });
}

/// The adjoints of a linear kernel, for one, do not depend on its input.
static void dropCopy(DeferFreeOp free) {
  Value copy = free.getMemory();
  auto allocation = copy.getDefiningOp<gpu::AllocOp>();
  auto fill =
      allocation ? dyn_cast_if_present<gpu::MemcpyOp>(allocation->getNextNode())
                 : nullptr;
  if (!fill || fill.getDst() != copy)
    return;
  free.erase();
  copy.replaceAllUsesWith(fill.getSrc());
  fill.erase();
  allocation.erase();
}

static void eraseBodies(gpu::GPUModuleOp module) {
  for (bool changed = true; std::exchange(changed, false);)
    for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if ((op.hasAttr(isBodyAttrName) || op.hasAttr(partAttrName)) &&
          SymbolTable::symbolKnownUseEmpty(&op, module)) {
        op.erase();
        changed = true;
      }
}

namespace {
struct FinishLaunches : autodiff::impl::FinishLaunchesPassBase<FinishLaunches> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    DenseSet<Attribute> unread;
    getOperation().walk([&](gpu::GPUFuncOp kernel) {
      kernel->removeDiscardableAttr(bodyAttrName);
      for (unsigned index : llvm::seq(kernel.getNumArguments())) {
        Attribute key = kernel.removeArgAttr(index, copyAttrName);
        if (key && !isRead(kernel.getArgument(index), symbols))
          unread.insert(key);
        if (kernel.removeArgAttr(index, discardedAttrName))
          eraseWrites(kernel.getArgument(index), symbols);
      }
    });
    getOperation().walk([&](DeferFreeOp free) {
      if (unread.contains(free->removeDiscardableAttr(copyAttrName)))
        dropCopy(free);
    });
    getOperation().walk(eraseBodies);
  }
};
} // namespace
