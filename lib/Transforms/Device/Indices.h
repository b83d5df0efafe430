// The integers of a kernel, as polynomials in the ids of a thread.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_INDICES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_INDICES_H

#include "../Structure/Polynomial.h"
#include "Kernel.h"

namespace mlir::autodiff {

/// What can make two evaluations of a value differ. None: it is *uniform*.
enum Variance : uint8_t {
  ByThreadX = 1 << 0,
  ByThreadY = 1 << 1,
  ByThreadZ = 1 << 2,
  ByBlock = 1 << 3,
  ByIteration = 1 << 4,
  ByMemory = 1 << 5,
  ByAnything = 0xff,
};

/// An op that reads an id or a size of the launch.
struct LaunchQuery {
  enum Kind : uint8_t { ThreadId, BlockId, BlockSize, GridSize, GlobalId };

  static std::optional<LaunchQuery> of(Operation *op);

  Kind kind;
  unsigned axis;
};

/// Whether the results of `op` depend on its operands alone.
bool isSameInAllThreads(Operation *op);

/// In these polynomials an integer stands for its signed value, and the counter
/// of a loop for the number of its iteration.
class Indices {
public:
  explicit Indices(const DeviceKernel &kernel);

  /// A set of `Variance`s.
  unsigned varianceOf(Value value, unsigned depth = 0);
  unsigned varianceOf(const Polynomial &index);

  Polynomial expand(Value value, unsigned depth = 0);
  /// For a polynomial in ordinary values.
  Polynomial expand(const Polynomial &index);
  Polynomial get(LaunchQuery query);

  /// Whether `index` is at least zero whenever `op` runs.
  bool isNonNegative(const Polynomial &index, Operation *op);

private:
  using Facts = SmallVector<Polynomial, 0>;

  unsigned findVariance(Value value, unsigned depth);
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
