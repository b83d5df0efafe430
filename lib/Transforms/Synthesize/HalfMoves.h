// Finds doubles that are copied as pairs of singles, as old Fortran does with
// its one work array.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_HALFMOVES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_HALFMOVES_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Warns once. It is no error, since that part of the memory may hold singles.
void warnOfHalfMoves(const Derivation &derivation);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_HALFMOVES_H
