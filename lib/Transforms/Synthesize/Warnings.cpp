// Warns where the derivative of the code is unlikely to be what its author
// expects.

#include "Synthesize.h"

#include "EnzymeMLIR/Support/Wording.h"
#include "RoundTrips.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

/// Whether `op` compares an active value with its own rounding.
static bool testsForWholeness(Operation *op, const Derivation &derivation) {
  if (op->getNumOperands() != 2 ||
      derivation.program.behavior(op).kind != Kind::Discrete)
    return false;
  for (unsigned side : {0, 1}) {
    Value value = op->getOperand(side);
    Operation *other = op->getOperand(1 - side).getDefiningOp();
    if (holdsFloat(value.getType()) && derivation.activity.isActive(value) &&
        other && derivation.program.behavior(other).kind == Kind::Discrete &&
        llvm::equal(other->getOperands(), ValueRange(value)))
      return true;
  }
  return false;
}

/// The duplicated argument whose floats `op` releases.
static std::optional<unsigned> releasedArgument(Operation *op,
                                                const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  if (behavior.kind != Kind::Free && behavior.kind != Kind::Reallocate)
    return std::nullopt;
  Value block = behavior.source ? behavior.source : behavior.address;
  for (Target target : derivation.pointsTo.targets(block))
    if (!target.needsAlias &&
        derivation.activity.isDuplicatedArgument(target.object) &&
        derivation.types.holdsFloats(target.object))
      return derivation.pointsTo.object(target.object).argument;
  return std::nullopt;
}

/// The duplicated argument in which `op` leaves a pointer to new active floats.
static std::optional<unsigned> extendedArgument(Operation *op,
                                                const Derivation &derivation) {
  const Behavior &store = derivation.program.behavior(op);
  const PointsTo &pointsTo = derivation.pointsTo;
  auto isNew = [&](Target target) {
    return pointsTo.object(target.object).kind == ObjectKind::Heap &&
           derivation.activity.isVaried(target.object);
  };
  if (store.kind != Kind::Store ||
      llvm::none_of(pointsTo.targets(store.value), isNew))
    return std::nullopt;
  for (Target target : pointsTo.targets(store.address))
    if (derivation.activity.isDuplicatedArgument(target.object))
      return pointsTo.object(target.object).argument;
  return std::nullopt;
}

/// Seeds and gradients belong to addresses, not to the containers that own
/// them.
static void warnOfReplacedMemory(const Derivation &derivation) {
  const Program &program = derivation.program;
  bool isSeeded =
      llvm::any_of(llvm::seq(program.entry().getNumResults()), [&](unsigned i) {
        return program.request().getActivityOfResult(i) == Activity::Active;
      });
  for (const auto &[op, behavior] : program.ops()) {
    std::optional<unsigned> argument = releasedArgument(op, derivation);
    if (!argument && !isSeeded)
      argument = extendedArgument(op, derivation);
    if (!argument)
      continue;
    program.warning(op)
        << "if this replaces the memory of "
        << nameArgument(program.entry(), *argument)
        << ", the new memory has no seed and the gradient of the old is lost; "
           "give containers their final size before the request, and copy "
           "into them rather than move";
    return;
  }
}

void autodiff::warnOfSurprises(const Derivation &derivation) {
  warnOfRoundTrips(derivation);
  if (derivation.isReverse())
    warnOfReplacedMemory(derivation);
  for (const auto &[op, behavior] : derivation.program.ops()) {
    if (!testsForWholeness(op, derivation))
      continue;
    derivation.program.warning(op)
        << "this tests whether an active value is a whole number; if whole "
           "numbers get their result from a table, the derivative is 0 there "
           "and the function needs a custom rule";
    return;
  }
}
