// Gives the copies just enough debug information to locate their code.

#ifndef ENZYMEMLIR_PLUGIN_LINETABLES_H
#define ENZYMEMLIR_PLUGIN_LINETABLES_H

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Module.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace enzyme_mlir {

/// The flags of a compile unit that exists only for the lines of messages.
constexpr llvm::StringLiteral unemittedFlag = "enzyme-unemitted";

class LineTables {
public:
  explicit LineTables(llvm::Module &scratch);

  /// Replaces the debug information of `copy`, which it shares with `original`.
  /// Even without any, its code keeps the name of `original` when inlined.
  void describe(llvm::Function &copy, const llvm::Function &original);

private:
  /// See `Position::isUnemitted`.
  llvm::DIBuilder emitted, unemitted;
};

/// Removes all debug information after the passes that start the pipeline.
void dropLinesAfterStart(llvm::PassBuilder &builder);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LINETABLES_H
