// Estimates which loads the reverse sweep needs.

#include "Choices.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The planner rarely recomputes more ops than this from one load, or one that
/// costs more than a product.
static constexpr size_t maxFollowedValues = 12;
static constexpr unsigned cheapCost = 3;

static bool isCheap(Operation *op) {
  SymbolTableCollection none;
  return !isa<CallOpInterface>(op) && findRule(op, none)->cost(op) <= cheapCost;
}

/// Whether the adjoint of the Compute op that has `use` depends on its value.
static bool isNeeded(const ReloadFacts &facts, OpOperand &use) {
  Operation *op = use.getOwner();
  const Behavior &behavior = facts.program.behavior(op);
  auto isActive = [&](Value value) { return facts.activity.isActive(value); };
  bool isSum = behavior.addends != 0 && op->getNumOperands() == 2;
  if (isSum || behavior.hasAddend(use.getOperandNumber()) ||
      llvm::none_of(op->getResults(), isActive))
    return false;
  // A dividend is not needed, and a divisor is.
  if (!isCheap(op))
    return use.getOperandNumber() + 1 == op->getNumOperands();
  return llvm::any_of(op->getOpOperands(), [&](OpOperand &other) {
    return &other != &use && !behavior.hasAddend(other.getOperandNumber()) &&
           isActive(other.get());
  });
}

/// The first needed values that cheap ops compute from `loaded`.
static SmallVector<Value, 2> findNeeded(const ReloadFacts &facts,
                                        Value loaded) {
  llvm::SmallSetVector<Value, maxFollowedValues> reached;
  reached.insert(loaded);
  SmallVector<Value, 2> needed;
  // The list grows as results are found.
  for (size_t next = 0; next < std::min(reached.size(), maxFollowedValues);
       ++next) {
    SmallVector<Value> results;
    bool isUsed = false;
    for (OpOperand &use : reached[next].getUses()) {
      const auto *user = facts.program.ops().find(use.getOwner());
      if (user == facts.program.ops().end() ||
          user->second.kind != Kind::Compute)
        continue;
      isUsed |= isNeeded(facts, use);
      if (isCheap(user->first))
        llvm::append_range(results, user->first->getResults());
    }
    if (isUsed)
      needed.push_back(reached[next]);
    else
      reached.insert_range(results);
  }
  return needed;
}

static NeededLoads findNeededLoads(const ReloadFacts &facts) {
  NeededLoads loads;
  for (const auto &[op, behavior] : facts.program.ops()) {
    if (behavior.kind != Kind::Load || behavior.isVolatile ||
        facts.overwrites.isStable(op) ||
        !LLVM::isCompatibleFloatingPointType(behavior.value.getType()))
      continue;
    if (auto needed = findNeeded(facts, behavior.value); !needed.empty())
      loads[op] = std::move(needed);
  }
  return loads;
}

Reloads::Reloads(AnalysisManager &analyses, Operation *fused, bool mayUndo) {
  ReloadFacts facts{analyses.getAnalysis<Program>(),
                    analyses.getAnalysis<PointsTo>(),
                    analyses.getAnalysis<ActivityAnalysis>(),
                    analyses.getAnalysis<Overwrites>()};
  NeededLoads loads = findNeededLoads(facts);
  auto dropSettled = [&] {
    loads.remove_if([&](const auto &load) {
      return copies.contains(load.first) || restored.contains(load.first);
    });
  };
  chooseCopies(facts, loads, /*mayTest=*/false, *this);
  dropSettled();
  if (mayUndo && !loads.empty())
    chooseUndoing(facts, loads, fused, *this);
  dropSettled();
  chooseCopies(facts, loads, /*mayTest=*/true, *this);
}
