#include "EnzymeMLIR/Rules/Tensors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

Value autodiff::primalSize(Sweep &sweep, Value of, int64_t dimension) {
  auto type = cast<ShapedType>(of.getType());
  if (type.isDynamicDim(dimension))
    return emitSize(sweep, sweep.primal(of), dimension);
  return arith::ConstantIndexOp::create(sweep, type.getDimSize(dimension));
}

Value autodiff::blankLikePrimal(Sweep &sweep, Value of, Type element) {
  auto type = cast<ShapedType>(of.getType());
  if (!type.hasStaticShape())
    return emitBlankLike(sweep, sweep.primal(of), element);
  return emitBlank(sweep,
                   element ? type.cloneWith(std::nullopt, element) : type, {});
}

Derivative autodiff::withShape(Sweep &sweep, Derivative derivative, Value of) {
  if (derivative || !isa<TensorType>(of.getType()))
    return derivative;
  return {emitZeroed(sweep, blankLikePrimal(sweep, of)), {}};
}

Value autodiff::denseValue(Sweep &sweep, Derivative derivative, Value of) {
  return sweep.valueOf(withShape(sweep, derivative, of), of.getType());
}

Derivative autodiff::withoutGuard(Sweep &sweep, Derivative derivative) {
  Value value = derivative.value;
  if (!value || !isa<TensorType>(value.getType()))
    return derivative;
  return {emitChoice(
              sweep, derivative.isMasked ? Value() : derivative.guard,
              value.getType(), [&] { return value; },
              [&] { return emitZeroed(sweep, emitBlankLike(sweep, value)); }),
          {}};
}
