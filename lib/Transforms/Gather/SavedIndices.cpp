// The planner saves an index such as `(j + n - 1) % n`, since dividing is slow.
// The interior of a loop needs no division, but has to see the formula.

#include "Gather.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

static constexpr size_t maxOps = 16;

/// The one op that writes to `tape`, if all its uses can be seen.
static TapeWriteOp soleWriter(TapeNewOp tape) {
  TapeWriteOp writer;
  SmallVector<Operation *> pending(tape->getUsers());
  while (!pending.empty()) {
    Operation *user = pending.pop_back_val();
    if (isa<TapeSliceOp>(user))
      llvm::append_range(pending, user->getUsers());
    else if (isa<TapeWriteOp>(user) && !writer)
      writer = cast<TapeWriteOp>(user);
    else if (!isa<TapeReadOp>(user))
      return {};
  }
  return writer;
}

/// Whether `value` stays the same for as long as `tape` lives.
static bool precedes(Value value, TapeNewOp tape) {
  Operation *op = value.getDefiningOp();
  Operation *later = value.getParentBlock()->findAncestorOpInBlock(*tape);
  return later && (!op || op->isBeforeInBlock(later));
}

/// Collects the ops that compute `value` from `index`, operands first.
static bool collectFormula(Value value, Value index, TapeNewOp tape,
                           llvm::SetVector<Operation *> &ops, size_t &budget) {
  if (value == index || precedes(value, tape))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || budget == 0 || (!isIndexMath(op) && !isRemainder(op)))
    return false;
  --budget;
  for (Value operand : op->getOperands())
    if (!collectFormula(operand, index, tape, ops, budget))
      return false;
  ops.insert(op);
  return true;
}

static void recompute(scf::ForOp loop, TapeReadOp read, OpResult field) {
  Value root = read.getTape();
  while (auto slice = root.getDefiningOp<TapeSliceOp>())
    root = slice.getTape();
  auto tape = root.getDefiningOp<TapeNewOp>();
  TapeWriteOp writer = tape ? soleWriter(tape) : TapeWriteOp();
  if (!writer || writer.getValues().getTypes() != read.getResultTypes())
    return;
  llvm::SetVector<Operation *> ops;
  size_t budget = maxOps;
  if (!collectFormula(writer.getValues()[field.getResultNumber()],
                      writer.getIndex(), tape, ops, budget) ||
      llvm::none_of(ops, isRemainder))
    return;
  OpBuilder b(read);
  IRMapping copies;
  copies.map(writer.getIndex(), read.getIndex());
  auto made = llvm::map_to_vector(
      ops, [&](Operation *op) { return b.clone(*op, copies); });
  Value index = made.back()->getResult(0);
  hoistIndexMath(loop);
  if (Forms(loop).of(index))
    return field.replaceAllUsesWith(index);
  for (Operation *op : llvm::reverse(made))
    op->erase();
}

void gather::recomputeRemainders(scf::ForOp loop) {
  for (auto read : llvm::to_vector(loop.getBody()->getOps<TapeReadOp>()))
    for (OpResult field : read->getResults())
      if (field.getType().isInteger() && !field.getType().isInteger(1))
        recompute(loop, read, field);
}
