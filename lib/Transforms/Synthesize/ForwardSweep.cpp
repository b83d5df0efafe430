#include "Reloading.h"
#include "Synthesize.h"

#include "../Checkpoint/Checkpoints.h"

using namespace mlir;
using namespace mlir::autodiff;

bool ForwardSweep::hasTangents() const { return !derivation().isReverse(); }

Value ForwardSweep::shadow(Value value) {
  Value known = shadows.lookup(value);
  return known ? known : primal(value);
}

Operation *ForwardSweep::clonePrimal(Operation *op) {
  Operation *copy = clone(*op, primalMap);
  // An earlier derivative's findings do not hold for this one.
  copy->removeDiscardableAttr(stableLoadAttrName);
  if (!hasTangents() && overwrites().isStable(op))
    copy->setDiscardableAttr(stableLoadAttrName, getUnitAttr());
  if (!hasTangents() && derivation().options.remarks)
    if (Operation *culprit = overwrites().findOverwriter(op))
      copy->setDiscardableAttr(overwrittenAttrName,
                               LocationAttr(culprit->getLoc()));
  return copy;
}

Operation *ForwardSweep::cloneShadow(Operation *op) {
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, shadow(operand));
  Operation *copy = clone(*op, operands);
  setShadow(op->getResult(0), copy->getResult(0));
  return copy;
}

LogicalResult ForwardSweep::emitBlock(Block &block) {
  Location outer = getLoc();
  Checkpoints *checkpoints = derivation().checkpoints.get();
  for (Operation *op : derivation().opsOf(block)) {
    setLoc(op->getLoc());
    prepareReloads(op, *this);
    if (checkpoints && checkpoints->handles(op)) {
      if (failed(checkpoints->forward(op, *this)))
        return failure();
    } else if (!derivation().involves(op)) {
      clonePrimal(op);
    } else if (failed(findRule(op, derivation().symbols)->forward(op, *this))) {
      return failure();
    } else if (derivation().options.checkFinite) {
      checkTangentsAreFinite(op, *this);
    }
    finishReload(op, *this);
  }
  setLoc(outer);
  return success();
}

SmallVector<Value> ForwardSweep::flatten(const Slots &slots,
                                         ValueRange values) {
  SmallVector<Value> flat;
  for (auto [slot, value] : llvm::zip_equal(slots, values)) {
    flat.push_back(primal(value));
    if (slot.hasShadow)
      flat.push_back(shadow(value));
    if (slot.isActive && hasTangents())
      flattenDerivative(tangent(value), slot.type, flat);
  }
  return flat;
}

SmallVector<Type> ForwardSweep::flatTypes(const Slots &slots) {
  SmallVector<Type> flat;
  for (const Slot &slot : slots) {
    flat.append(slot.hasShadow ? 2 : 1, slot.type);
    if (slot.isActive && hasTangents())
      flat.append({slot.type, getI1Type()});
  }
  return flat;
}

ValueRange ForwardSweep::bind(const Slots &slots, ValueRange values,
                              ValueRange flat) {
  for (auto [slot, value] : llvm::zip_equal(slots, values)) {
    setPrimal(value, flat[0]);
    if (slot.hasShadow)
      setShadow(value, flat[1]);
    flat = flat.drop_front(slot.hasShadow ? 2 : 1);
    if (slot.isActive && hasTangents())
      setTangent(value, takeDerivative(flat));
  }
  return flat;
}

Value ForwardSweep::packRecord(Block &block) {
  auto pack = PackOp::create(*this, arena, ValueRange(),
                             getI64IntegerAttr(derivation().nextSite()));
  writers[&block] = pack;
  return pack;
}

void ForwardSweep::writeRecord(Block &block, Value tape, Value index,
                               Value size) {
  writers[&block] =
      TapeWriteOp::create(*this, tape, index, size, ValueRange(),
                          getI64IntegerAttr(derivation().nextSite()));
}
