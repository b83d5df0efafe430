// Turns calls through function pointers into choices between direct calls.

#ifndef ENZYMEMLIR_PLUGIN_INDIRECTCALLS_H
#define ENZYMEMLIR_PLUGIN_INDIRECTCALLS_H

#include "Copy.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace enzyme_mlir {

/// An attribute of the call that ends a chain, whose value lists the chain's
/// targets. Later, the name of an identity function on the call's pointer.
constexpr llvm::StringLiteral foreignMark = "autodiff.foreign";

/// How code of the scratch module refers to a function of the host.
struct HostAccess {
  /// Gives the function's address.
  llvm::function_ref<llvm::GlobalValue *(llvm::Function &)> declare;
  /// Points the direct calls of a scratch function at copies.
  llvm::function_ref<void(llvm::Function &)> redirectCalls;
};

/// Makes each new indirect call compare its pointer with the host's functions
/// that it may be, and call the one that matches directly. The original call
/// remains for all other functions. Returns whether anything changed.
bool promoteIndirectCalls(Scratch &scratch, HostAccess host);

/// Ends promotion. Spells the calls that remain of it so that their meaning
/// survives the import.
void finishIndirectCalls(llvm::Module &module);

/// Gives those calls their attribute in the imported module, and marks the
/// error paths, which are not differentiated either.
void markForeignCalls(mlir::ModuleOp module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_INDIRECTCALLS_H
