// Indices as sums of products, so that they can be compared and rewritten.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_POLYNOMIAL_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_POLYNOMIAL_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

/// A polynomial in *atoms*: the integers that are no sum, difference or product
/// in 64 bits. Its numbers wrap, as indices do.
class Polynomial {
public:
  struct Term {
    /// Never zero.
    int64_t factor;
    SmallVector<Value, 2> atoms;

    /// Nothing if that leaves a remainder.
    std::optional<Term> dividedBy(const Term &divisor) const;
  };

  Polynomial(int64_t constant = 0) { add({constant, {}}); }
  Polynomial(const Term &term) { add(term); }

  static Polynomial of(OpFoldResult value);
  static Polynomial atom(Value value) { return Term{1, {value}}; }

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator*(const Polynomial &other) const;
  Polynomial operator-(const Polynomial &other) const {
    return *this + other * -1;
  }
  bool operator==(const Polynomial &other) const {
    return (*this - other).sum.empty();
  }

  ArrayRef<Term> terms() const { return sum; }
  SmallVector<Value> atoms() const;
  std::optional<int64_t> constant() const;

  /// The terms that lack `atom`.
  Polynomial without(Value atom) const;

  /// The other terms, divided once by `atom`.
  Polynomial factorOf(Value atom) const;

  /// Its value, as an index.
  Value emit(Emitter &b) const;

private:
  static Polynomial expand(Value value, int &budget);
  void add(const Term &term);

  SmallVector<Term, 2> sum;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_POLYNOMIAL_H
