#include "EnzymeMLIR/Rules/Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Never `nnan` or `ninf`, whatever the primal has: a guarded derivative may be
/// either.
static constexpr auto flags = arith::FastMathFlags::contract;

Term Term::constant(double number) const {
  Type type = isPacked ? getElementTypeOrSelf(value) : value.getType();
  return {builder, emitFloat(*builder, type, number)};
}

Term Term::to(Type type) const {
  if (isPacked)
    type = cast<VectorType>(value.getType()).clone(type);
  Type from = getElementTypeOrSelf(value), element = getElementTypeOrSelf(type);
  if (from == element)
    return *this;
  if (!isa<FloatType>(from)) {
    auto vector = dyn_cast<VectorType>(value.getType());
    Value converted = arith::SIToFPOp::create(
        *builder, vector ? vector.clone(element) : element, value);
    if (converted.getType() != type)
      converted = vector::BroadcastOp::create(*builder, type, converted);
    return {builder, converted};
  }
  if (from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return {builder, arith::ExtFOp::create(*builder, type, value)};
  return {builder, arith::TruncFOp::create(*builder, type, value)};
}

/// Repeats whichever of the two is a scalar, if the other is a vector.
static void matchShapes(Term &a, Term &b) {
  for (auto [scalar, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    Type type = scalar->value.getType();
    auto shape = dyn_cast<VectorType>(other->value.getType());
    if (shape && !isa<VectorType>(type))
      scalar->value = a.builder->createOrFold<vector::BroadcastOp>(
          shape.clone(type), scalar->value);
  }
}

template <typename OpT>
static Term binary(Term a, Term b) {
  matchShapes(a, b);
  return {a.builder, OpT::create(*a.builder, a.value, b.value, flags)};
}

static Term compare(arith::CmpFPredicate predicate, Term a, Term b) {
  matchShapes(a, b);
  return {a.builder,
          a.builder->createOrFold<arith::CmpFOp>(predicate, a.value, b.value)};
}

namespace mlir::autodiff {
Term operator-(Term a) { return a.apply<arith::NegFOp>(); }
Term operator+(Term a, Term b) { return binary<arith::AddFOp>(a, b); }
Term operator-(Term a, Term b) { return binary<arith::SubFOp>(a, b); }
Term operator*(Term a, Term b) { return binary<arith::MulFOp>(a, b); }
Term operator/(Term a, Term b) { return binary<arith::DivFOp>(a, b); }
Term operator|(Term a, Term b) {
  matchShapes(a, b);
  return {a.builder, a.builder->createOrFold<arith::OrIOp>(a.value, b.value)};
}
Term operator==(Term a, Term b) {
  return compare(arith::CmpFPredicate::OEQ, a, b);
}
Term operator>(Term a, Term b) {
  return compare(arith::CmpFPredicate::OGT, a, b);
}
Term operator!=(Term a, Term b) {
  return compare(arith::CmpFPredicate::UNE, a, b);
}
} // namespace mlir::autodiff

Term autodiff::select(Term condition, Term a, Term b) {
  return condition.apply<arith::SelectOp>(a, b);
}

Term Partial::x(unsigned index) const {
  return {&sweep, sweep.primal(op->getOperand(index))};
}

Term Partial::y(unsigned index) const {
  return {&sweep, sweep.primal(op->getResult(index))};
}

bool Partial::isOne(unsigned index) const {
  return matchPattern(op->getOperand(index), m_OneFloat());
}

Term Partial::again(Term first) const {
  if (first.isPacked) {
    auto own = [&] {
      Term part{&sweep, sweep.unpack({first.value, {}}).value};
      return Derivative{again(part).value, {}};
    };
    return {&sweep, sweep.pack(target, own).value};
  }
  SmallVector<Value> operands{first.value};
  llvm::append_range(operands, sweep.primals(op->getOperands().drop_front()));
  return {&sweep, sweep.repeat(op, operands)};
}

Behavior ElementwiseRule::describe(Operation *op,
                                   SymbolTableCollection &) const {
  if (!llvm::all_of(op->getResultTypes(), sizeOf))
    return describeOpaque(op);
  Behavior behavior(Behavior::Kind::Compute);
  behavior.addends = addends;
  return behavior;
}

static Derivative scale(Sweep &sweep, Formula formula, Partial partial,
                        Derivative derivative) {
  if (!derivative)
    return {};
  Term d{&sweep, derivative.value, sweep.isPacked()};
  Derivative scaled{formula(partial, d).value, derivative.guard};
  if (scaled.value == derivative.value && partial.conditions.empty())
    return derivative;
  if (scaled && sweep.program().request().getStrongZero()) {
    Value isNumber = arith::CmpFOp::create(sweep, arith::CmpFPredicate::ORD,
                                           scaled.value, scaled.value);
    partial.onlyIf((d != d.constant(0)) | Term{&sweep, isNumber});
  }
  for (Value condition : partial.conditions)
    scaled = sweep.restrict(scaled, condition);
  return scaled;
}

Derivative ElementwiseRule::scaleByShared(Sweep &sweep, OpResult result,
                                          Derivative derivative) const {
  if (!shared)
    return derivative;
  Partial partial(sweep, result.getOwner(), 0, result.getResultNumber(),
                  result.getType());
  return scale(sweep, shared, partial, derivative);
}

LogicalResult ElementwiseRule::forward(Operation *op,
                                       ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  for (OpResult result : op->getResults()) {
    if (!sweep.hasTangents() || !sweep.isActive(result))
      continue;
    Derivative total;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!holdsFloat(operand.get().getType()))
        continue;
      Partial partial(sweep, op, operand.getOperandNumber(),
                      result.getResultNumber(), result.getType());
      total = sweep.sum(
          total, scale(sweep, formula, partial, sweep.tangent(operand.get())),
          result);
    }
    sweep.setTangent(result, scaleByShared(sweep, result, total));
  }
  return success();
}

void ElementwiseRule::reverse(Operation *op, ReverseSweep &sweep) const {
  for (OpResult result : op->getResults()) {
    Derivative adjoint = scaleByShared(sweep, result, sweep.take(result));
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (!holdsFloat(value.getType()) || !sweep.isActive(value))
        continue;
      Partial partial(sweep, op, operand.getOperandNumber(),
                      result.getResultNumber(), value.getType());
      sweep.accumulate(value, scale(sweep, formula, partial, adjoint));
    }
  }
}
