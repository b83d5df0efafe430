#include "Tail.h"

#include "EnzymeMLIR/Analysis/Traps.h"
#include "EnzymeMLIR/Support/Device.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

bool Tail::usesLateValue(Operation *root) const {
  return llvm::any_of(Program::inputsOf(root), [&](Value input) {
    return late.contains(input.getDefiningOp());
  });
}

bool Tail::mustWait(Operation *root, const Footprint &footprint) const {
  Kind kind = facts.program.behavior(root).kind;
  bool isHarmless = kind == Kind::Compute || isPure(root);
  return footprint.mayLeave || kind == Kind::Inactive ||
         (delayed.mayLeave && !isHarmless) ||
         footprint.conflictsWith(delayed) || usesLateValue(root);
}

/// Whether `op` may trap or never end, if it runs although the function is left
/// before it.
bool Tail::needsItsCheck(Operation *op) const {
  return delayed.mayLeave && (mayTrap(op) || isa<LoopLikeOpInterface>(op));
}

/// Whether `op` may see another rounding mode before the loop.
bool Tail::needsItsRounding(Operation *op) const {
  return delayed.isOpaque && facts.program.behavior(op).isPure() &&
         llvm::any_of(op->getOperandTypes(), holdsFloat);
}

/// Whether `use` enters its op as a term, or as a factor of a constant.
static bool isLinearIn(const Facts &facts, OpOperand &use) {
  Operation *op = use.getOwner();
  const Behavior &behavior = facts.program.behavior(op);
  unsigned position = use.getOperandNumber();
  bool isProduct = isa<arith::MulFOp, LLVM::FMulOp>(op) ||
                   (op->getNumOperands() == 3 && behavior.hasAddend(2));
  return behavior.hasAddend(position) ||
         (isProduct && !facts.activity.isActive(op->getOperand(1 - position)));
}

bool autodiff::isOnlyAddedTo(const Facts &facts, Value loaded) {
  llvm::SetVector<Value> values;
  values.insert(loaded);
  // The list grows as results are found.
  for (size_t next = 0; next < values.size(); ++next) {
    for (OpOperand &use : values[next].getUses()) {
      Operation *user = use.getOwner();
      if (!facts.program.ops().contains(user) ||
          (facts.program.behavior(user).kind != Kind::Store &&
           !isLinearIn(facts, use)))
        return false;
      values.insert_range(user->getResults());
    }
  }
  return isa<FloatType>(loaded.getType());
}

/// A kernel has no other way to be rid of a long tape, so there its last loads
/// and atomic sums are looked at more closely.
bool Tail::reversesEarlyOnDevice(Operation *op) const {
  const Behavior &behavior = facts.program.behavior(op);
  if (delayed.mayLeave || !behavior.address)
    return false;
  auto isWritten = [&](ObjectId area) { return delayed.writes.contains(area); };
  return behavior.kind == Kind::Arrays ||
         llvm::none_of(facts.areasOf(behavior.address), isWritten) ||
         isOnlyAddedTo(facts, behavior.value);
}

/// Whether the adjoint of a late op may run before the op itself. After a way
/// out of the function, a shadow may not even exist.
bool Tail::reversesEarly(Operation *op) const {
  const Behavior &behavior = facts.program.behavior(op);
  if (behavior.kind == Kind::Store)
    return !facts.activity.needsShadow(behavior.address) ||
           (!delayed.mayLeave && isa<FloatType>(behavior.value.getType()) &&
            !facts.types.mayHold(behavior, holdsPointer));
  if (llvm::is_contained({Kind::Load, Kind::Arrays}, behavior.kind))
    return isOnDevice(op) && reversesEarlyOnDevice(op);
  return behavior.isPure() || llvm::is_contained({Kind::Control, Kind::Free,
                                                  Kind::Inactive, Kind::Marker},
                                                 behavior.kind);
}

std::optional<Obstacle> Tail::add(Operation *root, ArrayRef<Operation *> ops) {
  Footprint footprint = facts.footprintOf(ops);
  bool waits = mustWait(root, footprint);
  if (waits)
    delayed.add(footprint);
  // Making these late is not enough: fusion moves up, or repeats, any pure op
  // that the adjoints need and that does not use the loop's results.
  bool isMovable = !usesLateValue(root);
  for (Operation *op : ops)
    if (needsItsCheck(op) || (isMovable && needsItsRounding(op)) ||
        (waits && !reversesEarly(op)))
      return Obstacle{"its adjoints must wait for the code", op};
  if (waits)
    late.insert(root);
  else
    early.push_back(root);
  return std::nullopt;
}

std::optional<Obstacle> Tail::addFused(Operation *root,
                                       ArrayRef<Operation *> ops) {
  Footprint footprint = facts.footprintOf(ops);
  if (mustWait(root, footprint))
    return Obstacle{"its adjoints must wait for the code", root};
  delayed.add(footprint);
  late.insert(root);
  return std::nullopt;
}
