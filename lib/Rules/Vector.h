// What the rules of the vector dialect share. Each function here keeps the
// guard of a derivative with its lanes; see Note [Guards].

#ifndef ENZYMEMLIR_LIB_RULES_VECTOR_H
#define ENZYMEMLIR_LIB_RULES_VECTOR_H

#include "Common.h"

#include "EnzymeMLIR/Support/Vectors.h"

namespace mlir::autodiff {

/// `spread`, for a derivative.
Derivative spreadLanes(Sweep &sweep, Derivative derivative,
                       ArrayRef<int64_t> dimensions, ArrayRef<int64_t> shape);

/// Adds up along all dimensions but the `kept` ones, to a derivative of `type`.
Derivative sumLanes(Sweep &sweep, Derivative derivative, ArrayRef<int64_t> kept,
                    Type type);

/// The adjoint of a broadcast from `type`.
Derivative undoBroadcast(Sweep &sweep, Derivative adjoint, Type type);

/// Multiplies lane by lane.
Derivative scaleLanes(Sweep &sweep, Derivative derivative, Value factor);

/// The same derivative with at most a scalar guard.
Derivative withoutLaneGuards(Sweep &sweep, Derivative derivative);

/// For ops that only pick and place the lanes of floats.
const Rule *rearrangementRule();

/// For `vector.contract` and `vector.outerproduct` that add floats.
const Rule *contractionRule();

/// For the ops that read and write vectors in memory.
const Rule *findVectorAccessRule(Operation *op, SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_VECTOR_H
