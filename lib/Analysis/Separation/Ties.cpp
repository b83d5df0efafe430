// Finds the ways in which a derivative can pass between iterations.

#include "../Barriers.h"
#include "../Strides.h"
#include "Facts.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

DenseSet<ObjectId> autodiff::findShortLived(const Facts &facts, scf::ForOp loop,
                                            ArrayRef<Operation *> ops) {
  const Program &program = facts.program;
  // A function that is also called elsewhere may have allocated before.
  DenseSet<Operation *> inside(ops.begin(), ops.end()), shared;
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Call && !inside.contains(op))
      shared.insert(behavior.symbol);
  SmallVector<Operation *> pending(shared.begin(), shared.end());
  while (!pending.empty())
    pending.pop_back_val()->walk([&](Operation *op) {
      if (inside.contains(op) && program.behavior(op).kind == Kind::Call &&
          shared.insert(program.behavior(op).symbol).second)
        pending.push_back(program.behavior(op).symbol);
    });

  auto isBorn = [&](const MemoryObject &object) {
    if (!object.isLocal() || !inside.contains(object.origin))
      return false;
    const Behavior &origin = program.behavior(object.origin);
    return origin.kind != Kind::Unknown && !origin.isVolatile &&
           (origin.isStack ||
            !shared.contains(
                object.origin->getParentOfType<FunctionOpInterface>()));
  };
  DenseSet<ObjectId> born;
  Targets lasting;
  for (ObjectId id = 0; id < facts.pointsTo.objectCount(); ++id)
    if (isBorn(facts.pointsTo.object(id)))
      born.insert(id);
    else
      lasting.add(Target{id, {}});
  for (Value carried : loop.getResults())
    lasting.add(facts.pointsTo.targets(carried));
  for (ObjectId id : facts.pointsTo.reachableFrom(lasting))
    born.erase(id);
  return born;
}

/// Integers and pointers are only mirrored, in the forward sweep.
static bool movesDerivative(const Facts &facts, const Behavior &access) {
  if (access.kind == Kind::Load && isa<FloatType>(access.value.getType()) &&
      !facts.activity.needsShadow(access.value))
    return facts.activity.isActive(access.value);
  return holdsFloat(access.value.getType()) ||
         facts.activity.isActive(access.value) ||
         facts.types.mayHold(access, holdsFloat);
}

/// Reads come first.
static SmallVector<ShadowAccess> accessesOf(const Facts &facts, Operation *op) {
  const Behavior &behavior = facts.program.behavior(op);
  switch (behavior.kind) {
  case Kind::Load:
  case Kind::Store:
    if (!facts.activity.needsShadow(behavior.address) ||
        !movesDerivative(facts, behavior))
      return {};
    return {{op, behavior.address, behavior.kind == Kind::Store}};
  case Kind::Copy:
    return {{op, behavior.source, false}, {op, behavior.address, true}};
  case Kind::Fill:
    return {{op, behavior.address, true}};
  default:
    return llvm::map_to_vector(behavior.arrays, [&](const FloatArray &array) {
      return ShadowAccess{op, array.address, array.isWritten};
    });
  }
}

/// The storage of a fused iteration is released at its end.
static bool managesLastingMemory(const Facts &facts, Operation *op,
                                 const DenseSet<ObjectId> &shortLived) {
  const Behavior &behavior = facts.program.behavior(op);
  auto lasts = [&](Value address) {
    return llvm::any_of(facts.pointsTo.targets(address), [&](Target target) {
      return !shortLived.contains(target.object);
    });
  };
  if (behavior.kind == Kind::Free)
    return lasts(behavior.address);
  if (behavior.kind == Kind::Reallocate)
    return lasts(behavior.source) || lasts(op->getResult(0));
  return behavior.kind == Kind::Allocate && op->getNumResults() == 1 &&
         facts.activity.needsShadow(op->getResult(0)) &&
         lasts(op->getResult(0));
}

static bool areSplitInKernel(scf::ForOp loop, ArrayRef<ShadowAccess> accesses) {
  auto isAlike = [&](const ShadowAccess &access) {
    return loop->isAncestor(access.op) &&
           (!isa<MemRefType>(access.address.getType()) ||
            access.address == accesses.front().address);
  };
  SymbolTableCollection symbols;
  return isOnDevice(loop) && llvm::all_of(accesses, isAlike) &&
         keepToOwnElements(
             loop,
             llvm::map_to_vector(accesses, std::mem_fn(&ShadowAccess::op)),
             symbols);
}

static std::optional<Obstacle> findTieInMemory(const Facts &facts,
                                               scf::ForOp loop,
                                               ArrayRef<Operation *> ops) {
  Footprint footprint = facts.footprintOf(ops);
  DenseSet<ObjectId> shortLived = findShortLived(facts, loop, ops);
  bool hasBarriers = !barriersUnder(loop, facts.program).empty();
  llvm::MapVector<ObjectId, SmallVector<ShadowAccess>> areas;
  for (Operation *op : ops) {
    if (managesLastingMemory(facts, op, shortLived))
      return Obstacle{"memory that outlives an iteration is allocated or freed",
                      op};
    for (ShadowAccess access : accessesOf(facts, op))
      if (facts.activity.needsShadow(access.address))
        for (ObjectId area : facts.areasOf(access.address))
          if (!shortLived.contains(area))
            areas[area].push_back(access);
  }
  for (const auto &[area, accesses] : areas) {
    const ShadowAccess *write = llvm::find_if(
        accesses, [](const ShadowAccess &each) { return each.isWrite; });
    auto isSum = [&](const ShadowAccess &each) {
      return isAtomicSum(facts, each);
    };
    if (write == accesses.end() || llvm::all_of(accesses, isSum))
      continue;
    // Beyond a barrier, the indices of one thread prove nothing.
    if (hasBarriers && !isOnStack(facts, area)) {
      if (isTile(facts, loop, footprint, area))
        continue;
      return Obstacle{"other threads may use in a later iteration what is "
                      "written",
                      write->op};
    }
    if (onlyAccumulate(facts, accesses) || areSplit(facts, loop, accesses) ||
        useScratch(facts, loop, footprint, accesses) ||
        areSplitInKernel(loop, accesses))
      continue;
    if (area == PointsTo::world)
      return Obstacle{"without 'restrict', other iterations may use what is "
                      "written",
                      write->op};
    return Obstacle{"other iterations or the caller may use what is written",
                    write->op};
  }
  return std::nullopt;
}

std::optional<Obstacle> autodiff::findTie(const Facts &facts, scf::ForOp loop) {
  for (auto [carried, result, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getResults(),
                 loop.getBody()->getTerminator()->getOpOperands()))
    if ((facts.activity.isActive(carried) || facts.activity.isActive(result)) &&
        !isRunningSum(facts, carried, next))
      return Obstacle{"its iterations meet in more than a sum, in the value",
                      next.get().getDefiningOp() ? next.get().getDefiningOp()
                                                 : loop};
  for (Operation *barrier : barriersUnder(loop, facts.program))
    if (syncOf(barrier) != Sync::Block || !loop->isAncestor(barrier))
      return Obstacle{"its threads meet in a call, or by warps, at the barrier",
                      barrier};
  SmallVector<Operation *> ops = facts.opsUnder(loop);
  for (Operation *op : ops) {
    const Behavior &behavior = facts.program.behavior(op);
    if (behavior.kind == Kind::Unknown &&
        behavior.treatment == Behavior::Treatment::UseRule)
      return Obstacle{"a custom rule must run in reverse order", op};
  }
  return findTieInMemory(facts, loop, ops);
}
