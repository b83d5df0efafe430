// The integers of a kernel, as polynomials in the ids of a thread.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_INDICES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_INDICES_H

#include "../../Analysis/Variance.h"
#include "../Structure/Polynomial.h"
#include "Kernel.h"

namespace mlir::autodiff {

/// In these polynomials an integer stands for its signed value, and the counter
/// of a loop for the number of its iteration.
class Indices {
public:
  explicit Indices(const DeviceKernel &kernel);

  /// A set of `Variance`s.
  unsigned varianceOf(Value value);
  unsigned varianceOf(const Polynomial &index);

  Polynomial expand(Value value, unsigned depth = 0);
  /// For a polynomial in ordinary values.
  Polynomial expand(const Polynomial &index);
  Polynomial get(LaunchQuery query);

  /// Whether `index` is at least zero whenever `op` runs.
  bool isNonNegative(const Polynomial &index, Operation *op);

private:
  using Facts = SmallVector<Polynomial, 0>;

  std::optional<unsigned> knownVariance(Value &value);
  Polynomial findPolynomial(Value value, unsigned depth);
  bool hasNoSign(Value atom) const;
  bool hasNoSign(const Polynomial::Term &term) const;

  /// Polynomials that are not negative at `op`.
  Facts findFacts(Operation *op);
  void addFacts(Value condition, bool holds, Facts &facts, unsigned depth = 0);
  bool follows(const Polynomial &claim, const Facts &facts, unsigned depth,
               int &budget) const;

  const DeviceKernel &kernel;
  /// Its arguments are the atoms for the ids and the sizes.
  Block ids;
  DenseMap<Value, unsigned> variances;
  DenseMap<Value, Polynomial> polynomials;
  DenseMap<Block *, Facts> factsIn;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_INDICES_H
