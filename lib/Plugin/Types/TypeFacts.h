// Carries the front end's knowledge of types to the engine.

#ifndef ENZYMEMLIR_PLUGIN_TYPEFACTS_H
#define ENZYMEMLIR_PLUGIN_TYPEFACTS_H

#include "Layout.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <vector>

namespace enzyme_mlir {

/// Starts the names of the calls that become `autodiff.type_hint`. They take a
/// pointer, a value of the element type, and the offset, bytes and stride.
constexpr llvm::StringLiteral typeHintPrefix = "autodiff.type_hint.";

/// The `bytes` of a hint that has no end.
constexpr int64_t unboundedBytes = -1;

/// Simplification erases types, and a hint would get in its way. So facts are
/// recorded as metadata before it, and turned into hints after it.
class TypeFacts {
public:
  /// Reads a copy that is still as the front end made it.
  void record(llvm::Function &function, const llvm::Function &original);

  /// Adds the hints for what has survived of the recorded functions.
  void materialize(llvm::Module &module) const;

private:
  void recordMove(llvm::MemIntrinsic &move);
  llvm::MDNode *remember(const Layout &layout, llvm::LLVMContext &context);
  const Layout &recall(const llvm::Metadata *node) const;
  void materialize(llvm::Instruction &instruction) const;

  /// Metadata refers to these by index.
  std::vector<Layout> layouts;
};

/// Says that a load or store is of an integer, whatever else its memory holds.
void tagAsInteger(llvm::Instruction &access);

/// Whether `access` is what LLVM has made of a copy of unknown layout.
bool movesUnknownBytes(const llvm::Instruction &access);

/// Whether `module` moves memory without saying what it holds.
bool needsTypeHints(const llvm::Module &module);

/// States at the start of the function what `parameter` points to.
void hintParameter(llvm::Argument &parameter, const Layout &pointee);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_TYPEFACTS_H
