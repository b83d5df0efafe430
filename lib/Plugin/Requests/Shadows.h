// The mistakes with shadows that a request shows by itself.

#ifndef ENZYMEMLIR_PLUGIN_SHADOWS_H
#define ENZYMEMLIR_PLUGIN_SHADOWS_H

#include "../Reporter.h"
#include "Request.h"

namespace enzyme_mlir {

/// Warns if floats are given a null shadow, or are their own in reverse mode,
/// and of a duplicated global that the function also uses by name.
void checkShadows(const Request &request, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SHADOWS_H
