// What the sweeps do for Note [Reloads]. Each takes any op.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_RELOADING_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_RELOADING_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// Before a loop, allocates its copies. Before a write, saves what it replaces.
void prepareReloads(Operation *op, ForwardSweep &sweep);

/// After a load, lets the planner repeat it.
void finishReload(Operation *op, ForwardSweep &sweep);

/// `isFirst` says that the reverse of the block has just started.
void undoWrite(Operation *op, ReverseSweep &sweep, bool isFirst);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_RELOADING_H
