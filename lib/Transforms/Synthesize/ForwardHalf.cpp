// Forward mode after a first half. A tape holds what the reverse sweep needs,
// which is not what tangents need, so the function runs again. That is right
// only if it reads what it read then, and if nobody can tell that it has run.

#include "Split.h"

#include "EnzymeMLIR/Rules/Unwinding.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static SmallVector<ObjectId> objectsReadBy(Operation *op,
                                           const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  if (behavior.kind == Kind::Unknown)
    return derivation.pointsTo.touchedBy(op, /*writing=*/false);
  SmallVector<Value> addresses;
  if (behavior.kind == Kind::Load || behavior.source)
    addresses = {behavior.source ? behavior.source : behavior.address};
  else if (behavior.kind == Kind::Arrays)
    addresses = op->getOperands();
  SmallVector<ObjectId> objects;
  for (Value address : addresses)
    for (Target target : derivation.pointsTo.targets(address))
      objects.push_back(target.object);
  return objects;
}

/// Whether `op` only guards the way out of a function.
static bool isErrorPath(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return isa<cf::AssertOp>(op) ||
         (call &&
          call.getCallee().value_or("").starts_with(unwindMarkerPrefix));
}

static bool hasVisibleEffect(Operation *op, const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  const PointsTo &pointsTo = derivation.pointsTo;
  if (behavior.kind == Kind::Inactive)
    return !isErrorPath(op);
  Overwrites::Objects written(pointsTo.objectCount());
  if (behavior.kind != Kind::Call)
    derivation.overwrites.addWrites(written, op);
  // Only a rule leaves out a store that is not needed.
  if (behavior.kind == Kind::Free ||
      (behavior.kind == Kind::Store && !derivation.involves(op)))
    for (Target target : pointsTo.targets(behavior.address))
      written.set(target.object);
  return llvm::any_of(written.set_bits(), [&](ObjectId id) {
    return !pointsTo.object(id).isLocal();
  });
}

LogicalResult autodiff::checkForwardHalf(const Derivation &derivation) {
  auto refuse = [&](Operation *op) {
    return derivation.program.error(op)
           << "forward mode in split mode runs the function again, and ";
  };
  auto mayHaveChanged = [&](ObjectId id) {
    return derivation.overwrites.changesBetweenHalves(id) &&
           !derivation.pointsTo.object(id).isLocal();
  };
  for (Operation *op : llvm::make_first_range(derivation.program.ops())) {
    if (llvm::any_of(objectsReadBy(op, derivation), mayHaveChanged))
      return refuse(op) << "this reads memory that may have changed since the "
                           "first half; pass it with enzyme_not_overwritten, "
                           "or call '__enzyme_fwddiff' in place of both halves";
    if (hasVisibleEffect(op, derivation))
      return refuse(op) << "this would have its effect twice; make an output "
                           "'restrict' and only write it, or call "
                           "'__enzyme_fwddiff' in place of both halves";
  }
  return success();
}
