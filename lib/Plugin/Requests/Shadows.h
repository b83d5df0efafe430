// The mistakes with shadows that a request shows by itself.

#ifndef ENZYMEMLIR_PLUGIN_SHADOWS_H
#define ENZYMEMLIR_PLUGIN_SHADOWS_H

#include "../Reporter.h"
#include "Request.h"

namespace enzyme_mlir {

/// Fails if floats are given a null shadow, or are their own in reverse mode.
/// Warns of a duplicated global that the function also uses by name.
llvm::Error checkShadows(const Request &request, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SHADOWS_H
