// What the analyses share about values and moves that do not show their types.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_UNTYPED_H
#define ENZYMEMLIR_LIB_ANALYSIS_UNTYPED_H

#include "EnzymeMLIR/Analysis/Layout.h"
#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

/// Whether this is an integer that can hold the bits of something else.
bool isUntyped(Type type);
bool hasUntypedPart(Type type);

/// Constants are shared by uses that have nothing else in common.
bool isConstant(Value value);

/// The pointer that a Copy, a Fill or a Reallocate writes through.
Value destinationOf(Operation *op, const Behavior &behavior);

/// What `hint` says, counted from its pointer.
SmallVector<Fact> factsOf(TypeHintOp hint);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_UNTYPED_H
