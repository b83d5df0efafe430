#include "Reloading.h"
#include "Split.h"
#include "Synthesize.h"

#include "../Checkpoint/Checkpoints.h"
#include "EnzymeMLIR/Rules/Tensors.h"

using namespace mlir;
using namespace mlir::autodiff;

bool ForwardSweep::hasTangents() const { return !derivation().isReverse(); }

Value ForwardSweep::shadow(Value value) {
  Value known = shadows.lookup({value, direction});
  return known ? known : primal(value);
}

Value ForwardSweep::globalShadow(size_t index) {
  size_t count = derivation().shadowedGlobals().size() +
                 (activity().hasShadow(PointsTo::world) ? 1 : 0);
  return globalShadows[direction * count + index];
}

Derivative ForwardSweep::tangent(Value value) {
  if (auto all = tangents.find({value, packed}); all != tangents.end())
    return isPacked() ? all->second : unpack(all->second);
  auto own = [&] { return tangents.lookup({value, direction}); };
  return isPacked() ? pack(value.getType(), own) : own();
}

void ForwardSweep::setTangent(Value value, Derivative tangent) {
  tangents.erase({value, packed});
  tangents[{value, direction}] = withoutGuard(*this, tangent);
}

ArrayRef<Value> ForwardSweep::rememberedFor(Operation *op) const {
  auto own = remembered.find({op, direction});
  return own == remembered.end() ? remembered.at({op, 0}) : own->second;
}

Operation *ForwardSweep::clonePrimal(Operation *op) {
  if (primalCopy && !isFirstDirection() && !isPacked())
    return primalCopy;
  Operation *copy = primalCopy = clone(*op, primalMap);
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

LogicalResult ForwardSweep::emitRule(Operation *op) {
  const Rule *rule = findRule(op, derivation().symbols);
  LogicalResult result = success();
  primalCopy = nullptr;
  applyRule(*rule, op, [&] {
    if (succeeded(result))
      result = rule->forward(op, *this);
  });
  return result;
}

LogicalResult ForwardSweep::emitBlock(Block &block) {
  Location outer = getLoc();
  Checkpoints *checkpoints = derivation().checkpoints.get();
  for (Operation *op : derivation().opsOf(block)) {
    setLoc(op->getLoc());
    claimPointers(op, *this);
    prepareReloads(op, *this);
    warnIfReplacing(op, *this);
    if (checkpoints && checkpoints->handles(op)) {
      if (failed(checkpoints->forward(op, *this)))
        return failure();
    } else if (!derivation().involves(op)) {
      clonePrimal(op);
    } else if (failed(emitRule(op))) {
      return failure();
    } else if (derivation().options.checkFinite) {
      forEachDirection([&] { checkTangentsAreFinite(op, *this); });
    }
    finishReload(op, *this);
  }
  setLoc(outer);
  return success();
}

SmallVector<Value> ForwardSweep::flatten(const Slots &slots,
                                         ValueRange values) {
  SmallVector<Value> flat;
  for (auto [slot, each] : llvm::zip_equal(slots, values)) {
    Value value = each;
    flat.push_back(primal(value));
    if (slot.hasShadow)
      forEachDirection([&] { flat.push_back(shadow(value)); });
    if (slot.isActive && hasTangents())
      forEachPart(value.getType(), [&] {
        flattenDerivative(withShape(*this, tangent(value), value),
                          value.getType(), flat);
      });
  }
  return flat;
}

SmallVector<Type> ForwardSweep::flatTypes(const Slots &slots) {
  SmallVector<Type> flat;
  for (const Slot &slot : slots) {
    flat.append(slot.hasShadow ? 1 + width() : 1, slot.type);
    if (hasTangents())
      llvm::append_range(flat, derivativeTypes({slot}));
  }
  return flat;
}

ValueRange ForwardSweep::bind(const Slots &slots, ValueRange values,
                              ValueRange flat) {
  for (auto [slot, each] : llvm::zip_equal(slots, values)) {
    Value value = each;
    setPrimal(value, flat[0]);
    if (slot.hasShadow)
      forEachDirection([&] { setShadow(value, flat[1 + direction]); });
    flat = flat.drop_front(slot.hasShadow ? 1 + width() : 1);
    if (slot.isActive && hasTangents())
      forEachPart(slot.type, [&] { setTangent(value, takeDerivative(flat)); });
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
