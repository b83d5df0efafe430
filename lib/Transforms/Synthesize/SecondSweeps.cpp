// A sweep of a split request leaves the request's own shadows at zero, so that
// its tape can be swept again.

#include "Split.h"

#include "../../Rules/Custom.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static bool allocatesShadow(Operation *op, const Derivation &derivation) {
  Kind kind = derivation.program.behavior(op).kind;
  return (kind == Kind::Allocate || kind == Kind::Reallocate) &&
         derivation.activity.needsShadow(op->getResult(0));
}

bool autodiff::isHandedOver(Operation *op, const Derivation &derivation) {
  return !derivation.program.behavior(op).isStack &&
         derivation.activity.outlivesRequest(op->getResult(0));
}

/// What is read before it is written has adjoints left in its shadow.
void autodiff::clearShadow(Operation *op, ReverseSweep &sweep) {
  if (!allocatesShadow(op, sweep.derivation()) ||
      isHandedOver(op, sweep.derivation()))
    return;
  Value shadow = sweep.shadow(op->getResult(0));
  if (isa<MemRefType>(shadow.getType()))
    return zeroShadowMemref(sweep, shadow);
  const Behavior &allocation = sweep.behavior(op);
  Value bytes = allocatedBytes(sweep, allocation);
  emitIf(sweep, allocation.isStack ? Value() : isNonNull(sweep, shadow),
         [&] { emitMemset(sweep, shadow, bytes); });
}

void autodiff::saveShadowLoads(func::FuncOp forward) {
  forward.walk([](ShadowLoadOp load) { load->removeAttr(stableLoadAttrName); });
}

/// Whether `op` may release a block from `calloc`, whose zeros are there to be
/// read, and whose shadow neither the sweep nor the caller resets.
static bool freesUnclearedBlock(const Behavior &op,
                                const Derivation &derivation) {
  if (op.kind != Kind::Free && op.kind != Kind::Reallocate)
    return false;
  const PointsTo &pointsTo = derivation.pointsTo;
  return llvm::any_of(
      pointsTo.targets(op.source ? op.source : op.address), [&](Target target) {
        const MemoryObject &object = pointsTo.object(target.object);
        return object.isLocal() && allocatesShadow(object.origin, derivation) &&
               derivation.program.behavior(object.origin).count &&
               isHandedOver(object.origin, derivation);
      });
}

std::string autodiff::findObstacleToSecondSweep(const Derivation &derivation) {
  for (const auto &[op, behavior] : derivation.program.ops()) {
    if (freesUnclearedBlock(behavior, derivation))
      return "one call of calloc makes both temporary blocks and blocks for "
             "the caller";
    if (behavior.kind != Kind::Unknown || !derivation.involves(op) ||
        behavior.treatment != Behavior::Treatment::UseRule ||
        !behavior.symbol || canReverseTwice(op, derivation))
      continue;
    StringRef symbol = SymbolTable::getSymbolName(behavior.symbol);
    return "the reverse rule of '" + llvm::demangle(symbol.split('.').first) +
           "' may have used up what it was given";
  }
  return "";
}
