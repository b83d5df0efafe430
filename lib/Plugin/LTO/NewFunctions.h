// Optimizes the derivatives that are made at the link.

#ifndef ENZYMEMLIR_PLUGIN_NEWFUNCTIONS_H
#define ENZYMEMLIR_PLUGIN_NEWFUNCTIONS_H

#include "llvm/IR/PassManager.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Passes/OptimizationLevel.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace enzyme_mlir {

/// The functions that a module gains while this object exists, and those that
/// rustc has left for the link to optimize.
class NewFunctions {
public:
  explicit NewFunctions(llvm::Module &module);

  /// Runs the compiler's pipeline on them alone. The linker's own takes all its
  /// input to have been through that, and at -O1 does next to nothing.
  void optimize(llvm::PassBuilder &builder, llvm::OptimizationLevel level,
                llvm::ModuleAnalysisManager &analyses);

  bool startsEmpty() const { return !hasUnoptimized; }

private:
  llvm::Module &module;
  llvm::SmallVector<llvm::WeakVH> old;
  bool hasUnoptimized = false;
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_NEWFUNCTIONS_H
