// Copies code from which a function cannot return into a function of its own.

#ifndef ENZYMEMLIR_PLUGIN_ERRORPATHS_H
#define ENZYMEMLIR_PLUGIN_ERRORPATHS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// An outlined landing pad belongs to an invoke of this function, which stands
/// for the calls that may throw.
constexpr llvm::StringLiteral placeholderName = "autodiff.guarded_call";

struct OutlinedPath {
  llvm::Function *function;
  /// Its arguments.
  llvm::SmallVector<llvm::Value *> inputs;
};

/// The blocks from which `function` can still return.
llvm::SetVector<llvm::BasicBlock *>
findReturningBlocks(llvm::Function &function);

/// Copies all that `start` leads to, as entered from `from`.
OutlinedPath outlinePath(llvm::BasicBlock &from, llvm::BasicBlock &start);

/// Ends `block` with an invoke of the placeholder, and then returns.
void invokePlaceholder(llvm::BasicBlock &block, llvm::BasicBlock &pad);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_ERRORPATHS_H
