// The shadows of addresses that are computed in integers.

#ifndef ENZYMEMLIR_LIB_RULES_ADDRESSES_H
#define ENZYMEMLIR_LIB_RULES_ADDRESSES_H

#include "Common.h"

namespace mlir::autodiff {

constexpr StringLiteral lostPointerMessage =
    "cannot follow a pointer to active memory through this integer; use "
    "pointer arithmetic within one object, or keep the pointer itself";

/// The remainder of an address is no address.
struct RemainderRule : DivisionRule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior(Behavior::Kind::IntegerMath);
    behavior.isNarrowing = true;
    return behavior;
  }
};

/// Keeps LLVM from guessing the object behind the Move `op` and its shadow,
/// which have been emitted, if that makes a pointer of a sum of addresses.
void hideSumOfAddresses(Operation *op, ForwardSweep &sweep);

/// Moves the `shadow` of the Offset `op` to the object that its indices lead
/// to. See Note [Distances].
Value followDistances(Operation *op, Value shadow, ForwardSweep &sweep);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_ADDRESSES_H
