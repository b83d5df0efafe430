// Merges the shadow accesses of a block that have the same address. Only
// accumulations may lie between them, and those commute wherever they go.

#include "Gather.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

template <typename X, typename Y>
static bool isSamePlace(X x, Y y) {
  return x.getShadow() == y.getShadow() && x.getIndices() == y.getIndices() &&
         x.getValue().getType() == y.getValue().getType();
}

static bool mayTouchShadows(Operation *op) {
  if (std::optional<Access> access = Access::of(op))
    return access->isShadow();
  return !isa<TapeReadOp, TapeWriteOp, UnpackOp>(op) && !isMemoryEffectFree(op);
}

/// Whether `add` undoes `clear`, as in the reverse of `y[i] += x`.
static bool putsBack(AccumulateOp add, ShadowStoreOp clear) {
  auto load = add.getValue().getDefiningOp<ShadowLoadOp>();
  return load && load->getNextNode() == clear && isSamePlace(load, clear) &&
         isSamePlace(add, clear) &&
         matchPattern(clear.getValue(), m_AnyZeroFloat());
}

void gather::mergeSameAddresses(Block &block) {
  // What has happened to shadows since they were last read or overwritten.
  ShadowStoreOp clear;
  DenseMap<Value, AccumulateOp> added;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto add = dyn_cast<AccumulateOp>(op);
    if (!add) {
      if (mayTouchShadows(&op)) {
        clear = dyn_cast<ShadowStoreOp>(op);
        added.clear();
      }
      continue;
    }
    if (clear && putsBack(add, clear)) {
      std::exchange(clear, {}).erase();
      add.erase();
      continue;
    }
    AccumulateOp earlier = std::exchange(added[add.getShadow()], add);
    if (!earlier || !isSamePlace(earlier, add))
      continue;
    Emitter b(add.getLoc(), add);
    add.getValueMutable().set(emitSum(b, earlier.getValue(), add.getValue()));
    earlier.erase();
  }
}
