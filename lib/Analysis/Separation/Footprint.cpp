// Sums up what a piece of code does to memory.

#include "Facts.h"

#include "EnzymeMLIR/Rules/Unwinding.h"
#include "EnzymeMLIR/Support/FloatEnvironment.h"
#include "EnzymeMLIR/Support/SharedShadows.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

void Footprint::add(const Footprint &other) {
  reads.insert_range(other.reads);
  writes.insert_range(other.writes);
  mayLeave |= other.mayLeave;
  isOpaque |= other.isOpaque;
}

bool Footprint::conflictsWith(const Footprint &other) const {
  auto isWritten = [&](ObjectId area) { return other.writes.contains(area); };
  auto isRead = [&](ObjectId area) { return other.reads.contains(area); };
  return llvm::any_of(reads, isWritten) || llvm::any_of(writes, isWritten) ||
         llvm::any_of(writes, isRead);
}

SmallVector<Operation *> Facts::opsUnder(Operation *root) const {
  llvm::SetVector<Operation *> roots;
  roots.insert(root);
  SmallVector<Operation *> ops;
  // The list grows as calls are found.
  for (size_t next = 0; next < roots.size(); ++next) {
    roots[next]->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!program.ops().contains(op))
        return;
      ops.push_back(op);
      if (program.behavior(op).kind == Kind::Call)
        roots.insert(program.behavior(op).symbol);
    });
  }
  return ops;
}

static ObjectId areaOf(const Program &program, const PointsTo &pointsTo,
                       ObjectId id) {
  const MemoryObject &object = pointsTo.object(id);
  bool sharesShadow =
      object.kind == MemoryObject::Kind::Argument &&
      program.entry().getArgAttr(object.argument, overlapsAttrName);
  return object.isDistinct && !sharesShadow ? id : PointsTo::world;
}

SmallVector<ObjectId> Facts::areasOf(Value address) const {
  llvm::SmallSetVector<ObjectId, 4> areas;
  for (Target target : pointsTo.targets(address))
    if (!pointsTo.object(target.object).isReadOnly)
      areas.insert(areaOf(program, pointsTo, target.object));
  return llvm::to_vector(areas);
}

static bool callsAnyOf(Operation *op, ArrayRef<StringRef> names) {
  auto call = dyn_cast<CallOpInterface>(op);
  auto callee = dyn_cast_if_present<SymbolRefAttr>(
      call ? call.getCallableForCallee() : CallInterfaceCallable());
  return callee &&
         llvm::is_contained(names, callee.getLeafReference().getValue());
}

bool autodiff::isScopeMarker(Operation *op) {
  return callsAnyOf(op, {guardMarker, endMarker});
}

/// `operator new` throws when it fails, and so may a registered allocator.
static bool mayLeave(Operation *op, const Behavior &behavior) {
  if (behavior.kind == Kind::Allocate && isa<CallOpInterface>(op) &&
      !callsAnyOf(op, {"malloc", "calloc", "aligned_alloc", "memalign"}))
    return true;
  return behavior.isVolatile || behavior.kind == Kind::Inactive ||
         behavior.kind == Kind::Unknown;
}

Operation *Facts::findFloatEnvironmentCall() const {
  for (Operation *op : llvm::make_first_range(program.ops()))
    if (callsAnyOf(op, floatEnvironmentFunctions))
      return op;
  return nullptr;
}

Footprint Facts::footprintOf(ArrayRef<Operation *> ops) const {
  Footprint all;
  auto add = [&](DenseSet<ObjectId> &set, Value address) {
    if (address)
      set.insert_range(areasOf(address));
  };
  for (Operation *op : ops) {
    const Behavior &behavior = program.behavior(op);
    if (behavior.isPure() || isScopeMarker(op))
      continue;
    all.mayLeave |= mayLeave(op, behavior);
    all.isOpaque |= behavior.kind == Kind::Unknown;
    add(behavior.kind == Kind::Load ? all.reads : all.writes, behavior.address);
    add(behavior.kind == Kind::Copy ? all.reads : all.writes, behavior.source);
    for (Value address : behavior.written)
      add(all.writes, address);
    for (const FloatArray &array : behavior.arrays)
      if (array.isWritten)
        add(all.writes, array.address);
    if (behavior.kind == Kind::Arrays)
      for (Value operand : op->getOperands())
        add(all.reads, operand);
    if (behavior.kind == Kind::Unknown)
      for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/true))
        all.writes.insert(areaOf(program, pointsTo, id));
  }
  return all;
}
