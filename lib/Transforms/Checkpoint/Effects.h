// What becomes of an `Inactive` or `Unknown` op when its step is run again.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_EFFECTS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_EFFECTS_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

enum class Effect : uint8_t {
  /// It only concerns the way out of the function.
  Leaves,
  /// It depends on nothing but its operands and the memory behind them.
  Repeats,
  /// It prints or formats. Replays leave it out.
  Prints,
  /// The same, to a C++ stream, which is its first operand and any result.
  Streams,
  /// It deals with the outside world. Replays leave it out, and take its result
  /// from the log. See Note [Receipts].
  Acts,
  /// It names what such a call has written.
  Receipt,
  /// It changes how floats round.
  Rounds,
  Other,
};

Effect effectOf(Operation *op, const Behavior &behavior);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_EFFECTS_H
