// Moves the derivatives into the host.

#ifndef ENZYMEMLIR_PLUGIN_LINKBACK_H
#define ENZYMEMLIR_PLUGIN_LINKBACK_H

#include "Engine.h"

namespace enzyme_mlir {

/// Defines the stubs of `scratch` in `host`, and adds only what they use.
void linkBack(Derivatives derivatives, const Scratch &scratch,
              llvm::Module &host);

/// Gives `function` the target, and the hardening, of `requester`.
void compileLike(const llvm::Function &requester, llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LINKBACK_H
