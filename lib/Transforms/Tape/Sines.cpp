// The slope of a sine is a cosine, and the reverse. One call of libm gives both
// in little more time than one, so the forward sweep computes them together.

#include "Plan.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

/// What `slope` computes, if `block` computes that of `angle` too. A call may
/// only be declared to be like it.
static Value findTwin(Operation *slope, Value angle, Block *block,
                      SymbolTableCollection &symbols) {
  for (Operation *user : angle.getUsers())
    if (user->getBlock() == block && !isa<CallOpInterface>(user) &&
        findRule(user, symbols) == findRule(slope, symbols))
      return user->getResult(0);
  return {};
}

/// Whether `angle` would be saved anyway, so that the tape does not grow.
static bool isCostly(Value angle, const SweepPair &sweeps) {
  llvm::SetVector<Value> inputs;
  inputs.insert(angle);
  int64_t total = 0;
  for (size_t next = 0; next < inputs.size(); ++next) {
    Value value = inputs[next];
    if (value.getParentBlock() != angle.getParentBlock() ||
        !isa<FloatType>(value.getType()))
      continue;
    std::optional<int64_t> cost = repeatCost(value, sweeps.symbols);
    total += cost.value_or(0);
    if (!cost || total > savingCost(angle.getType()))
      return true;
    inputs.insert_range(value.getDefiningOp()->getOperands());
  }
  return false;
}

static void moveSlope(Operation *slope, Value angle, Record &record,
                      const SweepPair &sweeps) {
  Block *block = record.writer()->getBlock();
  Value value = findTwin(slope, angle, block, sweeps.symbols);
  if (!sweeps.isFree(block) && !record.fields().contains(value) &&
      !isCostly(angle, sweeps))
    return;
  if (!value) {
    Operation *copy = OpBuilder(record.writer()).clone(*slope);
    copy->setOperand(0, angle);
    value = copy->getResult(0);
  }
  slope->getResult(0).replaceAllUsesWith(record.restore(value));
  slope->erase();
}

void autodiff::shareSines(const SweepPair &sweeps) {
  Records records = sweeps.records();
  DenseMap<Value, Value> originals;
  for (auto &[block, record] : records)
    for (auto [value, restored] : record.fields())
      originals[restored] = value;
  for (auto &[block, record] : records)
    for (Operation &op :
         llvm::make_early_inc_range(*record.reader()->getBlock()))
      if (isa<math::SinOp, math::CosOp>(op))
        if (Value angle = originals.lookup(op.getOperand(0)))
          moveSlope(&op, angle, record, sweeps);
  for (auto &[block, record] : records)
    record.commit();
}
