// The stack variables that a reverse rule gets copies of.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_VARIABLES_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_VARIABLES_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff::custom {

/// A larger variable is copied for a reverse rule only if it would be gone.
constexpr int64_t maxCopiedBytes = 4096;

/// The size of a stack variable, or `unboundedSize`.
int64_t variableSize(ObjectId id, const Derivation &derivation);

/// Whether the object may be released before the reverse sweep.
bool isShortLived(ObjectId id, const Sweep &sweep);

/// Whether `emitOffset` succeeds.
bool isPlaceKnown(Value pointer, Target target, const Sweep &sweep);

/// How far `pointer` is into the one variable that it addresses, or null.
Value emitOffset(Value pointer, Target target, ForwardSweep &sweep);

/// Copies the stack variable that `pointer` addresses into the arena, and
/// returns the same place in the copy. Null if that variable is not known.
Value copyVariable(Value pointer, ForwardSweep &sweep);

/// The same for memory of any size, if its start and size can be found.
Value copyAllocation(Value pointer, ForwardSweep &sweep);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_VARIABLES_H
