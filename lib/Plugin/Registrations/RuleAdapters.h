// Wraps the user's rule functions, as the ABI has lowered them, in functions
// that follow the engine's Note [Custom rules].

#ifndef ENZYMEMLIR_PLUGIN_RULEADAPTERS_H
#define ENZYMEMLIR_PLUGIN_RULEADAPTERS_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace enzyme_mlir {

constexpr llvm::StringLiteral adapterPrefix = "enzyme.rule.";

/// A function of the host, and the attribute by which the engine finds it.
struct Adapter {
  llvm::StringRef attribute;
  llvm::Function *function;
};

/// Adds to the host the adapters for the rules that `primal` has in one mode.
llvm::Expected<llvm::SmallVector<Adapter, 2>> adaptRules(llvm::Function &primal,
                                                         bool isReverse);

/// The host's inactive function that returns its argument, of type `type`.
llvm::Function *inactiveIdentity(llvm::Type *type, llvm::Module &module);

/// Erases the adapters that no derivative calls.
void eraseUnusedAdapters(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_RULEADAPTERS_H
