// The reverse of a block that touches no memory is a linear map from the
// adjoints that enter it to those that leave. This computes its matrix.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TAPE_JACOBIAN_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TAPE_JACOBIAN_H

#include "EnzymeMLIR/Support/Emit.h"

#include <map>

namespace mlir::autodiff {

/// An element of a matrix: `rest`, plus one if `hasOne`. The two stay apart
/// since rounding 1 + h would make the same error in every step of a
/// recurrence.
struct Entry {
  bool hasOne = false;
  Value rest;
  /// Null stands for true. See Note [Guards].
  Value guard;

  static Entry one() { return {true, {}, {}}; }
  bool isOne() const { return hasOne && !rest; }
  explicit operator bool() const { return hasOne || rest; }
};

/// The entries that may be other than zero, by row and column. Each is zero
/// where its guard is false.
using Position = std::pair<unsigned, unsigned>;
using Matrix = std::map<Position, Entry>;

/// Emits the arithmetic of entries of one float type.
struct EntryMath {
  Value valueOf(Entry entry) const;
  Value guardOf(Entry entry) const;
  Entry add(Entry x, Entry y) const;
  Entry choose(Value condition, Entry x, Entry y) const;

  /// Chains the factors of two parts of a run. Whatever the later one cuts off
  /// may be infinite or poison in the earlier one.
  Entry chain(Entry earlier, Entry later) const;

  Emitter &b;
  Type type;
};

/// An adjoint and its guard, as a reverse sweep passes them.
struct Adjoint {
  Value value, guard;
};

/// The adjoints at the front of `flat`, the last one first. That gives those of
/// the captured values the same index in all parts of a loop.
SmallVector<Adjoint> adjointsOf(ValueRange flat);

/// Emits the matrix that takes `inputs` to `outputs` in `block`, which has no
/// side effects. The new ops use those values of `block` that depend on no
/// input. Fails unless the map is linear.
FailureOr<Matrix> emitJacobian(Emitter &b, Block &block,
                               ArrayRef<Adjoint> inputs,
                               ArrayRef<Adjoint> outputs);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_JACOBIAN_H
