// Sums of products of vectors. Each term of a derivative is such a sum again,
// with a derivative in the place of one factor.

#include "Vector.h"

using namespace mlir;
using namespace mlir::autodiff;

using vector::IteratorType;

/// Whether `vector.contract` can say it: each dimension must be in at least two
/// of the three, and one of them be summed over.
static bool isContraction(const Contraction &product, const Factor &x,
                          const Factor &y, ArrayRef<int64_t> kept) {
  return kept.size() < product.shape.size() && product.sharesAll(x, y, kept);
}

static Value contract(Emitter &b, const Contraction &product, const Factor &x,
                      const Factor &y, ArrayRef<int64_t> kept, Type type) {
  auto mapOf = [&](ArrayRef<int64_t> dimensions) {
    return llvm::map_to_vector(dimensions, [&](int64_t dimension) {
      return b.getAffineDimExpr(dimension);
    });
  };
  SmallVector<IteratorType> iterators(product.shape.size(),
                                      IteratorType::reduction);
  for (int64_t dimension : kept)
    iterators[dimension] = IteratorType::parallel;
  Value zero = emitZero(b, kept.empty() ? getElementTypeOrSelf(type) : type);
  Value sums = vector::ContractionOp::create(
      b, x.value, y.value, zero,
      ArrayRef<ArrayRef<AffineExpr>>{mapOf(x.dimensions), mapOf(y.dimensions),
                                     mapOf(kept)},
      iterators);
  return reshape(b, sums, type);
}

/// Multiplies the `derivative` of `of` by the primal of `other`, which gives a
/// derivative of `to`. That is computed as precisely as the op's result is.
static Derivative term(Sweep &sweep, Operation *op, Derivative derivative,
                       const Factor &of, const Factor &other,
                       const Factor &to) {
  if (!derivative)
    return {};
  Contraction product(op);
  Type element = getElementTypeOrSelf(op->getResult(0));
  Type type = withElement(to.value.getType(), element);
  derivative.value = convertLanes(sweep, derivative.value, element);
  Factor y{convertLanes(sweep, sweep.primal(other.value), element),
           other.dimensions};
  if (isContraction(product, of, y, to.dimensions) &&
      !sweep.program().request().getStrongZero()) {
    derivative = withoutLaneGuards(sweep, derivative);
    derivative = {contract(sweep, product, {derivative.value, of.dimensions}, y,
                           to.dimensions, type),
                  derivative.guard};
  } else {
    derivative = spreadLanes(sweep, derivative, of.dimensions, product.shape);
    derivative = scaleLanes(
        sweep, derivative, spread(sweep, y.value, y.dimensions, product.shape));
    derivative = sumLanes(sweep, derivative, to.dimensions, type);
  }
  derivative.value =
      convertLanes(sweep, derivative.value, getElementTypeOrSelf(to.value));
  return derivative;
}

namespace {
struct ContractionRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    if (hasScalableVectors(op))
      return describeOpaque(op);
    Behavior behavior(Behavior::Kind::Compute);
    behavior.addends = 0b100;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    Contraction product(op);
    Factor result{op->getResult(0), product.start.dimensions};
    Derivative total;
    if (product.start.value)
      total = sweep.tangent(product.start.value);
    for (auto [own, other] : {std::pair(&product.lhs, &product.rhs),
                              std::pair(&product.rhs, &product.lhs)})
      total = sweep.sum(
          total,
          term(sweep, op, sweep.tangent(own->value), *own, *other, result),
          result.value);
    sweep.setTangent(result.value, total);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Contraction product(op);
    Derivative adjoint = sweep.take(op->getResult(0));
    if (product.start.value)
      sweep.accumulate(product.start.value, adjoint);
    for (auto [own, other] : {std::pair(&product.lhs, &product.rhs),
                              std::pair(&product.rhs, &product.lhs)})
      if (sweep.isActive(own->value))
        sweep.accumulate(own->value,
                         term(sweep, op, adjoint, product.start, *other, *own));
  }

  unsigned cost(Operation *op) const override {
    constexpr int64_t most = 1 << 20;
    return std::min(most,
                    3 * ShapedType::getNumElements(Contraction(op).shape));
  }
};
} // namespace

const Rule *autodiff::contractionRule() {
  return ruleInstance<ContractionRule>();
}
