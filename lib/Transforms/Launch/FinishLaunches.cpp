// Cleans up after the rule of a launch. See Note [Launches].

#include "Launches.h"

#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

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
struct FinishLaunches : PassWrapper<FinishLaunches, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FinishLaunches)

  void runOnOperation() override {
    SymbolTableCollection symbols;
    getOperation().walk([&](gpu::GPUFuncOp kernel) {
      kernel->removeDiscardableAttr(bodyAttrName);
      for (unsigned index : llvm::seq(kernel.getNumArguments()))
        if (kernel.removeArgAttr(index, discardedAttrName))
          eraseWrites(kernel.getArgument(index), symbols);
    });
    getOperation().walk(eraseBodies);
  }
};
} // namespace

std::unique_ptr<Pass> autodiff::createFinishLaunchesPass() {
  return std::make_unique<FinishLaunches>();
}
