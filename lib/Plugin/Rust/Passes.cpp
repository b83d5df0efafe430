#include "Passes.h"

#include "Symbols.h"
#include "llvm/Transforms/Scalar/JumpThreading.h"

using namespace llvm;

namespace enzyme_mlir::rust {

PreservedAnalyses ThreadTagsPass::run(Function &function,
                                      FunctionAnalysisManager &analyses) {
  return function.hasFnAttribute(sourceAttribute)
             ? JumpThreadingPass().run(function, analyses)
             : PreservedAnalyses::all();
}

} // namespace enzyme_mlir::rust
