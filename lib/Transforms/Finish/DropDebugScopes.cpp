// The --autodiff-drop-debug-scopes pass.

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_DROPDEBUGSCOPESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static void dropDebugScope(Operation *op) {
  LocationAttr loc = op->getLoc();
  if (!loc.findInstanceOf<FusedLocWith<LLVM::DIScopeAttr>>())
    return;
  if (auto position = loc.findInstanceOf<FileLineColLoc>())
    op->setLoc(position);
  else
    op->setLoc(UnknownLoc::get(op->getContext()));
}

namespace {
struct DropDebugScopesPass
    : autodiff::impl::DropDebugScopesPassBase<DropDebugScopesPass> {
  void runOnOperation() override {
    getOperation().walk([](FunctionOpInterface function) {
      if (function->hasAttr(derivativeOfAttrName) ||
          function->hasAttr(partAttrName))
        function->walk(dropDebugScope);
    });
  }
};
} // namespace
