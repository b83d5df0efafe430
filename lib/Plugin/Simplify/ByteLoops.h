// Turns loops that move memory byte by byte into moves of whole ranges.

#ifndef ENZYMEMLIR_PLUGIN_BYTELOOPS_H
#define ENZYMEMLIR_PLUGIN_BYTELOOPS_H

#include "llvm/IR/PassManager.h"

namespace enzyme_mlir {

/// Generic C code copies and swaps elements in this way. A byte of a float has
/// no derivative, but a range of bytes has.
struct ByteLoopsPass : llvm::PassInfoMixin<ByteLoopsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_BYTELOOPS_H
