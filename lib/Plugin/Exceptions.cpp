// Structured control flow cannot express `invoke`, so none may reach MLIR.

#include "Exceptions.h"

#include "ErrorPaths.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

/// Whether the function can still return after `pad` has got an exception.
static bool recovers(BasicBlock *pad) {
  return any_of(depth_first(pad), [](BasicBlock *block) {
    return isa<ReturnInst>(block->getTerminator());
  });
}

void dropCleanups(Function &function) {
  if (!function.hasPersonalityFn())
    return;
  bool catches = false;
  for (BasicBlock &block : function) {
    auto *invoke = dyn_cast<InvokeInst>(block.getTerminator());
    if (invoke && recovers(invoke->getUnwindDest()))
      catches = true;
    else if (invoke)
      changeToCall(invoke);
  }
  removeUnreachableBlocks(function);
  if (!catches)
    function.setPersonalityFn(nullptr);
}

void rejectHandlers(Module &module, Reporter &reporter) {
  // Outlining adds functions.
  for (Function *function : to_vector(make_pointer_range(module))) {
    dropCleanups(*function);
    auto handled = find_if(*function, [](BasicBlock &block) {
      return isa<InvokeInst>(block.getTerminator());
    });
    if (handled == function->end())
      outlineErrorPaths(*function);
    else
      reporter.error(*handled->getTerminator(),
                     "cannot differentiate code that catches an exception; "
                     "move the 'try' out of the differentiated function, or "
                     "make what it calls 'noexcept'");
  }
}

} // namespace enzyme_mlir
