// What a rule needs for the derivatives of tensors.
//
// Note [Tensors]
// A tensor is a value, and so is its derivative: a tensor of the same shape,
// without a shadow or a guard. A zero stays symbolic for as long as it can,
// since making one takes the sizes of the primal. A rule that adds to a part of
// an adjoint takes the whole, and updates it in destination-passing style;
// bufferization then adds in place.

#ifndef ENZYMEMLIR_RULES_TENSORS_H
#define ENZYMEMLIR_RULES_TENSORS_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "EnzymeMLIR/Support/Shaped.h"

namespace mlir::autodiff {

/// The size of the primal tensor or memref `of`, in a dimension.
Value primalSize(Sweep &sweep, Value of, int64_t dimension);

/// Like `emitBlankLike`, for a primal value.
Value blankLikePrimal(Sweep &sweep, Value of, Type element = {});

/// The plain value of a derivative of the primal `of`. Unlike `Sweep::valueOf`,
/// it can make the zero of a tensor of any shape.
Value denseValue(Sweep &sweep, Derivative derivative, Value of);

/// `derivative`, but not symbolic if `of` is a tensor.
Derivative withShape(Sweep &sweep, Derivative derivative, Value of);

/// `derivative`, but with its guard applied if it is a tensor.
Derivative withoutGuard(Sweep &sweep, Derivative derivative);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_TENSORS_H
