#include "Overlaps.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

static constexpr StringLiteral markerName = "autodiff.fortran.may_alias";

static void answer(Instruction &call, bool mayAlias) {
  call.replaceAllUsesWith(ConstantInt::getBool(call.getType(), mayAlias));
  call.eraseFromParent();
}

PreservedAnalyses ExcludeOverlapsPass::run(Function &function,
                                           FunctionAnalysisManager &analyses) {
  Function *marker = function.getParent()->getFunction(markerName);
  if (!marker)
    return PreservedAnalyses::all();
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (call && call->getCalledOperand() == marker &&
        analyses.getResult<AAManager>(function).isNoAlias(
            call->getArgOperand(0), call->getArgOperand(1)))
      answer(*call, false);
  }
  return PreservedAnalyses::allInSet<CFGAnalyses>();
}

void allowOverlaps(Module &module) {
  if (Function *marker = module.getFunction(markerName))
    for (User *call : make_early_inc_range(marker->users()))
      answer(*cast<Instruction>(call), true);
}

} // namespace enzyme_mlir::fortran
