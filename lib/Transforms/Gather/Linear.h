// Integers and addresses as functions of a loop's index.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_GATHER_LINEAR_H
#define ENZYMEMLIR_LIB_TRANSFORMS_GATHER_LINEAR_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff::gather {

/// With these bounds, nothing moves by more than 2^60 in a loop.
constexpr int64_t maxStride = int64_t{1} << 24;
constexpr int64_t maxIterations = int64_t{1} << 36;

inline bool isWithin(int64_t number, int64_t bound) {
  return -bound < number && number < bound;
}

/// `constant + stride * index + sum(scale * value)` modulo 2^64. The values are
/// defined outside the loop, and count as sign-extended.
struct Linear {
  struct Term {
    Value value;
    int64_t scale;
  };

  static Linear number(int64_t constant) { return {constant, 0, {}}; }
  static Linear of(Value value);

  Linear plus(const Linear &other, int64_t scale = 1) const;
  Linear plus(int64_t amount) const { return plus(number(amount)); }
  Linear minus(const Linear &other) const { return plus(other, -1); }
  Linear times(int64_t scale) const { return Linear().plus(*this, scale); }

  /// Its value in iteration `index`.
  Linear at(const Linear &index) const;

  bool isConstant() const { return stride == 0 && terms.empty(); }

  /// The pointer that an address starts from.
  Value base() const;

  /// Its value in iteration 0, as an i64 or as a pointer.
  Value emit(Emitter &b) const;
  Value emitAddress(Emitter &b) const;

  int64_t constant = 0, stride = 0;
  SmallVector<Term, 3> terms;
};

} // namespace mlir::autodiff::gather

#endif // ENZYMEMLIR_LIB_TRANSFORMS_GATHER_LINEAR_H
