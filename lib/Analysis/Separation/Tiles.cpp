// See Note [Tiles].

#include "../Tiles.h"

#include "../Barriers.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "Facts.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The first barrier that every iteration passes once `op` has run, or null.
/// `op` must lie in the loop itself.
static Operation *barrierAfter(Operation *op, LoopLikeOpInterface loop) {
  op = bodyOf(loop)->findAncestorOpInBlock(*op);
  while (op && syncOf(op) != Sync::Block)
    op = op->getNextNode();
  return op;
}

bool autodiff::isFinishedBefore(Operation *write, Operation *read,
                                LoopLikeOpInterface loop) {
  Operation *barrier = barrierAfter(write, loop);
  read = bodyOf(loop)->findAncestorOpInBlock(*read);
  return barrier && read && barrier->isBeforeInBlock(read);
}

/// Whether nobody looks at the shadow of `area` after the request.
static bool isScratch(const Facts &facts, ObjectId area) {
  const MemoryObject &object = facts.pointsTo.object(area);
  if (object.kind == MemoryObject::Kind::Global)
    return !object.origin->hasAttr(shadowGlobalAttrName);
  return object.kind == MemoryObject::Kind::Argument &&
         facts.program.request().getActivityOfArg(object.argument) !=
             Activity::Dup;
}

bool autodiff::isTile(const Facts &facts, scf::ForOp loop,
                      const Footprint &footprint, ObjectId area) {
  if (!isScratch(facts, area))
    return false;
  SmallVector<Operation *> reads, writes;
  for (const auto &[op, behavior] : facts.program.ops()) {
    Footprint own = facts.footprintOf(op);
    if (own.reads.contains(area))
      reads.push_back(op);
    if (!own.writes.contains(area))
      continue;
    if (!llvm::is_contained({Kind::Store, Kind::Copy, Kind::Fill},
                            behavior.kind) ||
        !loop->isAncestor(op) ||
        !isRewritten(facts, loop, footprint, {op, behavior.address, true}))
      return false;
    writes.push_back(op);
  }
  return llvm::all_of(writes, [&](Operation *write) {
    return llvm::all_of(reads, [&](Operation *read) {
      return isFinishedBefore(write, read, loop);
    });
  });
}

Footprint autodiff::footprintOfLoop(const Facts &facts, Operation *root) {
  SmallVector<Operation *> ops = facts.opsUnder(root);
  size_t count = ops.size();
  llvm::erase_if(ops, [](Operation *op) { return syncOf(op) == Sync::Block; });
  Footprint footprint = facts.footprintOf(ops);
  if (ops.size() == count)
    return footprint;
  for (; !isa<FunctionOpInterface>(root); root = root->getParentOp()) {
    for (Operation *op = root->getPrevNode(); op; op = op->getPrevNode()) {
      Footprint earlier = facts.footprintOf(facts.opsUnder(op));
      footprint.reads.insert_range(earlier.reads);
      footprint.writes.insert_range(earlier.writes);
    }
  }
  return footprint;
}

SmallVector<Operation *> autodiff::findTileLoads(AnalysisManager &analyses,
                                                 Operation *fused) {
  Facts facts{analyses.getAnalysis<Program>(), analyses.getAnalysis<PointsTo>(),
              analyses.getAnalysis<TypeTrees>(),
              analyses.getAnalysis<ActivityAnalysis>()};
  if (barriersUnder(fused, facts.program).empty())
    return {};
  auto loop = cast<scf::ForOp>(fused);
  SmallVector<Operation *> ops = facts.opsUnder(loop), loads;
  DenseMap<ObjectId, SmallVector<Operation *>> writers;
  for (Operation *op : ops)
    for (ObjectId area : facts.footprintOf(op).writes)
      writers[area].push_back(op);
  for (Operation *op : ops) {
    const Behavior &behavior = facts.program.behavior(op);
    auto isSettled = [&](ObjectId area) {
      return llvm::all_of(writers.lookup(area), [&](Operation *write) {
        return isFinishedBefore(write, op, loop);
      });
    };
    if (behavior.kind == Kind::Load && !behavior.isVolatile &&
        loop->isAncestor(op) &&
        llvm::all_of(facts.areasOf(behavior.address), isSettled))
      loads.push_back(op);
  }
  return loads;
}
