#include "../OpenMP/Regions.h"
#include "Reloading.h"
#include "Split.h"
#include "Synthesize.h"

#include "../Checkpoint/Checkpoints.h"
#include "EnzymeMLIR/Rules/Tensors.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::autodiff;

Value ReverseSweep::restore(Value value) {
  if (isFreeToRemake(value))
    return clone(*value.getDefiningOp())->getResult(0);
  return records.find(value.getParentBlock())->second.restore(value);
}

Value ReverseSweep::shadow(Value value) {
  if (Value own = renewed.lookup({value, direction}))
    return own;
  llvm::SaveAndRestore scope(forward.direction, direction);
  return restore(forward.shadow(value));
}

Value ReverseSweep::globalShadow(size_t index) {
  llvm::SaveAndRestore scope(forward.direction, direction);
  return restore(forward.globalShadow(index));
}

Value ReverseSweep::recall(Operation *op, unsigned index) {
  llvm::SaveAndRestore scope(forward.direction, direction);
  return restore(forward.rememberedFor(op)[index]);
}

Derivative ReverseSweep::takeOwn(Value value, unsigned form) {
  Derivative adjoint = adjoints.lookup({value, form});
  adjoints.erase({value, form});
  return adjoint;
}

Derivative ReverseSweep::take(Value value) {
  Derivative all = takeOwn(value, packed);
  auto own = [&] { return takeOwn(value, direction); };
  if (isPacked())
    return sum(all, pack(value.getType(), own), value);
  if (all)
    forEachDirection([&] { accumulate(value, unpack(all)); });
  return own();
}

void ReverseSweep::accumulate(Value value, Derivative adjoint) {
  if (adjoint && isActive(value))
    adjoints[{value, direction}] = sum(adjoints.lookup({value, direction}),
                                       withoutGuard(*this, adjoint), value);
}

Derivatives ReverseSweep::takeAll(Value value) {
  Derivatives taken;
  forEachPart(value.getType(), [&] { taken.push_back(take(value)); });
  return taken;
}

void ReverseSweep::accumulateAll(Value value, ArrayRef<Derivative> adjoints) {
  forEachPart(value.getType(),
              [&] { accumulate(value, adjoints.consume_front()); });
}

SmallVector<Value> ReverseSweep::flatten(const Slots &slots,
                                         ValueRange values) {
  SmallVector<Value> flat;
  for (auto [slot, each] : llvm::zip_equal(slots, values))
    if (Value value = each; slot.isActive)
      forEachPart(slot.type, [&] {
        flattenDerivative(withShape(*this, take(value), value), value.getType(),
                          flat);
      });
  return flat;
}

ValueRange ReverseSweep::bind(const Slots &slots, ValueRange values,
                              ValueRange flat) {
  for (auto [slot, each] : llvm::zip_equal(slots, values))
    if (Value value = each; slot.isActive)
      forEachPart(slot.type, [&] { accumulate(value, takeDerivative(flat)); });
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

void ReverseSweep::emitRule(Operation *op) {
  const Rule *rule = findRule(op, derivation().symbols);
  openmp::emitAmongThreads(op, *this, [&] {
    applyRule(*rule, op, [&] { rule->reverse(op, *this); });
  });
  if (derivation().renewal)
    forEachDirection([&] { clearShadow(op, *this); });
}

void ReverseSweep::emitBlock(Block &block) {
  Location outer = getLoc();
  Checkpoints *checkpoints = derivation().checkpoints.get();
  SmallVector<Operation *> ops = derivation().opsOf(block);
  if (derivation().renewal)
    renewShadows(block, *this);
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
      emitRule(op);
    if (derivation().options.checkFinite)
      forEachDirection([&] { checkAdjointsAreFinite(op, *this); });
  }
  setLoc(outer);
}

void ReverseSweep::finish() {
  for (auto &[block, record] : records)
    record.commit();
}
