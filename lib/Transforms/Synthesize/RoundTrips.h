// Finds active data that a Fortran program writes out and may read back.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_ROUNDTRIPS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_ROUNDTRIPS_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Warns once, since what is read has no derivative.
void warnOfRoundTrips(const Derivation &derivation);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_ROUNDTRIPS_H
