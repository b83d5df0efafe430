// Tells the tracker of the bytes that are about to be written.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_NOTES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_NOTES_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// Notes the primal memory that `op`, which is emitted next, writes.
void notePrimalWrites(Operation *op, ForwardSweep &sweep, Value tracker);

/// Notes the shadow memory that is written under `emitted`, a part of the
/// forward sweep of the Store, Copy or Fill `op`.
void noteShadowWrites(Operation *op, Operation *emitted, ForwardSweep &sweep,
                      Value tracker);

/// Moves the notes of `function` out of loops where it can, and skips them if
/// there is no tracker.
void finishNotes(Operation *function, SymbolTableCollection &symbols);

/// The pointer to the first element of a memref; or `memory`, if it is none.
Value startOf(Emitter &b, Value memory);

/// The bytes that `memory`, which `allocation` has yielded, takes.
Value allocatedBytes(ForwardSweep &sweep, const Behavior &allocation,
                     Value memory);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_NOTES_H
