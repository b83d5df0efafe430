// The code that follows a loop. See Note [Fusion].

#ifndef ENZYMEMLIR_LIB_ANALYSIS_SEPARATION_TAIL_H
#define ENZYMEMLIR_LIB_ANALYSIS_SEPARATION_TAIL_H

#include "Facts.h"

namespace mlir::autodiff {

/// Splits the ops that follow a loop, or a branch around it, into those that
/// can go before it, and the rest.
class Tail {
public:
  Tail(const Facts &facts, Operation *loop, Footprint footprint)
      : facts(facts), delayed(std::move(footprint)) {
    late.insert(loop);
  }

  /// Takes the next op, which does `ops`.
  std::optional<Obstacle> add(Operation *root, ArrayRef<Operation *> ops);

  /// The same for an op that holds a fused loop. Fusion moves that up, so it
  /// must not have to wait.
  std::optional<Obstacle> addFused(Operation *root, ArrayRef<Operation *> ops);

  SmallVector<Operation *> early;
  /// Starts with the loop.
  llvm::SetVector<Operation *> late;

private:
  bool usesLateValue(Operation *root) const;
  bool mustWait(Operation *root, const Footprint &footprint) const;
  bool needsItsCheck(Operation *op) const;
  bool needsItsRounding(Operation *op) const;
  bool reversesEarly(Operation *op) const;
  bool reversesEarlyOnDevice(Operation *op) const;

  const Facts &facts;
  Footprint delayed;
};

/// Whether no adjoint needs the float `loaded`, as in `y = a + 2 * y`.
bool isOnlyAddedTo(const Facts &facts, Value loaded);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_SEPARATION_TAIL_H
