// Finds a loop whose iterations can each be reversed right after they have run.
//
// Note [Fusion]
// Fusing runs the reverse of an iteration before the later iterations and the
// code after the loop. The primal keeps its order, so only derivatives matter:
//
// - No adjoint may flow between iterations, other than that of a sum, which is
//   the same for all. Each block of shadowed memory that the loop writes must
//   end with the iteration, or be a sum, scratch space, or split between them.
// - The adjoints of the loop's results must be known before it runs. So what
//   follows the loop and does not depend on it goes before it, and the rest
//   must be reversible without its values. Only planning shows the latter. If
//   they are needed, as for `log(sum)`, a first run of the loop computes them.
//
// A thread of a kernel has no room for a long tape, so there each loop that
// overwrites what it reads is fused if it can be. One in a fused loop follows
// that loop. One before a fused loop must be independent of it, and the fused
// loop then goes first.

#ifndef ENZYMEMLIR_ANALYSIS_SEPARATION_H
#define ENZYMEMLIR_ANALYSIS_SEPARATION_H

#include "EnzymeMLIR/Analysis/Activity.h"

namespace mlir::autodiff {

/// On a separable loop of a forward sweep: it may run twice.
constexpr StringLiteral repeatableAttrName = "autodiff.repeatable";

/// Why a loop cannot be fused.
struct Obstacle {
  /// If there is a culprit, this ends where its line is to be named.
  StringRef reason;
  Operation *culprit = nullptr;
};

/// An analysis of an `autodiff.diff` in reverse mode. See Note [Fusion].
class Separation {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Separation)

  Separation(Operation *request, AnalysisManager &analyses);

  /// The separable loops of the entry function, in the order of their fusion.
  /// The host has at most one: that which does the most work.
  ArrayRef<Operation *> loops() const { return chosen; }

  /// The first of those, or null.
  Operation *loop() const { return chosen.empty() ? nullptr : chosen.front(); }

  /// Whether `loop()` may run twice.
  bool isRepeatable() const { return repeatable; }

  /// The ops of a block around one, but the terminator, in the order that
  /// fusion needs. Empty for any other block.
  SmallVector<Operation *> orderOf(Block *block) const {
    return orders.lookup(block);
  }

  /// For any loop other than `loops()`.
  Obstacle obstacleOf(Operation *other) const;

private:
  const Program &program;
  SmallVector<Operation *> chosen;
  bool repeatable = false;
  DenseMap<Block *, SmallVector<Operation *>> orders;
  DenseMap<Operation *, Obstacle> obstacles;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_SEPARATION_H
