// Reductions of the lanes of a vector, with an optional start value.

#include "Common.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// One of the floats that are reduced.
struct Input {
  Value operand;
  int64_t offset;
};

/// The partial derivatives of a reduction, one for each input.
class Partials {
public:
  Partials(Sweep &sweep, Operation *op, Reduction kind);

  /// `derivative` times the partial derivative in the input `index`.
  Derivative scale(size_t index, Derivative derivative) const;

  SmallVector<Input> inputs;

private:
  void findProducts(ArrayRef<Value> values);
  void findShares(ArrayRef<Value> values, Value result);

  Sweep &sweep;
  Type type;
  SmallVector<Value> factors, conditions;
};

template <Reduction K>
struct ReductionRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    bool isFixed = llvm::all_of(op->getOperandTypes(), sizeOf);
    return isFixed ? Behavior::Kind::Compute : describeOpaque(op);
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    Value result = op->getResult(0);
    Partials partials(sweep, op, K);
    Derivative total;
    for (auto [index, input] : llvm::enumerate(partials.inputs)) {
      if (!sweep.tangent(input.operand))
        continue;
      Value whole =
          sweep.valueOf(sweep.tangent(input.operand), input.operand.getType());
      Value lane = extractBytes(sweep, whole, input.offset, result.getType());
      total = sweep.sum(total, partials.scale(index, {lane, {}}), result);
    }
    sweep.setTangent(result, total);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Derivative adjoint = sweep.take(op->getResult(0));
    if (!adjoint)
      return;
    Partials partials(sweep, op, K);
    llvm::MapVector<Value, Value> wholes;
    for (auto [index, input] : llvm::enumerate(partials.inputs)) {
      Value &whole = wholes[input.operand];
      Value lane = sweep.valueOf(partials.scale(index, adjoint),
                                 adjoint.value.getType());
      whole = insertBytes(
          sweep, whole ? whole : emitZero(sweep, input.operand.getType()),
          input.offset, lane);
    }
    for (auto [operand, whole] : wholes)
      sweep.accumulate(operand, {whole, adjoint.guard, /*isMasked=*/true});
  }

  unsigned cost(Operation *) const override { return 12; }
};
} // namespace

Partials::Partials(Sweep &sweep, Operation *op, Reduction kind)
    : sweep(sweep), type(op->getResult(0).getType()) {
  for (Value operand : op->getOperands())
    forEachScalar(operand.getType(), [&](Member lane) {
      inputs.push_back({operand, lane.offset});
    });
  factors.resize(inputs.size());
  conditions.resize(inputs.size());
  if (kind == Reduction::Sum)
    return;
  auto values = llvm::map_to_vector(inputs, [&](Input input) {
    return extractBytes(sweep, sweep.primal(input.operand), input.offset, type);
  });
  if (kind == Reduction::Product)
    findProducts(values);
  else // Found again, as a recomputed operand may round differently.
    findShares(values, sweep.repeat(op, sweep.primals(op->getOperands())));
}

/// The product of the other inputs, without dividing by one that may be zero.
void Partials::findProducts(ArrayRef<Value> values) {
  Value before = emitFloat(sweep, type, 1), after = before;
  for (auto [factor, value] : llvm::zip(factors, values)) {
    factor = before;
    before = arith::MulFOp::create(sweep, before, value);
  }
  for (auto [factor, value] : llvm::reverse(llvm::zip_equal(factors, values))) {
    factor = arith::MulFOp::create(sweep, factor, after);
    after = arith::MulFOp::create(sweep, after, value);
  }
}

/// The inputs that equal the result share the derivative equally.
void Partials::findShares(ArrayRef<Value> values, Value result) {
  Value count = emitFloat(sweep, type, 0);
  for (auto [condition, value] : llvm::zip(conditions, values)) {
    condition =
        arith::CmpFOp::create(sweep, arith::CmpFPredicate::OEQ, value, result);
    count =
        emitSum(sweep, count, arith::UIToFPOp::create(sweep, type, condition));
  }
  Value share = arith::DivFOp::create(sweep, emitFloat(sweep, type, 1), count);
  factors.assign(values.size(), share);
}

Derivative Partials::scale(size_t index, Derivative derivative) const {
  if (factors[index])
    derivative = {
        arith::MulFOp::create(sweep, derivative.value, factors[index]),
        derivative.guard};
  return sweep.restrict(derivative, conditions[index]);
}

const Rule *autodiff::reductionRule(Reduction kind) {
  if (kind == Reduction::Sum)
    return ruleInstance<ReductionRule<Reduction::Sum>>();
  if (kind == Reduction::Product)
    return ruleInstance<ReductionRule<Reduction::Product>>();
  return ruleInstance<ReductionRule<Reduction::Extreme>>();
}
