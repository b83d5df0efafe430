// What follows if two accesses to one array have the same address.
//
// Note [Meetings]
// Their indices are then equal, dimension by dimension. An index `high * radix
// + low` with `0 <= low < radix` splits further, into two digits that are equal
// too. That takes apart `block * size + thread`, `row * width + column`, the
// fields of a struct and the steps of a grid-stride loop.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_MEETING_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_MEETING_H

#include "Accesses.h"

namespace mlir::autodiff {

/// Two executions, of `a` and of `b`, in any threads. See Note [Meetings].
class Meeting {
public:
  /// The `Variance`s in `common` do not set the two apart.
  Meeting(Indices &indices, const ArrayAccess &a, const ArrayAccess &b,
          unsigned common = 0);

  bool isImpossible() const { return impossible; }

  /// The value of `inA` at `a` minus that of `inB` at `b`.
  std::optional<int64_t> distance(Polynomial inA, Polynomial inB) const;
  std::optional<int64_t> distance(LaunchQuery id) const {
    return distance(indices.get(id), indices.get(id));
  }

private:
  struct Digits {
    Polynomial high, low;
  };

  bool isCommon(const Polynomial &index) const {
    return (indices.varianceOf(index) & ~common) == 0;
  }
  void equate(const Polynomial &inA, const Polynomial &inB, unsigned depth);
  SmallVector<Polynomial::Term> findRadices(const Polynomial &inA,
                                            const Polynomial &inB) const;
  std::optional<Digits> split(const Polynomial &index,
                              const Polynomial::Term &radix,
                              Operation *op) const;

  Indices &indices;
  Operation *first, *second;
  unsigned common;
  bool impossible = false;
  SmallVector<std::pair<Polynomial, Polynomial>, 0> equalities;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_MEETING_H
