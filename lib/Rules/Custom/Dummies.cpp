#include "Dummies.h"

#include "../Links.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "Signature.h"
#include "Variables.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

using Kind = Behavior::Kind;

static StringRef dummiesOf(Operation *call, const Program &program) {
  Operation *callee = program.behavior(call).symbol;
  auto marks =
      callee ? callee->getAttrOfType<StringAttr>(dummiesAttrName) : nullptr;
  return marks && marks.size() == size_t{2} * call->getNumOperands()
             ? marks.getValue()
             : "";
}

static StringRef marksOf(OpOperand &operand, const Program &program) {
  return dummiesOf(operand.getOwner(), program)
      .substr(size_t{2} * operand.getOperandNumber(), 2);
}

bool custom::isFortranCall(Operation *call, const Sweep &sweep) {
  return !dummiesOf(call, sweep.program()).empty();
}

int custom::describedRank(OpOperand &operand, const Program &program) {
  StringRef marks = marksOf(operand, program);
  return marks.empty() || !llvm::isHexDigit(marks.back())
             ? -1
             : static_cast<int>(llvm::hexDigitValue(marks.back()));
}

bool custom::isFlat(OpOperand &operand, const Sweep &sweep) {
  return marksOf(operand, sweep.program()).ends_with(".");
}

bool custom::hasUse(OpOperand &operand, DummyUse use, const Sweep &sweep) {
  return marksOf(operand, sweep.program()).starts_with(static_cast<char>(use));
}

static bool addresses(Value pointer, ObjectId id, const PointsTo &pointsTo) {
  return llvm::any_of(pointsTo.targets(pointer), [&](Target target) {
    return target.object == id && !target.needsAlias;
  });
}

/// Whether the program itself may point the descriptor `id` to the world.
static bool isPointedToWorld(ObjectId id, const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  return llvm::any_of(
      llvm::make_second_range(sweep.program().ops()), [&](const Behavior &op) {
        return (op.kind == Kind::Copy ||
                (op.kind == Kind::Store && isPointer(op.value) &&
                 isInWorld(op.value, sweep))) &&
               addresses(op.address, id, pointsTo);
      });
}

bool custom::isInWorld(Value pointer, const Sweep &sweep) {
  return llvm::any_of(sweep.pointsTo().targets(pointer), [](Target target) {
    return target.object == PointsTo::world;
  });
}

/// The objects with the data of `operand`. Whatever a rule is given seems to
/// lead to the world, so that needs other evidence.
static SmallVector<ObjectId> dataOf(OpOperand &operand, const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  const Targets &own = pointsTo.targets(operand.get());
  SmallVector<ObjectId> objects = pointsTo.reachableFrom(own);
  bool hasWorld = isInWorld(operand.get(), sweep);
  if (describedRank(operand, sweep.program()) >= 0) {
    for (Target descriptor : own) {
      hasWorld |= isPointedToWorld(descriptor.object, sweep);
      // Such a variable is filled in again, but the rule has a copy.
      if (pointsTo.object(descriptor.object).kind == MemoryObject::Kind::Stack)
        llvm::erase(objects, descriptor.object);
    }
  }
  if (!hasWorld)
    llvm::erase(objects, PointsTo::world);
  return objects;
}

/// Whether the Fortran `call` reaches `id` through a dummy that has this `use`.
static bool passes(Operation *call, ObjectId id, DummyUse use,
                   const Sweep &sweep) {
  return llvm::any_of(call->getOpOperands(), [&](OpOperand &operand) {
    return hasUse(operand, use, sweep) &&
           llvm::is_contained(dataOf(operand, sweep), id);
  });
}

/// The op that makes `id` anew for each run of `call`, or null. An assignment
/// allocates only sometimes.
static Operation *renewerOf(ObjectId id, Operation *call, const Sweep &sweep) {
  Operation *origin = sweep.pointsTo().object(id).origin;
  return sweep.pointsTo().object(id).isLocal() &&
                 (isa<FunctionOpInterface>(origin->getParentOp()) ||
                  origin->getBlock()->findAncestorOpInBlock(*call))
             ? origin
             : nullptr;
}

static Operation *findLater(Operation *call, ObjectId id, const Sweep &sweep,
                            function_ref<bool(Operation *)> test) {
  const Program &program = sweep.program();
  for (Operation *op : findLaterOps(call, renewerOf(id, call, sweep), program))
    if (program.ops().contains(op) && test(op))
      return op;
  return nullptr;
}

Operation *custom::findOverwriter(Operation *call, ObjectId id,
                                  const Sweep &sweep) {
  return findLater(call, id, sweep, [&](Operation *op) {
    if (llvm::is_contained({Kind::Store, Kind::Copy, Kind::Fill},
                           sweep.behavior(op).kind))
      return addresses(sweep.behavior(op).address, id, sweep.pointsTo());
    return passes(op, id, DummyUse::Written, sweep) ||
           llvm::any_of(sweep.behavior(op).arrays, [&](const FloatArray &a) {
             return a.isWritten && addresses(a.address, id, sweep.pointsTo());
           });
  });
}

static bool mayChange(Operation *call, ObjectId id, const Sweep &sweep) {
  if (isShortLived(id, sweep) || sweep.overwrites().changesBetweenHalves(id))
    return true;
  Overwrites::Objects written(sweep.pointsTo().objectCount());
  return findLater(call, id, sweep, [&](Operation *op) {
    if (isFortranCall(op, sweep))
      return passes(op, id, DummyUse::Written, sweep) ||
             passes(op, id, DummyUse::Unknown, sweep);
    // The ops of a callee come by themselves.
    if (sweep.behavior(op).kind != Kind::Call)
      sweep.overwrites().addWrites(written, op);
    return written.test(id);
  });
}

bool custom::mayElementsChange(OpOperand &operand, const Sweep &sweep) {
  Operation *call = operand.getOwner();
  return llvm::any_of(dataOf(operand, sweep),
                      [&](ObjectId id) { return mayChange(call, id, sweep); });
}
