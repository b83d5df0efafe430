// Chooses between saving and recomputing.
//
// Each value that the reverse sweep may need is two nodes, "made" and
// "available"; the sink side of the cut is the reverse sweep. Cutting the edge
// from the source to "made" recomputes the value, which needs its operands
// available. Cutting the edge from "made" to "available" saves it.

#include "MinCut.h"
#include "Plan.h"

#include "../Structure/Origin.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Less than saving, but not nothing: the caller may have to save the argument.
static constexpr int64_t passingCost = 8;

/// More than any ordinary address costs to compute.
static constexpr int64_t tyingCost = 256;

/// Makes saving dearer than any ordinary computation.
static constexpr int64_t unboundedMarkup = 256;

namespace {
class Recomputer {
public:
  explicit Recomputer(const SweepPair &sweeps)
      : sweeps(sweeps), records(sweeps.records()) {}

  void run();

private:
  struct Nodes {
    MinCut::Node made, available;
  };

  Value reverseIndex(Value value) const;
  std::optional<int64_t> recomputeCost(Value value) const;
  MinCut::Node availableNode(Value value);
  void buildGraph(ArrayRef<std::pair<Value, Value>> needed);
  DenseSet<Operation *>
  chosenOps(ArrayRef<std::pair<Value, Value>> needed) const;
  Value obtain(Value value);
  void recompute(Operation *op);

  const SweepPair &sweeps;
  Records records;
  MinCut graph;
  llvm::MapVector<Value, Nodes> nodes;
  DenseMap<Value, Value> recomputed;
  DenseMap<Block *, Operation *> lastClone;
  SmallVector<Operation *> clones;
};
} // namespace

/// If `value` counts the iterations of a loop, its counterpart in reverse.
Value Recomputer::reverseIndex(Value value) const {
  const auto *found = records.find(value.getParentBlock());
  if (found == records.end())
    return {};
  auto write = dyn_cast<TapeWriteOp>(found->second.writer());
  if (!write || write.getIndex() != value)
    return {};
  return cast<TapeReadOp>(found->second.reader()).getIndex();
}

bool autodiff::mayDecide(Operation *op, const Behavior &behavior) {
  return llvm::any_of(op->getOperandTypes(), holdsFloat) &&
         (behavior.kind == Behavior::Kind::Discrete ||
          llvm::none_of(op->getResultTypes(), holdsFloat));
}

std::optional<int64_t> Recomputer::recomputeCost(Value value) const {
  Operation *op = value.getDefiningOp();
  if (op &&
      (op->hasAttr(stableLoadAttrName) || op->hasAttr(restoredLoadAttrName)))
    return 5;
  std::optional<int64_t> cost = repeatCost(value, sweeps.symbols);
  // An index from a tape is neither affine, nor known to belong to an
  // iteration.
  if (cost && op->getNumOperands() != 0 &&
      op->getOperand(0).getType().isIndex() && isInStructuredOp(op))
    return 0;
  return cost;
}

MinCut::Node Recomputer::availableNode(Value value) {
  auto [entry, isNew] = nodes.insert({value, {}});
  if (isNew)
    entry->second = {graph.addNode(), graph.addNode()};
  return entry->second.available;
}

/// A kernel's reverse should not wait for a branch just to get an address from
/// it, or a loop before that branch cannot be fused.
static bool tiesBranches(Value value) {
  Operation *owner = value.getParentBlock()->getParentOp();
  return !isa<FunctionOpInterface>(owner) && isOnDevice(owner) &&
         (isa<MemRefType>(value.getType()) || !holdsFloat(value.getType()));
}

/// Whether `block` is in a loop of a kernel whose tape may have no bound. A
/// thread has no room for that.
static bool growsOnDevice(Block *block) {
  if (!isOnDevice(block->getParentOp()))
    return false;
  for (Operation *op = block->getParentOp(); op; op = op->getParentOp())
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && !loop->hasAttr(separableAttrName) &&
        !getConstantIntValue(loop.getUpperBound()))
      return true;
  return false;
}

void Recomputer::buildGraph(ArrayRef<std::pair<Value, Value>> needed) {
  for (auto [value, restored] : needed)
    graph.addEdge(availableNode(value), MinCut::sink, MinCut::infinite);
  // The list grows as operands are found.
  for (size_t next = 0; next < nodes.size(); ++next) {
    auto [value, pair] = nodes.begin()[next];
    if (isFreeToRemake(value) || reverseIndex(value))
      continue;
    Block *block = value.getParentBlock();
    int64_t repeats = int64_t(1) << (4 * std::min(loopDepth(block), 6U));
    int64_t saving = sweeps.isPassedAgain(value)
                         ? passingCost
                         : savingCost(value.getType()) * sweeps.savingMarkup;
    if (sweeps.isFree(block))
      saving = tiesBranches(value) ? tyingCost : 0;
    else if (growsOnDevice(block))
      saving *= unboundedMarkup;
    graph.addEdge(pair.made, pair.available, saving * repeats);
    std::optional<int64_t> cost = recomputeCost(value);
    graph.addEdge(MinCut::source, pair.made,
                  cost ? *cost * repeats : MinCut::infinite);
    if (cost)
      for (Value operand : value.getDefiningOp()->getOperands())
        graph.addEdge(availableNode(operand), pair.made, MinCut::infinite);
  }
}

DenseSet<Operation *>
Recomputer::chosenOps(ArrayRef<std::pair<Value, Value>> needed) const {
  DenseSet<Operation *> chosen;
  auto pending = llvm::to_vector(llvm::make_first_range(needed));
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (op && !isFreeToRemake(value) &&
        !graph.isOnSourceSide(nodes.lookup(value).made) &&
        chosen.insert(op).second)
      llvm::append_range(pending, op->getOperands());
  }
  return chosen;
}

/// The counterpart of `value`, whose op has been recomputed if it is to be.
Value Recomputer::obtain(Value value) {
  if (Value index = reverseIndex(value))
    return index;
  Value &known = recomputed[value];
  if (!known && isFreeToRemake(value)) {
    auto top = OpBuilder::atBlockBegin(&sweeps.reverse->getRegion(0).front());
    known = top.clone(*value.getDefiningOp())->getResult(0);
  }
  return known ? known
               : records.find(value.getParentBlock())->second.restore(value);
}

/// Its block ran to the end in the forward sweep, so it is safe to run again
/// anywhere in the reverse of that block.
void Recomputer::recompute(Operation *op) {
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, obtain(operand));
  Operation *&last = lastClone[op->getBlock()];
  OpBuilder b(op->getContext());
  b.setInsertionPointAfter(
      last ? last : records.find(op->getBlock())->second.reader());
  last = b.clone(*op, operands);
  last->removeDiscardableAttr(stableLoadAttrName);
  last->removeDiscardableAttr(restoredLoadAttrName);
  dropPromises(last);
  recomputed[op->getResult(0)] = last->getResult(0);
  clones.push_back(last);
}

/// Moves each op down to its first use, which keeps few values live at once. A
/// restored load relies on this, and on going no further.
static void sinkToUses(ArrayRef<Operation *> ops) {
  // Moving an op invalidates its block's order, so ranks stand in for that.
  DenseMap<Operation *, size_t> ranks;
  for (Operation *op : ops)
    if (!ranks.contains(op))
      for (auto [index, neighbour] : llvm::enumerate(*op->getBlock()))
        ranks[&neighbour] = index;
  DenseMap<Operation *, Operation *> anchorOf, groupStart;
  for (Operation *op : llvm::reverse(ops)) {
    Operation *first = nullptr;
    for (Operation *user : op->getUsers()) {
      user = op->getBlock()->findAncestorOpInBlock(*user);
      user = anchorOf.lookup_or(user, user);
      if (!first || ranks[user] < ranks[first])
        first = user;
    }
    if (!first)
      continue;
    anchorOf[op] = first;
    op->moveBefore(groupStart.lookup_or(first, first));
    groupStart[first] = op;
  }
}

void Recomputer::run() {
  SmallVector<std::pair<Value, Value>> needed;
  for (auto &[block, record] : records) {
    record.dropUnused();
    llvm::append_range(needed, record.fields());
  }
  buildGraph(needed);
  graph.solve();
  DenseSet<Operation *> chosen = chosenOps(needed);
  sweeps.forward->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (chosen.contains(op))
      recompute(op);
  });
  for (auto [value, restored] : needed)
    if (Value replacement = obtain(value); replacement != restored)
      restored.replaceAllUsesWith(replacement);
  sinkToUses(clones);
  for (auto &[block, record] : records) {
    record.dropUnused();
    record.commit();
  }
}

void autodiff::recomputeCheapValues(const SweepPair &sweeps) {
  Recomputer(sweeps).run();
}
