// Removes the test for overlapping sides from the assignments that need none.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_OVERLAPS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_OVERLAPS_H

#include "llvm/IR/PassManager.h"

namespace enzyme_mlir::fortran {

/// Answers the models' `mayAlias` with no where LLVM can prove that.
struct ExcludeOverlapsPass : llvm::PassInfoMixin<ExcludeOverlapsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// Answers all that are left with yes.
void allowOverlaps(llvm::Module &module);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_OVERLAPS_H
