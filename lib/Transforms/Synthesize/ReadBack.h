// The warning of a derivative that is cut by constant memory.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_READBACK_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_READBACK_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Warns where active data is stored in memory without a shadow, and an output
/// depends on what is later read from there.
void warnOfReadBack(const Derivation &derivation);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_READBACK_H
