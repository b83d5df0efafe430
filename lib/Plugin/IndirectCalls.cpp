// Promotes an indirect call to `if (p == a) a(...); else if (p == b) ...`.
// Only the primal pointer is compared, so no shadow needs a function or vtable.

#include "IndirectCalls.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

using namespace llvm;

namespace enzyme_mlir {

/// An attribute of the call that ends a chain, and later the name of an
/// identity function that its pointer goes through.
static constexpr StringLiteral foreignMark = "autodiff.foreign";

/// On a copy that a chain calls. It is kept even if inlined everywhere, or a
/// recursion through pointers would copy it again in each round.
static constexpr StringLiteral keptMark = "autodiff.kept";

static SmallVector<CallBase *> indirectCallsOf(Function &function,
                                               bool foreign) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && call->isIndirectCall() &&
        call->hasFnAttr(foreignMark) == foreign)
      calls.push_back(call);
  return calls;
}

static void keep(Function *copy) {
  if (!copy || !copy->hasLocalLinkage())
    return;
  copy->setLinkage(GlobalValue::ExternalLinkage);
  copy->addFnAttr(keptMark);
}

bool promoteIndirectCalls(Scratch &scratch, HostAccess host) {
  Module &original = *scratch.stubs.front().stub->declaration->getParent();
  bool changed = false;
  for (Function &function : *scratch.module) {
    SmallVector<CallBase *> direct;
    for (CallBase *call : indirectCallsOf(function, /*foreign=*/false)) {
      size_t before = direct.size();
      for (Function &target : original)
        if (target.getFunctionType() == call->getFunctionType() &&
            target.hasAddressTaken())
          direct.push_back(&promoteCallWithIfThenElse(
              *call, cast<Function>(host.declare(target))));
      if (direct.size() != before)
        call->addFnAttr(Attribute::get(call->getContext(), foreignMark));
    }
    if (direct.empty())
      continue;
    host.redirectCalls(function);
    for (CallBase *call : direct)
      keep(call->getCalledFunction());
    changed = true;
  }
  return changed;
}

void finishIndirectCalls(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    if (function.hasFnAttribute(keptMark) && function.use_empty()) {
      function.eraseFromParent();
      continue;
    }
    function.removeFnAttr(keptMark);
    for (CallBase *call : indirectCallsOf(function, /*foreign=*/true)) {
      Value *pointer = call->getCalledOperand();
      FunctionCallee mark = module.getOrInsertFunction(
          foreignMark, pointer->getType(), pointer->getType());
      call->setCalledOperand(IRBuilder<>(call).CreateCall(mark, pointer));
    }
  }
}

void markForeignCalls(mlir::ModuleOp module) {
  mlir::Operation *declaration = module.lookupSymbol(foreignMark);
  if (!declaration)
    return;
  module.walk([](mlir::LLVM::CallOp mark) {
    if (mark.getCallee() != foreignMark)
      return;
    for (mlir::Operation *call : mark->getUsers())
      call->setAttr(mlir::autodiff::foreignCallAttrName,
                    mlir::UnitAttr::get(call->getContext()));
    mark->replaceAllUsesWith(mark.getOperands());
    mark.erase();
  });
  declaration->erase();
}

} // namespace enzyme_mlir
