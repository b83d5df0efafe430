// The sums that a thread makes on its own: in a register, and in memory.

#include "Sums.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The ops in one address that are moved.
static constexpr int maxOps = 64;

void autodiff::makePlain(AccumulateOp add) {
  Emitter b(add.getLoc(), add);
  Value old = ShadowLoadOp::create(b, add.getValue().getType(), add.getShadow(),
                                   add.getIndices(), add.getAlignmentAttr());
  ShadowStoreOp::create(b, emitSum(b, old, add.getValue()), add.getShadow(),
                        add.getIndices(), add.getAlignmentAttr());
  add.erase();
}

static bool isKnownBefore(Value value, Operation *outer, int &budget) {
  if (!outer->isAncestor(value.getParentBlock()->getParentOp()))
    return true;
  Operation *op = value.getDefiningOp();
  --budget;
  return op && budget > 0 && op->getNumRegions() == 0 &&
         (isPure(op) || LaunchQuery::of(op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isKnownBefore(operand, outer, budget);
         });
}

bool autodiff::hasAddressBefore(AccumulateOp add, Operation *outer) {
  for (Operation *op = add; op != outer; op = op->getParentOp())
    if (!isa<scf::ForOp, scf::IfOp>(op->getParentOp()))
      return false;
  int budget = maxOps;
  return llvm::all_of(add->getOperands().drop_front(), [&](Value operand) {
    return isKnownBefore(operand, outer, budget);
  });
}

static void moveBefore(ValueRange values, Operation *outer) {
  for (Value value : values) {
    Operation *op = value.getDefiningOp();
    if (!op || !outer->isAncestor(op))
      continue;
    moveBefore(op->getOperands(), outer);
    op->moveBefore(outer);
  }
}

void autodiff::moveAddressBefore(AccumulateOp add, Operation *outer) {
  moveBefore(add->getOperands().drop_front(), outer);
}

Block *autodiff::findLoopToLeave(const ArrayAccess &sum,
                                 const KernelAccesses &accesses,
                                 const Owners &owners,
                                 const DenseSet<Operation *> &owned) {
  const DeviceKernel &kernel = accesses.kernel;
  SmallVector<Operation *> obstacles = accesses.others;
  // Past a barrier, the sum also meets what other threads do after the loop.
  bool mayPassBarriers =
      kernel.isWhole && accesses.others.empty() && !owned.contains(sum.op);
  for (const ArrayAccess &other : accesses.all) {
    if (other.isPrimal || owners.areApart(sum, other))
      continue;
    if (!other.isAdd())
      obstacles.push_back(other.op);
    mayPassBarriers &= other.isAdd() && !owned.contains(other.op);
  }
  if (!mayPassBarriers || sum.scope != Scope::Grid)
    llvm::append_range(obstacles, accesses.syncs);
  Block *body = nullptr;
  for (auto loop = sum.op->getParentOfType<scf::ForOp>();
       loop && hasAddressBefore(cast<AccumulateOp>(sum.op), loop) &&
       llvm::none_of(obstacles,
                     [&](Operation *op) { return kernel.isInside(op, loop); });
       loop = loop->getParentOfType<scf::ForOp>())
    body = loop.getBody();
  return body;
}
