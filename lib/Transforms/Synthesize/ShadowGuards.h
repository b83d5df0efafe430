// The run-time check of the shadows that a request is given.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SHADOWGUARDS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SHADOWGUARDS_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// Stops the program if an argument that points to active floats has a null
/// shadow, or is its own; and so for the pointers in an argument's memory.
/// `sweep` must have bound the entry's arguments. A renewed argument is left to
/// the second half: by argument, returns its `isUsed`, or null.
SmallVector<Value> guardShadows(ForwardSweep &sweep);

/// The check of one argument, if the condition `isUsed` holds.
void guardShadow(Sweep &sweep, unsigned argument, Value primal, Value shadow,
                 Value isUsed, bool mayBeOwn);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SHADOWGUARDS_H
