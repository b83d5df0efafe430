// Decides whether a separable loop can run twice. See Note [Fusion].

#include "Facts.h"

#include "../Barriers.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// Those of the primal, whether or not they have a shadow. Reads come first.
static SmallVector<ShadowAccess> accessesOf(Operation *op,
                                            const Behavior &behavior) {
  if (behavior.kind == Kind::Copy)
    return {{op, behavior.source, false}, {op, behavior.address, true}};
  if (llvm::is_contained({Kind::Load, Kind::Store, Kind::Fill}, behavior.kind))
    return {{op, behavior.address, behavior.kind != Kind::Load}};
  return {};
}

static bool hasLastingEffect(const Facts &facts, Operation *op,
                             const DenseSet<ObjectId> &shortLived) {
  const Behavior &behavior = facts.program.behavior(op);
  if (behavior.kind == Kind::Allocate)
    return llvm::any_of(op->getResults(), [&](Value memory) {
      return llvm::any_of(facts.areasOf(memory), [&](ObjectId area) {
        return !shortLived.contains(area);
      });
    });
  return behavior.isVolatile ||
         (!isScopeMarker(op) && syncOf(op) != Sync::Block &&
          llvm::is_contained({Kind::Unknown, Kind::Inactive, Kind::Arrays},
                             behavior.kind));
}

/// Whether a second run reads what the first did, and leaves the same memory.
static bool isIdempotent(const Facts &facts, scf::ForOp loop,
                         ArrayRef<Operation *> ops,
                         const Footprint &footprint) {
  DenseSet<ObjectId> shortLived = findShortLived(facts, loop, ops);
  llvm::MapVector<ObjectId, SmallVector<ShadowAccess>> areas;
  for (Operation *op : ops) {
    if (hasLastingEffect(facts, op, shortLived))
      return false;
    for (ShadowAccess access : accessesOf(op, facts.program.behavior(op)))
      for (ObjectId area : facts.areasOf(access.address))
        if (!shortLived.contains(area) && footprint.reads.contains(area) &&
            footprint.writes.contains(area))
          areas[area].push_back(access);
  }
  bool hasBarriers = !barriersUnder(loop, facts.program).empty();
  return llvm::all_of(areas, [&](const auto &area) {
    if (hasBarriers && !isOnStack(facts, area.first))
      return isTile(facts, loop, footprint, area.first);
    return useScratch(facts, loop, footprint, area.second);
  });
}

/// The branches around the loop may run twice as well. On the device, fusion
/// itself looks for their effects, and only if it must repeat them.
static bool areBranchesIdle(const Facts &facts, scf::ForOp loop,
                            const Footprint &footprint) {
  Operation *root = loop;
  while (!isa<FunctionOpInterface>(root->getParentOp()))
    root = root->getParentOp();
  auto isIdle = [&](Operation *op) {
    if (op == loop)
      return WalkResult::skip();
    const Behavior &behavior = facts.program.behavior(op);
    if (isOnDevice(op) && hasEffectOnDevice(op, behavior))
      return WalkResult::advance();
    bool reads = behavior.kind == Kind::Load && !behavior.isVolatile &&
                 !facts.footprintOf(op).conflictsWith(footprint);
    return WalkResult(success(
        reads || behavior.isPure() ||
        llvm::is_contained({Kind::Control, Kind::Marker}, behavior.kind)));
  };
  return !root->walk<WalkOrder::PreOrder>(isIdle).wasInterrupted();
}

/// One loop with a slow function in it saves a few results, which is quicker
/// than computing them twice.
static bool isWorthRepeating(const Facts &facts, scf::ForOp loop,
                             ArrayRef<Operation *> ops) {
  constexpr unsigned slowCost = 100;
  SymbolTableCollection symbols;
  auto isInnerLoop = [&](Operation *op) {
    return op != loop && isa<LoopLikeOpInterface>(op);
  };
  auto isSlow = [&](Operation *op) {
    return facts.program.behavior(op).kind == Kind::Compute &&
           findRule(op, symbols)->cost(op) >= slowCost;
  };
  return !barriersUnder(loop, facts.program).empty() ||
         llvm::any_of(ops, isInnerLoop) || llvm::none_of(ops, isSlow);
}

bool autodiff::canRunTwice(const Facts &facts, scf::ForOp loop) {
  SmallVector<Operation *> ops = facts.opsUnder(loop);
  Footprint footprint = facts.footprintOf(ops);
  return isWorthRepeating(facts, loop, ops) &&
         isIdempotent(facts, loop, ops, footprint) &&
         areBranchesIdle(facts, loop, footprint);
}
