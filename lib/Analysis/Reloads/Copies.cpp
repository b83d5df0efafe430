// Finds the loads that read the same floats in each iteration of an outer loop.

#include "Choices.h"

#include "../Hulls.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// Finds the counters that an address depends on while a loop runs.
struct Dependence {
  /// False if `value` depends on anything else that changes.
  bool add(Value value);

  const ReloadFacts &facts;
  scf::ForOp outer;
  const Overwrites::Objects &written;
  DenseSet<Value> seen;
};
} // namespace

bool Dependence::add(Value value) {
  constexpr size_t maxValues = 64;
  if (outer.isDefinedOutsideOfLoop(value) || !seen.insert(value).second)
    return true;
  Operation *op = value.getDefiningOp();
  if (!op)
    return scf::getForInductionVarOwner(value) != nullptr;
  const Behavior &behavior = facts.program.behavior(op);
  bool isSteadyLoad = behavior.kind == Behavior::Kind::Load &&
                      !behavior.isVolatile &&
                      !facts.overwrites.mayAddress(behavior.address, written);
  // Floats may round differently in two copies of the same code.
  return seen.size() <= maxValues && (behavior.isPure() || isSteadyLoad) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return !holdsFloat(operand.getType()) && add(operand);
         });
}

/// Whether it is known before `outer` how often `block` runs each time that its
/// op does. A size is only computed for code that runs, since it may be huge
/// otherwise.
static bool isPredictable(Block *block, scf::ForOp outer) {
  if (auto branch = dyn_cast<scf::IfOp>(block->getParentOp()))
    return outer.isDefinedOutsideOfLoop(branch.getCondition());
  auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
  return loop && isNormalized(loop) &&
         outer.isDefinedOutsideOfLoop(loop.getUpperBound());
}

/// Whether `op` chooses between two versions of a loop, which have one count.
static bool choosesVersion(Operation *op) {
  auto branch = dyn_cast<scf::IfOp>(op);
  return branch && branch.elseBlock() &&
         branch.elseBlock()->front().hasAttr(rareAttrName);
}

/// Finds the stores that may hit the load. False unless a test can tell whether
/// they do, and they move on with the loop, as they do through other rows.
static bool findRivals(const ReloadFacts &facts, CopiedLoad &copy,
                       const Overwrites::Objects &written) {
  constexpr size_t maxRivals = 4;
  unsigned budget = 400;
  Value address = facts.program.behavior(copy.load).address;
  auto visit = [&](Operation *op) {
    if (budget-- == 0)
      return WalkResult::interrupt();
    Overwrites::Objects objects(facts.pointsTo.objectCount());
    if (facts.program.ops().contains(op))
      facts.overwrites.addWrites(objects, op);
    if (!facts.overwrites.mayAddress(address, objects))
      return WalkResult::advance();
    copy.rivals.push_back(op);
    Dependence dependence{facts, copy.outer, written, {}};
    return WalkResult(
        success(copy.rivals.size() <= maxRivals && hasHull(op, copy.outer) &&
                dependence.add(facts.program.behavior(op).address) &&
                dependence.seen.contains(copy.outer.getInductionVar())));
  };
  return hasHull(copy.load, copy.outer) &&
         !copy.outer.walk(visit).wasInterrupted();
}

static std::optional<CopiedLoad> copyFor(const ReloadFacts &facts,
                                         Operation *load, scf::ForOp outer,
                                         const Overwrites::Objects &written,
                                         bool mayTest) {
  Dependence dependence{facts, outer, written, {}};
  if (!llvm::all_of(load->getOperands(),
                    [&](Value operand) { return dependence.add(operand); }) ||
      dependence.seen.contains(outer.getInductionVar()))
    return std::nullopt;
  CopiedLoad copy{load, outer, {}, {}, {}};
  bool isHit = facts.overwrites.mayAddress(facts.program.behavior(load).address,
                                           written);
  if (isHit && !(mayTest && findRivals(facts, copy, written)))
    return std::nullopt;
  for (Operation *op = load; op != outer; op = op->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
    bool moves = loop && dependence.seen.contains(loop.getInductionVar());
    if (moves)
      copy.moving.insert(copy.moving.begin(), loop);
    // Each run of the load needs a place of its own, if it may be hit.
    if (copy.moving.empty() && (!isHit || isa<scf::IfOp>(op->getParentOp())))
      continue;
    if (choosesVersion(op->getParentOp()))
      continue;
    if (!isPredictable(op->getBlock(), outer))
      return std::nullopt;
    copy.nest.insert(copy.nest.begin(), op->getBlock());
  }
  if (copy.moving.empty())
    return std::nullopt;
  return copy;
}

void autodiff::chooseCopies(const ReloadFacts &facts, const NeededLoads &loads,
                            bool mayTest, Reloads &reloads) {
  constexpr unsigned maxLevels = 6;
  DenseMap<Operation *, Overwrites::Objects> writtenIn;
  for (Operation *load : llvm::make_first_range(loads)) {
    if (load->getParentOp()->hasAttr(rareAttrName))
      continue;
    std::optional<CopiedLoad> outermost;
    auto outer = load->getParentOfType<scf::ForOp>();
    for (unsigned level = 0; outer && level < maxLevels; ++level) {
      auto [written, isNew] =
          writtenIn.try_emplace(outer, facts.pointsTo.objectCount());
      if (isNew)
        facts.overwrites.addNestedWrites(written->second, outer);
      if (auto copy = copyFor(facts, load, outer, written->second, mayTest))
        outermost = std::move(copy);
      outer = outer->getParentOfType<scf::ForOp>();
    }
    if (!outermost)
      continue;
    reloads.copiesAt[outermost->outer].push_back(load);
    reloads.copies.insert({load, std::move(*outermost)});
  }
}
