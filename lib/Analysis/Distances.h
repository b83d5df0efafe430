// Finds the differences of addresses that become part of an address again.
//
// Note [Distances]
// Most differences are sizes within one object. They point nowhere, and are
// their own shadows. But `mark + (fresh - old)` leads into another object than
// `mark` does. Such a *distance* keeps the targets of both its ends, and its
// shadow is the difference of theirs.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_DISTANCES_H
#define ENZYMEMLIR_LIB_ANALYSIS_DISTANCES_H

#include "EnzymeMLIR/Analysis/PointsTo.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::autodiff {

/// The distances, and all values on their way to an address.
llvm::SetVector<Value> findDistances(const Program &program,
                                     const PointsTo &pointsTo);

/// A distance between objects that are sure to differ, for which `matters`
/// holds, and that passes through an integer that fails `isKept`; or null.
Operation *findLostDistance(const Program &program, const PointsTo &pointsTo,
                            function_ref<bool(Value)> matters,
                            function_ref<bool(Value)> isKept);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_DISTANCES_H
