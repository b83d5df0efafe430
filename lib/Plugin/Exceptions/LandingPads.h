// Puts exception handling back into derivatives. See Note [Unwinding].

#ifndef ENZYMEMLIR_PLUGIN_LANDINGPADS_H
#define ENZYMEMLIR_PLUGIN_LANDINGPADS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Replaces all markers in `host` by the calls and landing pads that they mean.
void restoreLandingPads(llvm::Module &host);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LANDINGPADS_H
