// Builds vector ops of any rank. A list of dimensions says where each of a
// value's own lies in a larger shape.

#ifndef ENZYMEMLIR_SUPPORT_VECTORS_H
#define ENZYMEMLIR_SUPPORT_VECTORS_H

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::autodiff {

using Dimensions = SmallVector<int64_t, 4>;

/// Empty for a scalar.
ArrayRef<int64_t> shapeOf(Type type);

/// The dimensions [first, end).
Dimensions dimensionsFrom(int64_t first, int64_t end);

/// A scalar or a vector of `element`, as `type` is one.
Type withElement(Type type, Type element);

bool hasScalableVectors(Operation *op);

/// The same lanes in `type`. A scalar counts as one lane.
Value reshape(Emitter &b, Value value, Type type);

/// The same lanes in one row.
Value flattenLanes(Emitter &b, Value value);

/// Repeats `value`, which has the `dimensions` of `shape`, along the others.
Value spread(Emitter &b, Value value, ArrayRef<int64_t> dimensions,
             ArrayRef<int64_t> shape);

/// The reverse: combines the lanes along all dimensions but the `kept` ones,
/// which come in that order. Yields a scalar if none is kept.
Value reduce(Emitter &b, vector::CombiningKind kind, Value value,
             ArrayRef<int64_t> kept);

/// What leaves the other operand of `kind` as it is.
Value emitNeutral(Emitter &b, vector::CombiningKind kind, Type type);

/// Converts each lane to `element`. Integers are signed, and only widen.
Value convertLanes(Emitter &b, Value value, Type element);

/// An operand of a Contraction.
struct Factor {
  Value value;
  Dimensions dimensions;
};

/// What a `vector.contract` or a `vector.outerproduct` computes: a product at
/// each point of `shape`, combined into the result.
struct Contraction {
  explicit Contraction(Operation *op);

  /// The products of two factors of one element type, in the whole `shape`.
  Value multiply(Emitter &b, const Factor &x, const Factor &y) const;

  /// Whether each dimension is in at least two of `x`, `y` and `kept`.
  bool sharesAll(const Factor &x, const Factor &y,
                 ArrayRef<int64_t> kept) const;

  Factor lhs, rhs;
  /// The start value, which may be null, with the dimensions of the result.
  Factor start;
  SmallVector<int64_t, 4> shape;
  vector::CombiningKind kind;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_VECTORS_H
