#include "Reloading.h"
#include "Synthesize.h"

#include "../Checkpoint/Checkpoints.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

Value ReverseSweep::restore(Value value) {
  if (isFreeToRemake(value))
    return clone(*value.getDefiningOp())->getResult(0);
  return records.find(value.getParentBlock())->second.restore(value);
}

Derivative ReverseSweep::take(Value value) {
  Derivative adjoint = adjoints.lookup(value);
  adjoints.erase(value);
  return adjoint;
}

void ReverseSweep::accumulate(Value value, Derivative adjoint) {
  if (adjoint && isActive(value))
    adjoints[value] = sum(adjoints.lookup(value), adjoint, value);
}

SmallVector<Value> ReverseSweep::flatten(const Slots &slots,
                                         ValueRange values) {
  SmallVector<Value> flat;
  for (auto [slot, value] : llvm::zip_equal(slots, values))
    if (slot.isActive)
      flattenDerivative(take(value), slot.type, flat);
  return flat;
}

SmallVector<Type> ReverseSweep::flatTypes(const Slots &slots) {
  SmallVector<Type> flat;
  for (const Slot &slot : slots)
    if (slot.isActive)
      flat.append({slot.type, IntegerType::get(slot.type.getContext(), 1)});
  return flat;
}

ValueRange ReverseSweep::bind(const Slots &slots, ValueRange values,
                              ValueRange flat) {
  for (auto [slot, value] : llvm::zip_equal(slots, values))
    if (slot.isActive)
      accumulate(value, takeDerivative(flat));
  return flat;
}

SmallVector<Value> ReverseSweep::activeCaptures(Operation *op) const {
  llvm::SetVector<Value> used;
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return llvm::filter_to_vector(used,
                                [&](Value value) { return isActive(value); });
}

Operation *ReverseSweep::unpackRecord(Block &block, Value tape) {
  auto pack = cast<PackOp>(forward.writers[&block]);
  auto unpack = UnpackOp::create(*this, TypeRange(), tape, pack.getSiteAttr());
  records.insert({pack->getBlock(), Record(pack, unpack)});
  return pack;
}

void ReverseSweep::readRecord(Block &block, Value index) {
  auto write = cast<TapeWriteOp>(forward.writers[&block]);
  Value tape = restore(write.getTape());
  auto read = TapeReadOp::create(*this, TypeRange(), tape, index,
                                 restore(write.getSize()), write.getSiteAttr());
  records.insert({write->getBlock(), Record(write, read)});
}

void ReverseSweep::emitBlock(Block &block) {
  Location outer = getLoc();
  Checkpoints *checkpoints = derivation().checkpoints.get();
  SmallVector<Operation *> ops = derivation().opsOf(block);
  for (Operation *op : llvm::reverse(ops))
    undoWrite(op, *this, /*isFirst=*/true);
  for (Operation *op : llvm::reverse(ops)) {
    undoWrite(op, *this, /*isFirst=*/false);
    setLoc(op->getLoc());
    if (!derivation().involves(op))
      continue;
    if (const auto *loop = checkpoints ? checkpoints->loopAt(op) : nullptr)
      checkpoints->reverse(*loop, *this);
    else
      findRule(op, derivation().symbols)->reverse(op, *this);
    if (derivation().options.checkFinite)
      checkAdjointsAreFinite(op, *this);
  }
  setLoc(outer);
}

void ReverseSweep::finish() {
  for (auto &[block, record] : records)
    record.commit();
}
