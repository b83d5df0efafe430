// Finds the memory that a replay may use. See Note [Replays].

#include "../Replays.h"

#include "../Barriers.h"
#include "EnzymeMLIR/Analysis/Overwrites.h"
#include "Facts.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// Whether nobody wants the values in `area` after the request.
static bool endsWithRequest(const Facts &facts, ObjectId area) {
  const MemoryObject &object = facts.pointsTo.object(area);
  if (object.kind == MemoryObject::Kind::Global)
    return object.origin->hasAttr(transientAttrName);
  if (object.kind == MemoryObject::Kind::Argument)
    return facts.program.request().getActivityOfArg(object.argument) ==
           Activity::DupNoNeed;
  return isOnStack(facts, area) &&
         object.origin->getParentOp() == facts.program.entry();
}

/// The loads and stores of `area` in order; none if another kind of op uses
/// it, or if one of them may go elsewhere.
static SmallVector<ShadowAccess> findPlainAccesses(const Facts &facts,
                                                   ObjectId area) {
  SmallVector<ShadowAccess> accesses;
  for (const auto &[op, behavior] : facts.program.ops()) {
    Footprint own = facts.footprintOf(op);
    bool isWrite = own.writes.contains(area);
    if (behavior.kind == Kind::Marker ||
        (!isWrite && !own.reads.contains(area)))
      continue;
    if (behavior.kind != (isWrite ? Kind::Store : Kind::Load) ||
        behavior.isVolatile || facts.areasOf(behavior.address).size() != 1)
      return {};
    accesses.push_back({op, behavior.address, isWrite});
  }
  return accesses;
}

/// `useScratch` for memory that other threads read and write too.
static bool useSharedScratch(const Facts &facts, LoopLikeOpInterface loop,
                             const Footprint &footprint,
                             ArrayRef<ShadowAccess> accesses) {
  SmallVector<ShadowAccess> first;
  for (const ShadowAccess &write : accesses) {
    if (!write.isWrite || isCovered(facts.program, write, first, bodyOf(loop)))
      continue;
    auto comesLater = [&](const ShadowAccess &other) {
      return other.isWrite || isFinishedBefore(write.op, other.op, loop);
    };
    if (!isRewritten(facts, loop, footprint, write) ||
        !llvm::all_of(accesses, comesLater))
      return false;
    first.push_back(write);
  }
  return true;
}

/// Nothing outside `loop` may use it, since a replay changes its values.
static bool isScratchOf(const Facts &facts, LoopLikeOpInterface loop,
                        ObjectId area, ArrayRef<ShadowAccess> accesses) {
  auto isInside = [&](const ShadowAccess &each) {
    return bodyOf(loop)->findAncestorOpInBlock(*each.op) != nullptr;
  };
  if (!llvm::all_of(accesses, isInside))
    return false;
  Footprint footprint = facts.footprintOf(facts.opsUnder(loop));
  bool isOwn = isOnStack(facts, area) ||
               spaceOf(accesses.front().address.getType()) == Space::Private;
  return isOwn ? useScratch(facts, loop, footprint, accesses)
               : useSharedScratch(facts, loop, footprint, accesses);
}

static void markScratch(const Facts &facts, ObjectId area) {
  SmallVector<ShadowAccess> accesses = findPlainAccesses(facts, area);
  const ShadowAccess *write = llvm::find_if(
      accesses, [](const ShadowAccess &each) { return each.isWrite; });
  if (write == accesses.end() || !facts.program.entry()->isAncestor(write->op))
    return;
  SmallVector<LoopLikeOpInterface> nest;
  for (Operation *op = write->op; op; op = op->getParentOp())
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      nest.insert(nest.begin(), loop);
  SmallVector<int32_t> mark{static_cast<int32_t>(area)};
  for (auto [outside, loop] : llvm::enumerate(nest))
    if (isa<scf::ForOp, scf::WhileOp>(*loop) &&
        isScratchOf(facts, loop, area, accesses))
      mark.push_back(static_cast<int32_t>(outside + 1));
  if (mark.size() == 1)
    return;
  for (const ShadowAccess &access : accesses)
    access.op->setDiscardableAttr(
        scratchAttrName, DenseI32ArrayAttr::get(access.op->getContext(), mark));
}

/// The arguments without `restrict` that `address` may come from.
static SmallVector<ObjectId> findLooseArguments(const Facts &facts,
                                                Value address) {
  SmallVector<ObjectId> found;
  for (Target target : facts.pointsTo.targets(address)) {
    const MemoryObject &object = facts.pointsTo.object(target.object);
    if (object.kind == MemoryObject::Kind::Argument && !object.isDistinct)
      found.push_back(target.object);
  }
  return found;
}

static void markLoads(const Facts &facts, const Overwrites &overwrites) {
  DenseSet<ObjectId> written;
  for (const Behavior &behavior : llvm::make_second_range(facts.program.ops()))
    if (behavior.address && behavior.kind != Kind::Load && !behavior.isPure())
      written.insert_range(findLooseArguments(facts, behavior.address));
  auto isAliased = [&](ObjectId id) {
    return written.size() > written.count(id);
  };
  for (const auto &[op, behavior] : facts.program.ops()) {
    if (behavior.kind != Kind::Load)
      continue;
    auto unit = UnitAttr::get(op->getContext());
    if (overwrites.isStable(op))
      op->setDiscardableAttr(unchangedAttrName, unit);
    else if (llvm::any_of(findLooseArguments(facts, behavior.address),
                          isAliased))
      op->setDiscardableAttr(aliasedAttrName, unit);
  }
}

void autodiff::markForReplay(AnalysisManager &analyses) {
  Facts facts{analyses.getAnalysis<Program>(), analyses.getAnalysis<PointsTo>(),
              analyses.getAnalysis<TypeTrees>(),
              analyses.getAnalysis<ActivityAnalysis>()};
  markLoads(facts, analyses.getAnalysis<Overwrites>());
  if (!facts.program.runsOnce(facts.program.entry()))
    return;
  for (ObjectId area : llvm::seq<ObjectId>(facts.pointsTo.objectCount()))
    if (facts.pointsTo.object(area).isDistinct && endsWithRequest(facts, area))
      markScratch(facts, area);
}
