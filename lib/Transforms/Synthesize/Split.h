// The parts of synthesis that only split mode has.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SPLIT_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SPLIT_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Starts the reverse of `block` with the shadows of its values. See Note
/// [Renewed shadows].
void renewShadows(Block &block, ReverseSweep &sweep);

/// Takes the shadows and flags of the renewed `argument` off the front of
/// `flat`.
ValueRange bindRenewed(Value argument, ValueRange flat, ReverseSweep &sweep);

/// Replaces the tests of renewed shadows in `reverse` by their flags.
void useFlags(func::FuncOp reverse, Renewal &renewal);

/// Starts the account of a first half, which then goes with the shadows of
/// globals. Null if it needs none. See Note [The ledger].
Value openAccount(ForwardSweep &sweep);

/// Claims the pointers that `op` is about to read or write in the caller's
/// shadows, if `sweep` is a first half.
void claimPointers(Operation *op, ForwardSweep &sweep);

/// Stops the program if a pointer that `account` has claimed has changed.
void checkAccount(Sweep &sweep, Value account);

/// Stops the program if a later first half has changed a pointer that the sweep
/// takes straight from `shadow`, that of the renewed `argument`. `start` yields
/// the ledger's time in the first half.
void checkRenewedPointers(Sweep &sweep, unsigned argument, Value shadow,
                          function_ref<Value()> start);

/// Whether the caller may get the block that `op` allocates. Its shadow is then
/// the caller's to reset.
bool isHandedOver(Operation *op, const Derivation &derivation);

/// Zeroes the shadow of what `op` allocates, for another sweep of the tape.
void clearShadow(Operation *op, ReverseSweep &sweep);

/// Has the reverse of `forward` take no pointer from a shadow, which an earlier
/// sweep may have cleared.
void saveShadowLoads(func::FuncOp forward);

/// Why a tape cannot be swept twice; empty if it can.
std::string findObstacleToSecondSweep(const Derivation &derivation);

/// The type of the `autodiff.sweep` that fits the request.
FunctionType sweepType(const Program &program);

/// The two ends of the first half of a request, around its forward sweep.
class FirstHalf {
public:
  /// `sweep` must have bound the entry's arguments.
  explicit FirstHalf(ForwardSweep &sweep);

  /// Adds the second half, and returns the handle on it and on `tape`.
  Value finish(const DerivedFunction &derived, Value tape);

private:
  ForwardSweep &sweep;
  /// By argument: whether floats may pass through its shadow; or null.
  SmallVector<Value> uses;
  Value account;
};

/// Reports what keeps forward mode from running after a first half.
LogicalResult checkForwardHalf(const Derivation &derivation);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_SPLIT_H
