// An atomic update of a float in a memref. The primal stays atomic; its shadow
// belongs to one request, and is updated plainly.

#include "Atomic.h"

#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Support/Device.h"
#include "OpenMP/OpenMP.h"
#include "Threads/Threads.h"
#include "Vector.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

using Update = arith::AtomicRMWKind;

/// Multiplies by the partial derivative of what is stored in `of`: the op's
/// operand, or its result, which is what was there before.
static Derivative scale(Sweep &sweep, memref::AtomicRMWOp op, Value of,
                        Derivative derivative) {
  Value other = of == op.getValue() ? op.getResult() : op.getValue();
  if (!derivative || op.getKind() == Update::addf)
    return derivative;
  if (op.getKind() == Update::assign)
    return of == op.getValue() ? derivative : Derivative();
  other = sweep.primal(other);
  if (op.getKind() == Update::mulf)
    return scaleLanes(sweep, derivative, other);
  // A tie of a maximum or a minimum is split evenly.
  Value own = sweep.primal(of);
  auto equals = [&](Value rival) -> Value {
    return arith::CmpFOp::create(sweep, arith::CmpFPredicate::OEQ, own, rival);
  };
  Value half = emitFloat(sweep, op.getType(), 0.5);
  Value whole = emitFloat(sweep, op.getType(), 1);
  Value share = arith::SelectOp::create(sweep, equals(other), half, whole);
  Value wins = equals(
      arith::getReductionOp(op.getKind(), sweep, sweep.getLoc(), own, other));
  return sweep.restrict(scaleLanes(sweep, derivative, share), wins);
}

/// Replaces the derivative in the shadow by what `update` makes of it, and
/// returns the old one.
static Derivative exchange(Sweep &sweep, memref::AtomicRMWOp op,
                           function_ref<Derivative(Derivative)> update) {
  if (!sweep.needsShadow(op.getMemref()))
    return {};
  Type type = op.getType();
  ShadowMemory shadow = sweep.locate(op.getMemref());
  auto inShadow = [&] {
    auto place = ShadowAddress::of(sweep, sweep.behavior(op), shadow.pointer);
    Value old = place.load(sweep, type);
    place.store(sweep, sweep.valueOf(update({old, {}}), type));
    return old;
  };
  return {emitChoice(sweep, shadow.exists, type, inShadow,
                     [&] { return emitZero(sweep, type); }),
          shadow.exists, /*isMasked=*/true};
}

namespace {
struct AtomicRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto update = cast<memref::AtomicRMWOp>(op);
    Behavior behavior(Behavior::Kind::Arrays);
    behavior.address = update.getMemref();
    behavior.indices = update.getIndices();
    behavior.value = update.getValue();
    behavior.arrays.push_back({behavior.address, update.getType(),
                               /*isScalar=*/false, /*isWritten=*/true});
    behavior.isVolatile = true;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    auto update = cast<memref::AtomicRMWOp>(op);
    Value value = update.getValue(), old = update.getResult();
    Derivative added = scale(sweep, update, value, sweep.tangent(value));
    sweep.setTangent(old, exchange(sweep, update, [&](Derivative before) {
                       return sweep.sum(scale(sweep, update, old, before),
                                        added, old);
                     }));
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    auto update = cast<memref::AtomicRMWOp>(op);
    Value value = update.getValue(), old = update.getResult();
    Derivative read = sweep.take(old);
    Derivative stored = exchange(sweep, update, [&](Derivative after) {
      return sweep.sum(scale(sweep, update, old, after), read, old);
    });
    if (sweep.isActive(value))
      sweep.accumulate(value, scale(sweep, update, value, stored));
  }
};
} // namespace

const Rule *autodiff::findAtomicRule(Operation *op, SymbolTableCollection &) {
  if (op->hasAttr(openmp::unorderedAttrName))
    return openmp::unorderedSumRule();
  if (isOnDevice(op))
    return findAtomicAddRule(op);
  return holdsFloat(op->getResult(0).getType()) ? ruleInstance<AtomicRule>()
                                                : nullptr;
}
