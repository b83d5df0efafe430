// Calls the functions of Runtime/Runtime.c.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_RUNTIME_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_RUNTIME_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

constexpr StringLiteral trackerPrefix = "__enzyme_mlir_checkpoint_";

/// Adds the functions of `text`, a runtime that the build has embedded, to the
/// symbol table `table` unless it has them. Their names get `prefix`.
void addEmbeddedRuntime(Operation *table, StringRef text, StringRef prefix);

/// The same for the tracker's.
void addTrackerRuntime(Emitter &b);

/// Returns the result, if there is one.
Value callTracker(Emitter &b, StringRef name, ValueRange arguments,
                  Type result = {});

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_RUNTIME_H
