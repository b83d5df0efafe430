// On the device, the reverse sweep prefers to compute its counts and conditions
// again, so fusion must recognize them.

#include "Plan.h"

#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

bool autodiff::isSameValue(Value value, Value again, unsigned depth) {
  constexpr unsigned maxDepth = 16;
  if (isEqualConstantIntOrValue(value, again))
    return true;
  Operation *first = value.getDefiningOp(), *second = again.getDefiningOp();
  if (!second || depth == maxDepth || !isOnDevice(second))
    return false;
  auto isSame = [&](Value x, Value y) { return isSameValue(x, y, depth + 1); };
  // The counter of a fused loop is mirrored twice.
  if (isa<arith::SubIOp>(second))
    if (auto mirror = second->getOperand(1).getDefiningOp<arith::SubIOp>();
        mirror && mirror.getRhs() == value)
      return isSame(mirror.getLhs(), second->getOperand(0));
  return first && first->getName() == second->getName() &&
         first->getNumResults() == 1 && first->getNumRegions() == 0 &&
         value.getType() == again.getType() &&
         (isMemoryEffectFree(first) || first->hasAttr(stableLoadAttrName) ||
          nvvmName(first).starts_with("read.ptx.sreg.")) &&
         first->getPropertiesAsAttribute() ==
             second->getPropertiesAsAttribute() &&
         llvm::equal(first->getOperands(), second->getOperands(), isSame);
}
