#include "RolledLoops.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace enzyme_mlir {

/// In instructions.
static constexpr size_t largeModule = 60000;
/// A function with fewer loops may be a kernel that is called in a hot one.
static constexpr size_t manyLoops = 4;

/// They are still vectorized. The loops of nests are left alone.
static void keepLoopsRolled(Function &function) {
  LoopInfo loops{DominatorTree(function)};
  SmallVector<Loop *> single;
  copy_if(loops, std::back_inserter(single),
          [](const Loop *loop) { return loop->isInnermost(); });
  if (single.size() < manyLoops)
    return;
  for (Loop *loop : single)
    loop->setLoopAlreadyUnrolled();
}

void keepLoopsRolled(Module &derivatives) {
  if (derivatives.getInstructionCount() < largeModule)
    return;
  for (Function &function : derivatives)
    if (!function.isDeclaration())
      keepLoopsRolled(function);
}

} // namespace enzyme_mlir
