#include "Restrict.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;

static bool isUsedBarrier(const Function &function) {
  return function.getName().starts_with("llvm.nvvm.bar") &&
         !function.use_empty();
}

void enzyme_mlir::dropRestrictAround(Function &stub,
                                     const Module &derivatives) {
  if (none_of(derivatives, isUsedBarrier))
    return;
  SetVector<Function *> callers;
  callers.insert(&stub);
  // The list grows as calls are found.
  for (unsigned i = 0; i < callers.size(); ++i) {
    for (Argument &parameter : callers[i]->args())
      parameter.removeAttr(Attribute::NoAlias);
    for (User *user : callers[i]->users())
      if (auto *call = dyn_cast<CallBase>(user))
        callers.insert(call->getFunction());
  }
}
