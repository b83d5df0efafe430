// A function-local static of C++ is initialized in at most one run of a step.
// If that changes nothing else, it might as well have happened before the loop,
// and the tracker hears nothing of it.

#include "Surveyor.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::surveying;

/// The mangled name of the one global that `ids` holds, less its `prefix`; or
/// an empty string.
static StringRef stemOf(ArrayRef<ObjectId> ids, StringRef prefix,
                        const PointsTo &pointsTo) {
  if (ids.size() != 1 ||
      pointsTo.object(ids.front()).kind != MemoryObject::Kind::Global)
    return "";
  StringRef name =
      SymbolTable::getSymbolName(pointsTo.object(ids.front()).origin);
  return name.consume_front(prefix) ? name.split('.').first : "";
}

static bool isAcquire(Operation *op) {
  return calleeNameOf(op) == "__cxa_guard_acquire";
}

/// Whether the block of `release` holds the whole initialization.
static bool followsAcquire(Operation *release, const Program &program) {
  Operation *branch = release->getParentOp();
  if (!program.ops().contains(branch))
    return false;
  Operation *op = branch->getPrevNode();
  while (op && program.behavior(op).isPure())
    op = op->getPrevNode();
  return op && isAcquire(op);
}

/// Whether `ops`, which end in `release`, carry no derivative, and write only
/// to their static and to memory of their own.
bool Surveyor::onlyInitializes(Operation *release,
                               SetVector<Operation *> ops) const {
  StringRef stem = stemOf(objectsOf(release->getOperands()), "_ZGV", pointsTo);
  if (stem.empty() ||
      llvm::any_of(ops, [&](Operation *op) { return derivation.involves(op); }))
    return false;
  addCallees(ops);
  auto isHere = [&](Operation *op) {
    return ops.contains(op) ||
           program.behavior(op).kind == Behavior::Kind::Marker;
  };
  auto isOwn = [&](ObjectId id) {
    const MemoryObject &object = pointsTo.object(id);
    if (!object.isLocal())
      return stemOf(id, "_Z", pointsTo) == stem;
    return isHere(object.origin) ||
           (object.kind == MemoryObject::Kind::Stack &&
            llvm::all_of(object.origin->getUsers(), isHere));
  };
  return llvm::all_of(ops, [&](Operation *op) {
    return op == release || calleeNameOf(op) == "__cxa_atexit" ||
           llvm::all_of(writtenBy(op), isOwn);
  });
}

void Surveyor::findInitializers() {
  SetVector<Operation *> found;
  for (const auto &[op, behavior] : program.ops()) {
    if (isAcquire(op) ||
        (behavior.kind == Behavior::Kind::Load &&
         !stemOf(objectsOf(behavior.address), "_ZGV", pointsTo).empty()))
      found.insert(op);
    if (calleeNameOf(op) != "__cxa_guard_release" ||
        !followsAcquire(op, program))
      continue;
    SetVector<Operation *> ops;
    for (Operation *part = op; part; part = part->getPrevNode())
      addOps(part, ops);
    if (onlyInitializes(op, ops))
      found.insert_range(ops);
  }
  // What they allocate is no temporary of a step.
  outside = found;
  addCallees(outside);
  initializers.insert_range(found);
}
