// Takes exception handling out of the copies. See Note [Unwinding].

#ifndef ENZYMEMLIR_PLUGIN_EXCEPTIONS_H
#define ENZYMEMLIR_PLUGIN_EXCEPTIONS_H

#include "../Copy/Copy.h"

namespace enzyme_mlir {

/// The attribute of an exit that must run in its function's frame, since it may
/// use `va_start` or pass on what a `try` marker has caught.
constexpr llvm::StringLiteral sharesFrameAttribute = "autodiff.shares_frame";

/// Has the destructors in landing pads inlined. The optimizer would leave such
/// cold calls, and with them their objects in memory.
void favorCleanups(llvm::Function &function);

/// Inlines the calls whose exceptions a handler recovers from, since a callee
/// that is left midway returns no tape. Returns whether there were any.
bool inlineIntoTryBlocks(llvm::Module &module);

/// Replaces all unwind edges, and the paths that cannot return, by markers. It
/// runs after simplification, since variables escape to those.
void setExceptionsAside(Scratch &scratch, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_EXCEPTIONS_H
