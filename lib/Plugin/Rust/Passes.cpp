#include "Passes.h"

#include "../Registrations/Registrations.h"
#include "Symbols.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/JumpThreading.h"

using namespace llvm;

namespace enzyme_mlir::rust {

PreservedAnalyses ThreadTagsPass::run(Function &function,
                                      FunctionAnalysisManager &analyses) {
  return function.hasFnAttribute(sourceAttribute)
             ? JumpThreadingPass().run(function, analyses)
             : PreservedAnalyses::all();
}

void dropBlackBoxes(Function &function) {
  if (!function.hasFnAttribute(sourceAttribute))
    return;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (call && call->isInlineAsm() && call->getType()->isVoidTy() &&
        cast<InlineAsm>(call->getCalledOperand())->getAsmString().empty())
      call->eraseFromParent();
  }
}

/// Whether the operands of `call` lead only to constants, through variables.
static bool getsOnlyConstants(CallBase &call) {
  SmallSetVector<Value *, 8> places;
  auto follow = [&](Value *value) {
    Value *object = getUnderlyingObject(value);
    if (isa<AllocaInst>(object))
      places.insert(object);
    return isa<AllocaInst, Constant>(object);
  };
  bool isConstant = all_of(call.args(), follow);
  for (unsigned i = 0; i < places.size(); ++i) {
    for (User *user : places[i]->users()) {
      auto *store = dyn_cast<StoreInst>(user);
      if (isa<GetElementPtrInst>(user))
        places.insert(user);
      else if (store && store->getPointerOperand() == places[i])
        isConstant &= follow(store->getValueOperand());
      else if (store)
        isConstant &= follow(store->getPointerOperand());
      else
        isConstant &= user == &call || isa<LoadInst, LifetimeIntrinsic>(user);
    }
  }
  return isConstant;
}

void markStaticInitializers(Function &function) {
  if (!function.hasFnAttribute(sourceAttribute))
    return;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && runsOnce(pathOf(call->getCalledOperand()->getName())) &&
        getsOnlyConstants(*call))
      call->addFnAttr(Attribute::get(call->getContext(), inactiveKey));
}

} // namespace enzyme_mlir::rust
