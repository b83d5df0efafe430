// The code that the threads of a region run.

#include "OpenMP.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace enzyme_mlir::openmp {

SmallVector<Function *> findRegionCode(Module &module) {
  SetVector<Function *, SmallVector<Function *>> reached;
  reached.insert_range(make_pointer_range(make_filter_range(module, isRegion)));
  // The list grows as calls are found.
  for (size_t next = 0; next < reached.size(); ++next)
    for (Instruction &instruction : instructions(*reached[next]))
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call && call->getCalledFunction())
        reached.insert(call->getCalledFunction());
  return reached.takeVector();
}

void forbidEarlyReads(Module &module) {
  for (Function *function : findRegionCode(module)) {
    function->removeRetAttr(Attribute::Dereferenceable);
    for (Argument &parameter : function->args())
      parameter.removeAttr(Attribute::Dereferenceable);
    for (Instruction &instruction : instructions(*function))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        call->removeRetAttr(Attribute::Dereferenceable);
  }
}

} // namespace enzyme_mlir::openmp
