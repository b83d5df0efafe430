// Finds conversions between the bits of a float and a number, with which fast
// code approximates `log` and `exp`. Each step alone has the derivative zero.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_PUNS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_PUNS_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Reports an error for each, or a warning where a union may explain it.
LogicalResult checkPuns(const Derivation &derivation);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_PUNS_H
