// Finds the shadow of a pointer that has come through a global.

#ifndef ENZYMEMLIR_LIB_RULES_LOOKUP_H
#define ENZYMEMLIR_LIB_RULES_LOOKUP_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// The shadow of `pointer`, which leads to one of `targets`; or else `pointer`.
Value lookUpShadow(Sweep &sweep, const Targets &targets, Value pointer);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LOOKUP_H
