// Removes dead code in one sweep. Unlike canonicalization it knows that libm is
// pure, sees cycles through loops, and leaves the structure of the rest alone.

#include "Plan.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Emit.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
class Liveness {
public:
  Liveness(FunctionOpInterface function, SymbolTableCollection &symbols);
  void eraseDead();

private:
  void collect(Block &block);
  void markLive(Operation *op);
  void markInputs(Operation *op);

  SymbolTableCollection &symbols;
  /// Parents first; the insides of opaque ops are left out.
  SmallVector<Operation *> ops;
  DenseSet<Operation *> structured, liveOps;
  DenseMap<Value, SmallVector<OpOperand *, 2>> sources;
  DenseSet<OpOperand *> forwarded, liveOperands;
  DenseSet<Value> liveValues;
  SmallVector<Value> pending;
};
} // namespace

Liveness::Liveness(FunctionOpInterface function, SymbolTableCollection &symbols)
    : symbols(symbols) {
  collect(function.front());
  markLive(function.front().getTerminator());
  for (Operation *op : ops) {
    if (structured.contains(op) || op->hasTrait<OpTrait::IsTerminator>())
      continue;
    if (siteOf(op) ||
        !(wouldOpBeTriviallyDead(op) || describe(op, symbols).isPure()))
      markLive(op);
  }
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!liveValues.insert(value).second)
      continue;
    if (Operation *op = value.getDefiningOp())
      markLive(op);
    for (OpOperand *source : sources.lookup(value)) {
      liveOperands.insert(source);
      pending.push_back(source->get());
    }
  }
}

void Liveness::collect(Block &block) {
  for (Operation &op : block) {
    ops.push_back(&op);
    if (op.getNumRegions() == 0 ||
        describe(&op, symbols).kind != Behavior::Kind::Control)
      continue;
    structured.insert(&op);
    forEachRegionFlow(&op, [&](OpOperand &from, Value to) {
      sources[to].push_back(&from);
      forwarded.insert(&from);
    });
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        collect(inner);
  }
}

/// What an op only forwards is live if its destination is.
void Liveness::markInputs(Operation *op) {
  if (op->getNumRegions() != 0 && !structured.contains(op))
    return llvm::append_range(pending, Program::inputsOf(op));
  for (OpOperand &operand : op->getOpOperands())
    if (!forwarded.contains(&operand))
      pending.push_back(operand.get());
}

void Liveness::markLive(Operation *op) {
  if (isa<FunctionOpInterface>(op) || !liveOps.insert(op).second)
    return;
  markInputs(op);
  markLive(op->getParentOp());
  if (structured.contains(op))
    for (Region &region : op->getRegions())
      for (Block &block : region)
        markLive(block.getTerminator());
}

void Liveness::eraseDead() {
  for (Operation *op : ops) {
    if (!liveOps.contains(op))
      continue;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!forwarded.contains(&operand) || liveOperands.contains(&operand))
        continue;
      Emitter b(op->getLoc(), op);
      operand.set(emitPoison(b, operand.get().getType()));
    }
  }
  for (Operation *op : llvm::reverse(ops))
    if (!liveOps.contains(op))
      op->erase();
}

void autodiff::removeDeadCode(FunctionOpInterface function,
                              SymbolTableCollection &symbols) {
  if (Program::isStructured(function))
    Liveness(function, symbols).eraseDead();
}
