// LLVM inlines a function with one caller at almost any size, which merges a
// whole call tree. That costs time more than linear in the tree's size.

#ifndef ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_INLINEBUDGET_H
#define ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_INLINEBUDGET_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Marks calls `noinline` during one bottom-up run of the inliner.
class InlineBudget {
public:
  /// `programSize` is in instructions, and 0 while it is not known.
  explicit InlineBudget(size_t programSize);

  /// Runs before the inliner visits `caller`.
  void holdBackCalls(llvm::Function &caller);
  /// Runs once `function` has been simplified.
  void measure(llvm::Function &function);
  /// Removes the marks again.
  static void release(llvm::Module &module);

private:
  struct Cost {
    size_t size = 0;
    /// The sizes of it and of all that it has absorbed, since each of those
    /// has been simplified once.
    size_t work = 0;
  };

  size_t maxSize;
  llvm::DenseMap<const llvm::Function *, Cost> costs;
};

/// Keeps the host's inliner from merging finished derivatives into large ones.
void limitInlining(llvm::Module &derivatives);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_INLINEBUDGET_H
