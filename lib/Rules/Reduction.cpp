// Reductions of a vector along some dimensions, with an optional start value.

#include "Vector.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// The operands of a reduction, in any dialect.
struct Operands {
  explicit Operands(Operation *op);

  Value source, start;
  ArrayRef<int64_t> shape;
  Dimensions kept, reduced;
};

/// Multiplies by `factor` where `condition` holds. Either may be null.
struct Slope {
  Derivative scale(Sweep &sweep, Derivative derivative) const {
    if (factor)
      derivative = scaleLanes(sweep, derivative, factor);
    return sweep.restrict(derivative, condition);
  }

  Value factor, condition;
};

struct Slopes {
  Slope source, start;
};
} // namespace

Operands::Operands(Operation *op) : source(op->getOperand(0)) {
  if (op->getNumOperands() == 2)
    start = op->getOperand(1);
  if (!isa<VectorType>(source.getType()))
    std::swap(source, start);
  shape = shapeOf(source.getType());
  auto partial = dyn_cast<vector::MultiDimReductionOp>(op);
  for (int64_t dimension : dimensionsFrom(0, llvm::size(shape)))
    (!partial || partial.isReducedDim(dimension) ? reduced : kept)
        .push_back(dimension);
}

/// The product of the other inputs, without dividing by one that may be zero.
static Slopes findProducts(Sweep &sweep, const Operands &in, Type result) {
  // Each row holds one factor of every product.
  Dimensions order = in.reduced;
  llvm::append_range(order, in.kept);
  Value sorted =
      reduce(sweep, vector::CombiningKind::MUL, sweep.primal(in.source), order);
  SmallVector<int64_t> shape(shapeOf(result));
  int64_t count =
      ShapedType::getNumElements(in.shape) / ShapedType::getNumElements(shape);
  shape.insert(shape.begin(), count);
  Value rows = reshape(sweep, sorted,
                       VectorType::get(shape, getElementTypeOrSelf(result)));
  auto times = [&](Value product, int64_t row) -> Value {
    return arith::MulFOp::create(
        sweep, product, sweep.createOrFold<vector::ExtractOp>(rows, row));
  };
  SmallVector<Value> before{emitFloat(sweep, result, 1)};
  for (int64_t row : llvm::seq(count))
    before.push_back(times(before.back(), row));
  Value after = in.start ? sweep.primal(in.start) : before.front();
  Value others = emitZero(sweep, rows.getType());
  for (int64_t row : llvm::reverse(llvm::seq(count))) {
    others = vector::InsertOp::create(
        sweep, arith::MulFOp::create(sweep, before[row], after), others, row);
    after = times(after, row);
  }
  others = reshape(sweep, others, sorted.getType());
  return {{spread(sweep, others, order, in.shape), {}}, {before.back(), {}}};
}

/// The inputs that equal the result share the derivative equally.
static Slopes findShares(Sweep &sweep, const Operands &in, Value result) {
  auto equals = [&](Value operand, Value winner) -> Value {
    return arith::CmpFOp::create(sweep, arith::CmpFPredicate::OEQ,
                                 sweep.primal(operand), winner);
  };
  // Halves cannot count far.
  Type element = getElementTypeOrSelf(result);
  Type counter =
      element.getIntOrFloatBitWidth() < 32 ? sweep.getF32Type() : element;
  auto asNumber = [&](Value flags) -> Value {
    return arith::UIToFPOp::create(sweep, withElement(flags.getType(), counter),
                                   flags);
  };
  Value wins = equals(in.source, spread(sweep, result, in.kept, in.shape));
  Value count =
      reduce(sweep, vector::CombiningKind::ADD, asNumber(wins), in.kept);
  Value startWins;
  if (in.start) {
    startWins = equals(in.start, result);
    count = emitSum(sweep, count, asNumber(startWins));
  }
  Value share = convertLanes(
      sweep,
      arith::DivFOp::create(sweep, emitFloat(sweep, count.getType(), 1), count),
      element);
  return {{spread(sweep, share, in.kept, in.shape), wins}, {share, startWins}};
}

static Slopes findSlopes(Sweep &sweep, Operation *op, Reduction kind) {
  if (kind == Reduction::Sum)
    return {};
  if (kind == Reduction::Product)
    return findProducts(sweep, Operands(op), op->getResult(0).getType());
  // Found again, as a recomputed operand may round differently.
  return findShares(sweep, Operands(op),
                    sweep.repeat(op, sweep.primals(op->getOperands())));
}

namespace {
template <Reduction K>
struct ReductionRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return hasScalableVectors(op) ? describeOpaque(op)
                                  : Behavior::Kind::Compute;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    Value result = op->getResult(0);
    Operands in(op);
    Slopes slopes = findSlopes(sweep, op, K);
    Derivative total =
        sumLanes(sweep, slopes.source.scale(sweep, sweep.tangent(in.source)),
                 in.kept, result.getType());
    if (in.start)
      total = sweep.sum(
          total, slopes.start.scale(sweep, sweep.tangent(in.start)), result);
    sweep.setTangent(result, total);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Derivative adjoint = sweep.take(op->getResult(0));
    if (!adjoint)
      return;
    Operands in(op);
    Slopes slopes = findSlopes(sweep, op, K);
    sweep.accumulate(
        in.source, slopes.source.scale(
                       sweep, spreadLanes(sweep, adjoint, in.kept, in.shape)));
    if (in.start)
      sweep.accumulate(in.start, slopes.start.scale(sweep, adjoint));
  }

  unsigned cost(Operation *) const override { return 12; }
};
} // namespace

const Rule *autodiff::reductionRule(Reduction kind) {
  if (kind == Reduction::Sum)
    return ruleInstance<ReductionRule<Reduction::Sum>>();
  if (kind == Reduction::Product)
    return ruleInstance<ReductionRule<Reduction::Product>>();
  return ruleInstance<ReductionRule<Reduction::Extreme>>();
}
