// Finds the places where a derivative would be lost, before anything is built.

#include "Synthesize.h"

#include "../../Rules/Blas/Blas.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

namespace {
class Checker {
public:
  explicit Checker(const Derivation &derivation);
  LogicalResult run();

private:
  LogicalResult checkUnknown(Operation *op, const Behavior &behavior) const;
  void checkWrite(Operation *op, const Behavior &behavior, Value address) const;
  LogicalResult checkTypes(Operation *op, ValueRange values) const;
  bool losesDerivative(Operation *op, const Behavior &behavior,
                       ObjectId holder) const;

  const Program &program;
  const PointsTo &pointsTo;
  const ActivityAnalysis &activity;
  /// The objects from which a pointer to active memory may be loaded.
  DenseSet<ObjectId> pointerSources;
};
} // namespace

Checker::Checker(const Derivation &derivation)
    : program(derivation.program), pointsTo(derivation.pointsTo),
      activity(derivation.activity) {
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Load && activity.needsShadow(behavior.value))
      for (Target target : pointsTo.targets(behavior.address))
        pointerSources.insert(target.object);
}

LogicalResult Checker::checkUnknown(Operation *op,
                                    const Behavior &behavior) const {
  if (behavior.treatment == Behavior::Treatment::Forbid)
    return program.error(op)
           << "cannot differentiate a call that returns twice, such as setjmp; "
              "return an error code instead";
  if (behavior.treatment != Behavior::Treatment::Refuse)
    return success();
  auto hasShadow = [&](ObjectId id) { return activity.hasShadow(id); };
  auto needsShadow = [&](Value value) { return activity.needsShadow(value); };
  if (!activity.isActive(op) && llvm::none_of(op->getResults(), needsShadow) &&
      llvm::none_of(pointsTo.touchedBy(op, /*writing=*/true), hasShadow))
    return success();
  InFlightDiagnostic error = program.error(op);
  if (behavior.symbol) {
    StringRef name = SymbolTable::getSymbolName(behavior.symbol);
    return error << "cannot differentiate this call of '"
                 << llvm::demangle(name)
                 << "': it has no body and no derivative rule, and it may use "
                    "or change active data; "
                 << (isBlasRoutine(name)
                         ? "give it a custom rule, or use a routine that has a "
                           "derivative"
                         : "define it in this translation unit");
  }
  if (isa<CallOpInterface>(op))
    return error << "cannot differentiate this call, which may use or change "
                    "active data: it is indirect, variadic or of a function "
                    "that was not raised; call a function with fixed "
                    "parameters by name";
  return error
         << "'" << op->getName()
         << "' is on an active path but has no derivative rule; use ops "
            "that have one, or implement DifferentiableOpInterface for it";
}

/// Whether this write puts something in `holder` that is read back without the
/// derivative that it had.
bool Checker::losesDerivative(Operation *op, const Behavior &behavior,
                              ObjectId holder) const {
  if (activity.canHaveShadow(holder) ||
      pointsTo.object(holder).kind != MemoryObject::Kind::Argument)
    return false;
  if (behavior.kind != Kind::Store)
    return activity.isUseful(holder) && activity.isVaried(op);
  if (activity.needsShadow(behavior.value))
    return pointerSources.contains(holder);
  return holdsFloat(behavior.value.getType()) && activity.isUseful(holder) &&
         activity.isVaried(behavior.value);
}

void Checker::checkWrite(Operation *op, const Behavior &behavior,
                         Value address) const {
  for (Target target : pointsTo.targets(address)) {
    if (!losesDerivative(op, behavior, target.object))
      continue;
    program.warning(op)
        << "active data is stored in the constant argument "
        << pointsTo.object(target.object).argument
        << " and may be read back without its derivative; give that argument a "
           "shadow if it is scratch space";
    return;
  }
}

LogicalResult Checker::checkTypes(Operation *op, ValueRange values) const {
  for (Value value : values) {
    Type type = value.getType();
    if (activity.isActive(value)
            ? sizeOf(type) == 0
            : isa<UnrankedMemRefType>(type) && activity.needsShadow(value))
      return program.error(op)
             << "cannot differentiate a value of type " << type
             << "; use scalars, vectors of fixed size and ranked memrefs";
  }
  return success();
}

LogicalResult Checker::run() {
  bool ok = true;
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind == Kind::Unknown)
      ok &= succeeded(checkUnknown(op, behavior));
    else if (behavior.kind == Kind::Store || behavior.kind == Kind::Copy)
      checkWrite(op, behavior, behavior.address);
    for (const FloatArray &array : behavior.arrays)
      if (array.isWritten && !array.isIndependent)
        checkWrite(op, behavior, array.address);
  }
  // One report is enough for a type, which would repeat at every use.
  for (const auto &[op, behavior] : program.ops())
    if (ok && behavior.kind != Kind::Unknown && behavior.kind != Kind::Inactive)
      ok = succeeded(checkTypes(op, op->getOperands()));
  return success(ok);
}

LogicalResult autodiff::checkDerivable(const Derivation &derivation) {
  return Checker(derivation).run();
}
