// Chooses the writes that the reverse sweep undoes.

#include "Choices.h"
#include "Timeline.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <map>

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using Objects = Overwrites::Objects;

/// Each load is compared with each write, up to this many pairs.
static constexpr size_t maxPairs = 4'000'000;

/// The cost of a write that is undone, in saved values. It is saved and stored
/// again; redoing it takes a record of its own.
static constexpr double undoCost = 2, redoCost = 12;

namespace {
struct Write {
  Operation *op;
  Objects objects;
  bool canBeUndone = false;
  bool isVisible = false;
  bool forbidsFusion = false;
};

/// Loads that the same writes may overwrite.
struct Group {
  SmallVector<Operation *> loads;
  /// The writes that end a block of those loads.
  SmallVector<size_t> trailing;
};

class Chooser {
public:
  Chooser(const ReloadFacts &facts, const NeededLoads &loads, Operation *fused);
  void choose(Reloads &reloads);

private:
  void findWrites();
  void judgeWrites(Operation *fused);
  bool allowsFusion(Operation *write, Operation *fused) const;
  bool outweighs(Operation *fused) const;
  bool isLost(Value address, Operation *op) const;
  bool hits(const Write &write, Operation *load) const;
  bool addTrailing(Operation *load, ArrayRef<size_t> hitting,
                   SmallVectorImpl<size_t> &trailing) const;
  void addLoad(Operation *load);
  double savingOf(const Group &group) const;
  double costOf(const Write &write) const;

  const ReloadFacts &facts;
  const Program &program;
  const NeededLoads &loads;
  Timeline timeline;
  SmallVector<Write> writes;
  /// The writes that may release memory.
  SmallVector<const Write *> releases;
  Objects dying;
  /// By the indices of their writes.
  std::map<SmallVector<size_t>, Group> groups;
};
} // namespace

void Chooser::findWrites() {
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.isPure() || behavior.kind == Kind::Call ||
        behavior.kind == Kind::Control)
      continue;
    Objects objects(facts.pointsTo.objectCount());
    facts.overwrites.addWrites(objects, op);
    if (objects.any())
      writes.push_back({op, std::move(objects)});
  }
  for (const Write &write : writes)
    if (const Behavior &behavior = program.behavior(write.op);
        behavior.isVolatile ||
        llvm::is_contained({Kind::Free, Kind::Reallocate, Kind::Unknown},
                           behavior.kind))
      releases.push_back(&write);
}

/// Whether what `op` accesses may be gone before the reverse sweep.
bool Chooser::isLost(Value address, Operation *op) const {
  return facts.overwrites.mayAddress(address, dying) ||
         llvm::any_of(releases, [&](const Write *release) {
           return !timeline.isBefore(release->op, op) &&
                  facts.overwrites.mayAddress(address, release->objects);
         });
}

/// The objects that code outside the request can reach.
static Objects findVisible(const ReloadFacts &facts) {
  Targets roots;
  for (ObjectId id = 0; id < facts.pointsTo.objectCount(); ++id)
    if (!facts.pointsTo.object(id).isLocal())
      roots.add(Target{id, {}});
  for (Value result : Program::returnedValues(facts.program.entry()))
    roots.add(facts.pointsTo.targets(result));
  Objects visible(facts.pointsTo.objectCount());
  for (ObjectId id : facts.pointsTo.reachableFrom(roots))
    visible.set(id);
  return visible;
}

static bool isPlainWrite(Operation *op, const Behavior &behavior) {
  if (behavior.isVolatile)
    return false;
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return store.getMemRefType().isStrided() &&
           store.getValue().getType().isIntOrFloat();
  return (isa<LLVM::StoreOp>(op) ||
          (behavior.size &&
           (behavior.kind == Kind::Copy || behavior.kind == Kind::Fill))) &&
         behavior.address.getType() ==
             LLVM::LLVMPointerType::get(op->getContext());
}

/// Fusion reverses the loop, with all the branches around it, before a store
/// that follows has run. It leaves the undoing of such a store in place, unless
/// that is in a region.
bool Chooser::allowsFusion(Operation *write, Operation *fused) const {
  Block &body = program.entry().front();
  return !fused || write->getBlock() == &body ||
         timeline.isBefore(write, body.findAncestorOpInBlock(*fused));
}

/// Whether a load that comes before `fused` runs more often than anything in
/// it.
bool Chooser::outweighs(Operation *fused) const {
  double most = 0;
  fused->walk([&](Operation *op) {
    double calls = isa<CallOpInterface>(op) && program.ops().contains(op) &&
                           program.behavior(op).kind == Kind::Call
                       ? Timeline::usualCount
                       : 1;
    most = std::max(most, calls * timeline.frequency(op));
  });
  return llvm::any_of(llvm::make_first_range(loads), [&](Operation *load) {
    return timeline.isBefore(load, fused) && timeline.frequency(load) > most;
  });
}

/// The objects that reverse rules may read. They are promised the memory as the
/// forward sweep has left it.
static Objects findReadByRules(const ReloadFacts &facts) {
  Objects read(facts.pointsTo.objectCount());
  for (const auto &[op, behavior] : facts.program.ops())
    if (behavior.kind == Kind::Unknown &&
        behavior.treatment == Behavior::Treatment::UseRule)
      for (ObjectId id : facts.pointsTo.touchedBy(op, /*writing=*/false))
        read.set(id);
  return read;
}

void Chooser::judgeWrites(Operation *fused) {
  Objects visible = findVisible(facts), readByRules = findReadByRules(facts);
  bool mayForbid = fused && outweighs(fused);
  for (Write &write : writes) {
    const Behavior &behavior = program.behavior(write.op);
    write.isVisible = write.objects.anyCommon(visible);
    write.forbidsFusion = !allowsFusion(write.op, fused);
    write.canBeUndone = isPlainWrite(write.op, behavior) &&
                        (!write.forbidsFusion || mayForbid) &&
                        !write.objects.anyCommon(readByRules) &&
                        !isLost(behavior.address, write.op);
  }
}

Chooser::Chooser(const ReloadFacts &facts, const NeededLoads &loads,
                 Operation *fused)
    : facts(facts), program(facts.program), loads(loads), timeline(program),
      dying(facts.overwrites.shortLived()) {
  findWrites();
  if (writes.size() * (loads.size() + releases.size()) > maxPairs)
    return;
  judgeWrites(fused);
  for (Operation *load : llvm::make_first_range(loads))
    if (timeline.frequency(load) > 1 &&
        !isLost(program.behavior(load).address, load))
      addLoad(load);
}

/// Whether the offsets into `target` count from one origin in all its uses, and
/// no other object shares its memory, or none that matters.
static bool hasOneOrigin(const PointsTo &pointsTo, Target target) {
  const MemoryObject &object = pointsTo.object(target.object);
  return !target.needsAlias &&
         (object.isLocal() || object.kind == MemoryObject::Kind::Global ||
          (object.kind == MemoryObject::Kind::Argument && object.depth == 0));
}

/// Whether the two access different fields of the same records.
static bool areOtherFields(const PointsTo &pointsTo, const Behavior &read,
                           const Behavior &write) {
  if (write.kind != Kind::Store || write.isVolatile ||
      isa<MemRefType>(read.address.getType()) ||
      isa<MemRefType>(write.address.getType()))
    return false;
  for (Target from : pointsTo.targets(read.address)) {
    for (Target to : pointsTo.targets(write.address)) {
      if (from.object != to.object && (pointsTo.object(from.object).isLocal() ||
                                       pointsTo.object(to.object).isLocal()))
        continue;
      if (from.object != to.object || !hasOneOrigin(pointsTo, from) ||
          !hasOneOrigin(pointsTo, to) ||
          from.offsets.overlaps(sizeOf(read.value.getType()), to.offsets,
                                sizeOf(write.value.getType())))
        return false;
    }
  }
  return true;
}

bool Chooser::hits(const Write &write, Operation *load) const {
  const Behavior &read = program.behavior(load);
  return !timeline.isBefore(write.op, load) &&
         facts.overwrites.mayAddress(read.address, write.objects) &&
         !areOtherFields(facts.pointsTo, read, program.behavior(write.op));
}

/// Whether only stores and pure ops follow `store` in its block.
static bool endsItsBlock(const Program &program, Operation *store) {
  return llvm::all_of(
      llvm::make_range(store->getIterator(),
                       std::prev(store->getBlock()->end())),
      [&](Operation &op) {
        const Behavior &behavior = program.behavior(&op);
        return behavior.isPure() || behavior.kind == Kind::Marker ||
               (behavior.kind == Kind::Store && !behavior.isVolatile);
      });
}

/// The load is repeated near the start of the reverse of its block. So what
/// overwrites it later in that block must be undone first. False if it cannot.
bool Chooser::addTrailing(Operation *load, ArrayRef<size_t> hitting,
                          SmallVectorImpl<size_t> &trailing) const {
  Block *block = load->getBlock();
  for (size_t index : hitting) {
    Operation *write = writes[index].op;
    Operation *step = block->findAncestorOpInBlock(*write);
    if (!step || step->isBeforeInBlock(load))
      continue;
    if (step != write || !endsItsBlock(program, write))
      return false;
    trailing.push_back(index);
  }
  Objects called(facts.pointsTo.objectCount());
  for (Operation *op = load; op; op = op->getNextNode())
    op->walk([&](CallOpInterface call) {
      if (program.ops().contains(call))
        facts.overwrites.addWrites(called, call);
    });
  return hitting.empty() ||
         !facts.overwrites.mayAddress(program.behavior(load).address, called);
}

void Chooser::addLoad(Operation *load) {
  SmallVector<size_t> hitting, trailing;
  for (auto [index, write] : llvm::enumerate(writes)) {
    if (!hits(write, load))
      continue;
    if (!write.canBeUndone)
      return;
    hitting.push_back(index);
  }
  if (!addTrailing(load, hitting, trailing))
    return;
  Group &group = groups[hitting];
  group.loads.push_back(load);
  llvm::append_range(group.trailing, trailing);
}

/// A block saves its loads, or what is computed from them if that is less.
double Chooser::savingOf(const Group &group) const {
  llvm::MapVector<Block *, SmallVector<Operation *>> byBlock;
  for (Operation *load : group.loads)
    byBlock[load->getBlock()].push_back(load);
  double saving = 0;
  for (const auto &[block, ops] : byBlock) {
    DenseSet<Value> needed;
    for (Operation *load : ops)
      needed.insert_range(loads.find(load)->second);
    saving += timeline.frequency(ops.front()) *
              static_cast<double>(std::min<size_t>(ops.size(), needed.size()));
  }
  return saving;
}

double Chooser::costOf(const Write &write) const {
  double floats = 1;
  if (Value size = program.behavior(write.op).size)
    floats = constantSize(size) == unboundedSize
                 ? Timeline::usualCount
                 : static_cast<double>(constantSize(size)) / sizeof(double);
  return timeline.frequency(write.op) *
         (floats * undoCost + (write.isVisible ? redoCost : 0));
}

void Chooser::choose(Reloads &reloads) {
  // The writes of one group may make another free.
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto &[indices, group] : groups) {
      double cost = 0;
      for (size_t index : indices)
        if (!reloads.undone.contains(writes[index].op))
          cost += costOf(writes[index]);
      // Ends, such as the edges of a stencil, must not tip the balance.
      if (group.loads.empty() || 1.25 * savingOf(group) < cost)
        continue;
      for (size_t index : indices) {
        reloads.undone[writes[index].op].isRedone = writes[index].isVisible;
        reloads.forbidsFusion |= writes[index].forbidsFusion;
      }
      for (size_t index : group.trailing)
        reloads.undone[writes[index].op].comesFirst = true;
      reloads.restored.insert_range(std::exchange(group.loads, {}));
      changed = true;
    }
  }
}

/// Writes are undone in reverse order, so those after one that comes first do.
static void keepOrder(Reloads &reloads) {
  for (auto &[op, write] : reloads.undone)
    for (Operation *next = op; write.comesFirst && next;
         next = next->getNextNode())
      if (auto *later = reloads.undone.find(next);
          later != reloads.undone.end())
        later->second.comesFirst = true;
}

void autodiff::chooseUndoing(const ReloadFacts &facts, const NeededLoads &loads,
                             Operation *fused, Reloads &reloads) {
  Chooser(facts, loads, fused).choose(reloads);
  keepOrder(reloads);
}
