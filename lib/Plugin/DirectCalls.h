// Finds the calls of a function.

#ifndef ENZYMEMLIR_LIB_PLUGIN_DIRECTCALLS_H
#define ENZYMEMLIR_LIB_PLUGIN_DIRECTCALLS_H

#include "llvm/IR/Function.h"
#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir {

/// Those that name `function`, even with another type than its own.
inline llvm::SmallVector<llvm::CallBase *>
directCalls(llvm::Function &function) {
  llvm::SmallVector<llvm::CallBase *> calls;
  for (llvm::Use &use : function.uses())
    if (auto *call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
        call && call->isCallee(&use))
      calls.push_back(call);
  return calls;
}

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_LIB_PLUGIN_DIRECTCALLS_H
