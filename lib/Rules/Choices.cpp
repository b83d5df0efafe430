// Ops that choose between values at run time.

#include "Common.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::autodiff;

static Value negate(Emitter &b, Value condition) {
  Value zero = emitZero(b, condition.getType());
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, condition,
                                       zero);
}

/// `condition ? a : b` for derivatives, of which either may be zero.
static Derivative choose(Sweep &sweep, Value condition, Derivative a,
                         Derivative b) {
  if (!a || !b) {
    Derivative only = a ? a : b;
    Value taken = a ? condition : negate(sweep, condition);
    // Its own guard may be poison when it is not taken, so that comes second.
    return sweep.restrict(sweep.restrict({only.value, {}}, taken), only.guard);
  }
  Derivative chosen{arith::SelectOp::create(sweep, condition, a.value, b.value),
                    {},
                    (a.isMasked || !a.guard) && (b.isMasked || !b.guard)};
  if (!a.guard && !b.guard)
    return chosen;
  Value first = a.guard ? a.guard : emitBool(sweep, true);
  Value second = b.guard ? b.guard : emitBool(sweep, true);
  sweep.matchShapes(condition, first);
  sweep.matchShapes(first, second);
  sweep.matchShapes(condition, first);
  chosen.guard = arith::SelectOp::create(sweep, condition, first, second);
  return chosen;
}

Behavior SelectRule::describe(Operation *op, SymbolTableCollection &) const {
  Behavior behavior(Behavior::Kind::Move);
  for (Value arm : op->getOperands().drop_front())
    behavior.pieces.push_back({arm, 0, 0, sizeOf(arm.getType())});
  return behavior;
}

LogicalResult SelectRule::forward(Operation *op, ForwardSweep &sweep) const {
  Value result = op->getResult(0);
  sweep.clonePrimal(op);
  if (sweep.needsShadow(result))
    sweep.cloneShadow(op);
  if (sweep.hasTangents() && sweep.isActive(result))
    sweep.setTangent(result, choose(sweep, sweep.primal(op->getOperand(0)),
                                    sweep.tangent(op->getOperand(1)),
                                    sweep.tangent(op->getOperand(2))));
  return success();
}

void SelectRule::reverse(Operation *op, ReverseSweep &sweep) const {
  Derivative adjoint = sweep.take(op->getResult(0));
  if (!adjoint)
    return;
  Value condition = sweep.primal(op->getOperand(0));
  if (sweep.isActive(op->getOperand(1)))
    sweep.accumulate(op->getOperand(1), sweep.restrict(adjoint, condition));
  if (sweep.isActive(op->getOperand(2)))
    sweep.accumulate(op->getOperand(2),
                     sweep.restrict(adjoint, negate(sweep, condition)));
}

Behavior DynamicLaneRule::describe(Operation *op,
                                   SymbolTableCollection &) const {
  auto type = cast<VectorType>(parts(op).vector.getType());
  if (type.getRank() != 1 || type.isScalable() || holdsPointer(type))
    return describeOpaque(op);
  return holdsFloat(type) ? Behavior::Kind::Compute
                          : Behavior::Kind::IntegerMath;
}

namespace {
/// Moves derivatives between a scalar and one lane of a vector.
class Lane {
public:
  Lane(Sweep &sweep, const DynamicLaneRule::Parts &parts)
      : sweep(sweep), type(cast<VectorType>(parts.vector.getType())),
        position(castInteger(sweep, sweep.primal(parts.position),
                             sweep.getIndexType())) {
    // Any other lane gives poison, but would crash the folders of vector ops.
    Value last =
        arith::ConstantIndexOp::create(sweep, type.getNumElements() - 1);
    position = sweep.createOrFold<arith::MinUIOp>(cast<Value>(position), last);
  }

  /// True in this lane only.
  Value mask() const {
    auto flags = VectorType::get(type.getShape(), sweep.getI1Type());
    return vector::InsertOp::create(sweep, emitBool(sweep, true),
                                    emitZero(sweep, flags), position);
  }

  Derivative read(Derivative whole) const {
    auto extract = [&](Value value) -> Value {
      if (!value || !isa<VectorType>(value.getType()))
        return value;
      return vector::ExtractOp::create(sweep, value, position);
    };
    return {extract(whole.value), extract(whole.guard), whole.isMasked};
  }

  Derivative broadcast(Derivative scalar) const {
    if (scalar)
      scalar.value = vector::BroadcastOp::create(sweep, type, scalar.value);
    return scalar;
  }

private:
  Sweep &sweep;
  VectorType type;
  OpFoldResult position;
};
} // namespace

LogicalResult DynamicLaneRule::forward(Operation *op,
                                       ForwardSweep &sweep) const {
  if (sweep.behavior(op).kind != Behavior::Kind::Compute)
    return IntegerMathRule().forward(op, sweep);
  sweep.clonePrimal(op);
  if (!sweep.hasTangents())
    return success();
  Parts operands = parts(op);
  Lane lane(sweep, operands);
  Derivative whole = sweep.tangent(operands.vector);
  sweep.setTangent(
      op->getResult(0),
      operands.inserted
          ? choose(sweep, lane.mask(),
                   lane.broadcast(sweep.tangent(operands.inserted)), whole)
          : lane.read(whole));
  return success();
}

void DynamicLaneRule::reverse(Operation *op, ReverseSweep &sweep) const {
  if (sweep.behavior(op).kind != Behavior::Kind::Compute)
    return IntegerMathRule().reverse(op, sweep);
  Derivative adjoint = sweep.take(op->getResult(0));
  if (!adjoint)
    return;
  Parts operands = parts(op);
  Lane lane(sweep, operands);
  if (!operands.inserted)
    return sweep.accumulate(
        operands.vector, sweep.restrict(lane.broadcast(adjoint), lane.mask()));
  sweep.accumulate(operands.inserted, lane.read(adjoint));
  sweep.accumulate(operands.vector,
                   sweep.restrict(adjoint, negate(sweep, lane.mask())));
}
