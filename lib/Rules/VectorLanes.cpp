// Moves derivatives between the lanes of vectors, and gives the rule of the ops
// that do no more than that.

#include "Vector.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::autodiff;

using vector::CombiningKind;

static bool hasLaneGuards(Derivative derivative) {
  return derivative.guard && isa<VectorType>(derivative.guard.getType());
}

Derivative autodiff::withoutLaneGuards(Sweep &sweep, Derivative derivative) {
  if (!hasLaneGuards(derivative))
    return derivative;
  return {sweep.valueOf(derivative, derivative.value.getType()), {}};
}

Derivative autodiff::spreadLanes(Sweep &sweep, Derivative derivative,
                                 ArrayRef<int64_t> dimensions,
                                 ArrayRef<int64_t> shape) {
  if (!derivative)
    return {};
  derivative.value = spread(sweep, derivative.value, dimensions, shape);
  if (hasLaneGuards(derivative))
    derivative.guard = spread(sweep, derivative.guard, dimensions, shape);
  return derivative;
}

Derivative autodiff::sumLanes(Sweep &sweep, Derivative derivative,
                              ArrayRef<int64_t> kept, Type type) {
  if (!derivative)
    return {};
  if (hasLaneGuards(derivative)) {
    Value any = reduce(sweep, CombiningKind::OR, derivative.guard, kept);
    derivative = {withoutLaneGuards(sweep, derivative).value,
                  reshape(sweep, any, withElement(type, sweep.getI1Type())),
                  /*isMasked=*/true};
  }
  derivative.value = reshape(
      sweep, reduce(sweep, CombiningKind::ADD, derivative.value, kept), type);
  return derivative;
}

Derivative autodiff::undoBroadcast(Sweep &sweep, Derivative adjoint,
                                   Type type) {
  if (!adjoint)
    return {};
  ArrayRef<int64_t> from = shapeOf(type), to = shapeOf(adjoint.value.getType());
  Dimensions kept =
      dimensionsFrom(llvm::size(to) - llvm::size(from), llvm::size(to));
  llvm::erase_if(kept, [&](int64_t dimension) {
    return from[dimension + from.size() - to.size()] != to[dimension];
  });
  return sumLanes(sweep, adjoint, kept, type);
}

Derivative autodiff::scaleLanes(Sweep &sweep, Derivative derivative,
                                Value factor) {
  if (!derivative)
    return {};
  Value d = derivative.value;
  Derivative scaled{
      arith::MulFOp::create(sweep, d, factor, arith::FastMathFlags::contract),
      derivative.guard};
  if (!sweep.program().request().getStrongZero())
    return scaled;
  Value isNumber = arith::CmpFOp::create(sweep, arith::CmpFPredicate::ORD,
                                         scaled.value, scaled.value);
  Value isNonZero = arith::CmpFOp::create(sweep, arith::CmpFPredicate::UNE, d,
                                          emitZero(sweep, d.getType()));
  return sweep.restrict(scaled,
                        arith::OrIOp::create(sweep, isNumber, isNonZero));
}

static Dimensions integersOf(ArrayAttr array) {
  return Dimensions(extractFromIntegerArrayAttr<int64_t>(array));
}

namespace {
/// Takes lanes back from the results of an op to one operand, and leaves zero
/// where that is not used. The lanes are adjoints, or their guards.
class Inverse {
public:
  Inverse(Sweep &sweep, OpOperand &operand, ValueRange results)
      : b(sweep), operand(operand.getOperandNumber()), results(results),
        result(results.front()),
        type(withElement(operand.get().getType(),
                         getElementTypeOrSelf(result))) {}

  Value of(Operation *op) const {
    using namespace vector;
    Value lanes = llvm::TypeSwitch<Operation *, Value>(op)
                      .Case<DeinterleaveOp, ExtractOp, ExtractStridedSliceOp,
                            FromElementsOp, InsertOp, InsertStridedSliceOp,
                            InterleaveOp, ShuffleOp, ToElementsOp, TransposeOp>(
                          [&](auto typed) { return undo(typed); })
                      .Default(result);
    return reshape(b, lanes, type);
  }

private:
  Value zeroLike(Value value) const {
    return emitZero(b,
                    withElement(value.getType(), getElementTypeOrSelf(type)));
  }

  /// One that is out of bounds gives poison, but would crash vector's folders.
  SmallVector<OpFoldResult> position(SmallVector<OpFoldResult> indices,
                                     VectorType vector) const {
    for (auto [index, size] : llvm::zip(indices, vector.getShape()))
      if (auto value = dyn_cast<Value>(index))
        index = b.createOrFold<arith::MinUIOp>(
            b.primal(value), arith::ConstantIndexOp::create(b, size - 1));
    return indices;
  }

  Value undo(vector::TransposeOp op) const {
    return b.createOrFold<vector::TransposeOp>(
        result, invertPermutationVector(op.getPermutation()));
  }

  Value undo(vector::ExtractOp op) const {
    return b.createOrFold<vector::InsertOp>(
        result, emitZero(b, type),
        position(op.getMixedPosition(), op.getSourceVectorType()));
  }

  Value undo(vector::InsertOp op) const {
    auto place = position(op.getMixedPosition(), op.getDestVectorType());
    if (operand == 0)
      return b.createOrFold<vector::ExtractOp>(result, place);
    return b.createOrFold<vector::InsertOp>(zeroLike(op.getValueToStore()),
                                            result, place);
  }

  Value undo(vector::ExtractStridedSliceOp op) const {
    Dimensions offsets = integersOf(op.getOffsets());
    offsets.resize(shapeOf(type).size(), 0);
    return b.createOrFold<vector::InsertStridedSliceOp>(
        result, emitZero(b, type), offsets, Dimensions(offsets.size(), 1));
  }

  Value undo(vector::InsertStridedSliceOp op) const {
    Dimensions offsets = integersOf(op.getOffsets());
    if (operand == 1)
      return b.createOrFold<vector::InsertStridedSliceOp>(
          zeroLike(op.getValueToStore()), result, offsets,
          integersOf(op.getStrides()));
    Dimensions sizes(offsets.size() - shapeOf(type).size(), 1);
    llvm::append_range(sizes, shapeOf(type));
    return b.createOrFold<vector::ExtractStridedSliceOp>(
        result, offsets, sizes, Dimensions(offsets.size(), 1));
  }

  Value undo(vector::InterleaveOp) const {
    return vector::DeinterleaveOp::create(b, result)->getResult(operand);
  }

  Value undo(vector::DeinterleaveOp) const {
    return vector::InterleaveOp::create(b, results[0], results[1]);
  }

  Value undo(vector::FromElementsOp) const {
    return b.createOrFold<vector::ExtractOp>(flattenLanes(b, result), operand);
  }

  Value undo(vector::ToElementsOp) const {
    return b.createOrFold<vector::FromElementsOp>(type, results);
  }

  /// The one op that may use a lane several times.
  Value undo(vector::ShuffleOp op) const {
    ArrayRef<int64_t> first = op.getV1VectorType().getShape();
    int64_t start = operand == 0 ? 0 : (first.empty() ? 1 : first.front());
    Value rows = emitZero(b, type);
    if (first.empty())
      rows = flattenLanes(b, rows);
    SmallVector<Value> sums(shapeOf(rows.getType()).front());
    for (auto [index, source] : llvm::enumerate(op.getMask())) {
      if (source < start || source - start >= llvm::size(ArrayRef(sums)))
        continue;
      Value row = b.createOrFold<vector::ExtractOp>(result, index);
      Value &sum = sums[source - start];
      if (sum && holdsFloat(type))
        row = emitSum(b, sum, row);
      else if (sum)
        row = b.createOrFold<arith::OrIOp>(sum, row);
      sum = row;
    }
    for (auto [index, sum] : llvm::enumerate(sums))
      if (sum)
        rows = b.createOrFold<vector::InsertOp>(sum, rows, index);
    return rows;
  }

  Sweep &b;
  unsigned operand;
  ValueRange results;
  Value result;
  Type type;
};

/// The derivatives on one side of an op, as lanes that it can move.
struct Side {
  Side(Sweep &sweep, ValueRange of, function_ref<Derivative(Value)> get);

  Derivative join(Sweep &sweep, Value value, Value lanes) const {
    Derivative joined = sweep.restrict({value, guard}, lanes);
    joined.isMasked = isMasked;
    return joined;
  }

  SmallVector<Value> values, guards;
  /// A scalar guard that all of them share, which stays out of `guards`.
  Value guard;
  bool isMasked = true;
  bool isZero = true;
  /// Some lane of `guards` may be false.
  bool isPartial = false;
};

struct Rearrangement : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Behavior::Kind::Compute;
  }
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};
} // namespace

Side::Side(Sweep &sweep, ValueRange of, function_ref<Derivative(Value)> get) {
  SmallVector<Derivative> all = llvm::map_to_vector(of, get);
  auto present =
      llvm::filter_to_vector(all, [](Derivative d) { return d.value; });
  isZero = present.empty();
  if (isZero)
    return;
  if (llvm::all_of(present, [&](Derivative d) {
        return d.guard == present.front().guard && !hasLaneGuards(d);
      }))
    guard = present.front().guard;
  for (auto [value, derivative] : llvm::zip(of, all)) {
    if (guard && derivative) {
      isMasked &= derivative.isMasked;
      derivative.guard = {};
    }
    isPartial |= !derivative || derivative.guard;
    values.push_back(sweep.valueOf(derivative, value.getType()));
    Value lanes = derivative.guard
                      ? derivative.guard
                      : emitBool(sweep, static_cast<bool>(derivative));
    guards.push_back(
        reshape(sweep, lanes, withElement(value.getType(), sweep.getI1Type())));
  }
}

/// The floats come first among the operands, and positions follow.
static OperandRange floatOperands(Operation *op) {
  return op->getOperands().take_front(
      llvm::count_if(op->getOperandTypes(), holdsFloat));
}

/// Emits `op` on other `lanes`, of any element type.
static ResultRange repeatOn(Sweep &sweep, Operation *op,
                            SmallVector<Value> lanes) {
  Type element = getElementTypeOrSelf(lanes.front());
  llvm::append_range(lanes,
                     sweep.primals(op->getOperands().drop_front(lanes.size())));
  Operation *copy = sweep.repeat(op, lanes).getDefiningOp();
  for (Value result : copy->getResults())
    result.setType(withElement(result.getType(), element));
  return copy->getResults();
}

LogicalResult Rearrangement::forward(Operation *op, ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  if (!sweep.hasTangents())
    return success();
  Side tangents(sweep, floatOperands(op),
                [&](Value operand) { return sweep.tangent(operand); });
  if (tangents.isZero)
    return success();
  SmallVector<Value> guards(op->getNumResults());
  if (tangents.isPartial)
    llvm::copy(repeatOn(sweep, op, tangents.guards), guards.begin());
  for (auto [result, value, guard] : llvm::zip(
           op->getResults(), repeatOn(sweep, op, tangents.values), guards))
    sweep.setTangent(result, tangents.join(sweep, value, guard));
  return success();
}

void Rearrangement::reverse(Operation *op, ReverseSweep &sweep) const {
  if (isa<vector::BroadcastOp>(op))
    return sweep.accumulate(op->getOperand(0),
                            undoBroadcast(sweep, sweep.take(op->getResult(0)),
                                          op->getOperand(0).getType()));
  Side adjoints(sweep, op->getResults(),
                [&](Value result) { return sweep.take(result); });
  if (adjoints.isZero)
    return;
  bool dropsLanes =
      isa<vector::ExtractOp, vector::ExtractStridedSliceOp, vector::InsertOp,
          vector::InsertStridedSliceOp, vector::ShuffleOp>(op);
  for (OpOperand &operand : op->getOpOperands()) {
    if (!holdsFloat(operand.get().getType()) || !sweep.isActive(operand.get()))
      continue;
    Value value = Inverse(sweep, operand, adjoints.values).of(op), used;
    if (dropsLanes || adjoints.isPartial)
      used = Inverse(sweep, operand, adjoints.guards).of(op);
    sweep.accumulate(operand.get(), adjoints.join(sweep, value, used));
  }
}

const Rule *autodiff::rearrangementRule() {
  return ruleInstance<Rearrangement>();
}
