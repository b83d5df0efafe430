// The steps of synthesis that stand apart from the sweeps.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SYNTHESIZE_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SYNTHESIZE_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Reports every place where a derivative would be lost.
LogicalResult checkDerivable(const Derivation &derivation);

/// Reports active floats that may pass through an array of integers.
LogicalResult checkTensorBits(const Derivation &derivation);

void warnOfSurprises(const Derivation &derivation);

/// Has a derivative of Fortran print a warning if `op`, which is emitted next,
/// replaces the memory of a duplicated argument.
void warnIfReplacing(Operation *op, ForwardSweep &sweep);

/// Each stops the program if `op`, which has just been emitted, has made a
/// derivative NaN or infinite.
void checkTangentsAreFinite(Operation *op, ForwardSweep &sweep);
void checkAdjointsAreFinite(Operation *op, ReverseSweep &sweep);

/// Fills `body`, which takes the operands of the request, with calls of the
/// derivative of the request's function.
LogicalResult emitRequest(Derivation &derivation, Block &body);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SYNTHESIZE_H
