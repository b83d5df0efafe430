#include "EnzymeMLIR/Analysis/Overwrites.h"

#include "../Rules/OpenMP/OpenMP.h"
#include "Barriers.h"
#include "IndexRanges.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

/// Index ranges are compared pair by pair, so only in loops up to this size.
static constexpr unsigned maxComparedOps = 400;

/// The search for the overwriter of one load visits at most this many ops.
static constexpr unsigned maxSearchedOps = 4000;

Overwrites::Overwrites(Operation *, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()),
      pointsTo(analyses.getAnalysis<PointsTo>()),
      activity(analyses.getAnalysis<ActivityAnalysis>()),
      overlapping(pointsTo.objectCount()), everRead(pointsTo.objectCount()) {
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    overlapping[id] =
        !pointsTo.object(id).isDistinct && !pointsTo.object(id).isReadOnly;
  findExposed();
  findReads();
  findChangesBetweenHalves();
  summarizeFunctions();
  pooled.resize(pointsTo.objectCount());
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    pooled[id] = pointsTo.object(id).isLocal() &&
                 program.behavior(pointsTo.object(id).origin).isVolatile;
  for (FunctionOpInterface function : llvm::reverse(program.functions())) {
    writtenAfter[function] = dyingWith(function);
    writtenAfter[function] |= pooled;
    pending.insert(function);
  }
  while (!pending.empty()) {
    auto function = cast<FunctionOpInterface>(pending.pop_back_val());
    Objects later = writtenAfter[function];
    scan(function.front(), later, later);
  }
}

/// Two globals are different memory, but each may be what a pointer leads to.
void Overwrites::addObject(Objects &set, ObjectId id) const {
  if (pointsTo.object(id).isReadOnly)
    return;
  set.set(id);
  if (!overlapping[id])
    return;
  if (pointsTo.object(id).kind == ObjectKind::Global)
    set.set(PointsTo::world);
  else
    set |= overlapping;
}

void Overwrites::addTargets(Objects &set, Value address) const {
  for (Target target : pointsTo.targets(address))
    addObject(set, target.object);
}

bool Overwrites::mayAddress(Value address, const Objects &set) const {
  return llvm::any_of(pointsTo.targets(address), [&](Target target) {
    ObjectId id = target.object;
    return set[id] || (overlapping[id] && set[PointsTo::world] &&
                       pointsTo.object(id).kind != ObjectKind::Global);
  });
}

bool Overwrites::isDeferred(Operation *free) const {
  if (program.runsOnce(free->getParentOfType<FunctionOpInterface>()) &&
      !free->getParentOfType<LoopLikeOpInterface>())
    return true;
  return activity.shadowing(program.behavior(free).address) ==
         Shadowing::Always;
}

bool Overwrites::isUnneeded(Operation *store) const {
  const Behavior &behavior = program.behavior(store);
  const Targets &targets = pointsTo.targets(behavior.address);
  DiffOp request = program.request();
  bool followsFirstHalf = request.getSplit() && !request.isFirstHalf();
  return !behavior.isVolatile && !targets.empty() &&
         !mayAddress(behavior.address, everRead) &&
         llvm::all_of(targets, [&](Target target) {
           const MemoryObject &object = pointsTo.object(target.object);
           return object.kind == ObjectKind::Argument &&
                  (followsFirstHalf ||
                   request.getActivityOfArg(object.argument) ==
                       Activity::DupNoNeed);
         });
}

/// Private globals count: unknown code may call back into this module.
void Overwrites::findExposed() {
  Targets roots;
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (id == PointsTo::world || pointsTo.object(id).kind == ObjectKind::Global)
      roots.add(Target{id, {}});
  exposed.resize(pointsTo.objectCount());
  for (ObjectId id : pointsTo.reachableFrom(roots))
    addObject(exposed, id);
}

/// The caller has all memory that the request has not made, and what that or a
/// result leads to.
void Overwrites::findChangesBetweenHalves() {
  between.resize(pointsTo.objectCount());
  DiffOp request = program.request();
  if (!request.getSplit())
    return;
  for (ObjectId id : pointsTo.findSurvivors()) {
    const MemoryObject &object = pointsTo.object(id);
    between[id] =
        !object.isReadOnly && !(object.kind == ObjectKind::Argument &&
                                request.isNotOverwritten(object.argument));
  }
}

bool Overwrites::changesBetweenHalves(Value address) const {
  return llvm::any_of(pointsTo.targets(address),
                      [&](Target target) { return between[target.object]; });
}

void Overwrites::findReads() {
  // An inactive call may follow pointers, as those in a Fortran descriptor.
  Targets followed;
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind == Kind::Load)
      addTargets(everRead, behavior.address);
    else if (behavior.source)
      addTargets(everRead, behavior.source);
    else if (behavior.kind == Kind::Inactive)
      for (Value operand : op->getOperands())
        followed.add(pointsTo.targets(operand));
    else if (behavior.kind == Kind::Arrays)
      for (Value operand : op->getOperands())
        addTargets(everRead, operand);
    else if (behavior.kind == Kind::Unknown)
      for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/false))
        addObject(everRead, id);
  }
  for (ObjectId id : pointsTo.reachableFrom(followed))
    addObject(everRead, id);
}

void Overwrites::addWrites(Objects &set, Operation *op) const {
  const Behavior &behavior = program.behavior(op);
  if (behavior.isVolatile ||
      (behavior.kind == Kind::Unknown && behavior.effects.writesWorld))
    set |= exposed;
  // The other threads may be anywhere, in the request or after it.
  if (behavior.kind == Kind::Inactive && syncOf(op) == Sync::Loose)
    for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
      if (!pointsTo.object(id).isLocal())
        addObject(set, id);
  if (behavior.kind == Kind::Inactive && openmp::letsEarlierCodeRun(op))
    for (Operation *function : program.functions())
      if (openmp::isRegion(function))
        set |= writtenBy.find(function)->second;
  for (Value address : behavior.written)
    addTargets(set, address);
  switch (behavior.kind) {
  case Kind::Free:
    if (!isDeferred(op))
      addTargets(set, behavior.address);
    return;
  case Kind::Store:
    if (!isUnneeded(op))
      addTargets(set, behavior.address);
    return;
  case Kind::Copy:
  case Kind::Fill:
    return addTargets(set, behavior.address);
  case Kind::Reallocate:
    return addTargets(set, behavior.source);
  case Kind::Call:
    set |= writtenBy.find(behavior.symbol)->second;
    return;
  case Kind::Arrays:
    for (const FloatArray &array : behavior.arrays)
      if (array.isWritten)
        addTargets(set, array.address);
    return;
  case Kind::Unknown:
    for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/true))
      addObject(set, id);
    return;
  default:
    return;
  }
}

void Overwrites::addNestedWrites(Objects &set, Operation *root) const {
  root->walk([&](Operation *op) {
    if (program.ops().contains(op))
      addWrites(set, op);
  });
}

void Overwrites::summarizeFunctions() {
  for (FunctionOpInterface function : program.functions()) {
    writtenBy[function].resize(pointsTo.objectCount());
    pending.insert(function);
  }
  while (!pending.empty()) {
    Operation *function = pending.pop_back_val();
    Objects written = writtenBy[function];
    addNestedWrites(written, function);
    if (written == writtenBy[function])
      continue;
    writtenBy[function] = std::move(written);
    if (openmp::isRegion(function))
      pending.insert_range(program.functions());
    for (Operation *call : program.callsOf(function))
      pending.insert(call->getParentOfType<FunctionOpInterface>());
  }
}

/// The stack memory of `function` that is gone before the reverse sweep. A
/// variable of run-time size may end with its scope.
Overwrites::Objects Overwrites::dyingWith(Operation *function) const {
  Objects dying(pointsTo.objectCount());
  function->walk([&](Operation *op) {
    const auto *found = program.ops().find(op);
    if (found == program.ops().end() || !found->second.isStack)
      return;
    Value size = found->second.size;
    if (!program.runsOnce(function) || op->getParentOp() != function ||
        (size && constantSize(size) == unboundedSize))
      for (Target target : pointsTo.targets(op->getResult(0)))
        dying.set(target.object);
  });
  return dying;
}

Overwrites::Objects Overwrites::shortLived() const {
  Objects all = pooled;
  for (FunctionOpInterface function : program.functions())
    all |= dyingWith(function);
  return all;
}

/// Whether no write in the innermost loop around `load` hits its memory later.
bool Overwrites::survivesItsLoop(Operation *load) const {
  auto loop = load->getParentOfType<LoopLikeOpInterface>();
  // After a barrier, any thread's index may hit it.
  if (!loop || !barriersUnder(loop, program).empty())
    return false;
  Value address = program.behavior(load).address;
  unsigned budget = maxComparedOps;
  auto check = [&](Operation *op) {
    if (budget-- == 0)
      return WalkResult::interrupt();
    if (!program.ops().contains(op))
      return WalkResult::advance();
    Objects written(pointsTo.objectCount());
    addWrites(written, op);
    return WalkResult(success(!mayAddress(address, written) ||
                              missesEarlierLoad(program, loop, load, op)));
  };
  return !loop->walk(check).wasInterrupted();
}

/// Walks backwards. `later` holds what may be written from here on, and
/// `afterLoop` what may be once the innermost loop has ended.
void Overwrites::scan(Block &block, Objects &later, const Objects &afterLoop) {
  for (Operation &op : llvm::reverse(block)) {
    const Behavior &behavior = program.behavior(&op);
    if (behavior.kind == Kind::Load) {
      stable.erase(&op);
      if (!behavior.isVolatile && !changesBetweenHalves(behavior.address) &&
          (!mayAddress(behavior.address, later) ||
           (!mayAddress(behavior.address, afterLoop) && survivesItsLoop(&op))))
        stable.insert(&op);
    }
    for (const FloatArray &array : behavior.arrays)
      if (mayAddress(array.address, later) ||
          changesBetweenHalves(array.address))
        changedArrays.insert({&op, array.address});
    if (behavior.kind == Kind::Call &&
        later.test(writtenAfter[behavior.symbol])) {
      writtenAfter[behavior.symbol] |= later;
      pending.insert(behavior.symbol);
    }
    if (behavior.kind != Kind::Control || op.getNumRegions() == 0) {
      addWrites(later, &op);
      continue;
    }
    bool isLoop = isa<LoopLikeOpInterface>(op);
    Objects after = later;
    if (isLoop)
      addNestedWrites(later, &op);
    for (Region &region : op.getRegions()) {
      for (Block &inner : region) {
        Objects inside = isLoop ? later : after;
        scan(inner, inside, isLoop ? after : afterLoop);
        later |= inside;
      }
    }
  }
}

/// Follows the program onwards from a load, until its memory may be written.
class Overwrites::Search {
public:
  Search(const Overwrites &overwrites, Operation *load)
      : overwrites(overwrites), program(overwrites.program), load(load),
        innermost(load->getParentOfType<LoopLikeOpInterface>()) {}

  Operation *run();

private:
  bool hits(Operation *op) const;
  Operation *findIn(Operation *root);
  Operation *findInCallees(Operation *op);
  Operation *findAfter(Operation *op);

  const Overwrites &overwrites;
  const Program &program;
  Operation *load;
  /// The loop around the load, until the search has left it.
  LoopLikeOpInterface innermost;
  unsigned budget = maxSearchedOps;
  DenseSet<Operation *> entered;
};

bool Overwrites::Search::hits(Operation *op) const {
  if (!program.ops().contains(op))
    return false;
  Objects written(overwrites.pointsTo.objectCount());
  overwrites.addWrites(written, op);
  return overwrites.mayAddress(program.behavior(load).address, written) &&
         !(innermost && innermost->isAncestor(op) &&
           missesEarlierLoad(program, innermost, load, op));
}

Operation *Overwrites::Search::findIn(Operation *root) {
  Operation *found = nullptr;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (budget == 0)
      return WalkResult::interrupt();
    --budget;
    found = hits(op) ? op : nullptr;
    return WalkResult(failure(found != nullptr));
  });
  return found;
}

/// Narrows a call down to the op in it that writes.
Operation *Overwrites::Search::findInCallees(Operation *op) {
  while (program.behavior(op).kind == Kind::Call &&
         entered.insert(program.behavior(op).symbol).second) {
    Operation *inner = findIn(program.behavior(op).symbol);
    if (!inner)
      break;
    op = inner;
  }
  return op;
}

/// Searches the rest of the function of `op`.
Operation *Overwrites::Search::findAfter(Operation *op) {
  for (; !isa<FunctionOpInterface>(op); op = op->getParentOp()) {
    for (Operation *next = op->getNextNode(); next && budget != 0;
         next = next->getNextNode())
      if (Operation *found = findIn(next))
        return found;
    if (!isa<LoopLikeOpInterface>(op->getParentOp()))
      continue;
    if (Operation *found = findIn(op->getParentOp()))
      return found;
    innermost = nullptr;
  }
  return nullptr;
}

Operation *Overwrites::Search::run() {
  llvm::SetVector<Operation *> starts;
  starts.insert(load);
  // The list grows as callers are found.
  for (size_t next = 0; next < starts.size() && budget != 0; ++next) {
    if (Operation *found = findAfter(starts[next]))
      return findInCallees(found);
    starts.insert_range(
        program.callsOf(starts[next]->getParentOfType<FunctionOpInterface>()));
  }
  return nullptr;
}

Operation *Overwrites::findOverwriter(Operation *load) const {
  const auto *found = program.ops().find(load);
  if (found == program.ops().end() || found->second.kind != Kind::Load ||
      found->second.isVolatile || isStable(load))
    return nullptr;
  return Search(*this, load).run();
}
