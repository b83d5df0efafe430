// What the copies of Rust functions need beyond the passes that serve C.

#ifndef ENZYMEMLIR_PLUGIN_RUST_PASSES_H
#define ENZYMEMLIR_PLUGIN_RUST_PASSES_H

#include "llvm/IR/PassManager.h"

namespace enzyme_mlir::rust {

/// Rust steers loops and errors through the tags of enums. A loop has no count,
/// and a payload no type, until each test of a tag is joined to what set it.
struct ThreadTagsPass : llvm::PassInfoMixin<ThreadTagsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// Removes the empty assembly of `black_box`, which seems to use its operand.
void dropBlackBoxes(llvm::Function &function);

/// Marks as inactive the first use of a `LazyLock` or the like, if it is a
/// static and its closure has captured nothing. `function` has been simplified.
void markStaticInitializers(llvm::Function &function);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_PASSES_H
