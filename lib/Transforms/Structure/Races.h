// Whether the derivative of a parallel loop has races.
//
// Note [Races]
// The primal has none, and each shadow access mirrors a primal one. So a
// forward sweep has none either, unless it allocates from its arena. In the
// reverse sweep, an access that mirrors a store is still the only one to its
// address. But one that mirrors a load is an accumulation, and many iterations
// may have loaded one address. Those must be owned, or become reductions.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_RACES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_RACES_H

#include "Origin.h"
#include "Ownership.h"

namespace mlir::autodiff {

/// Why the argument of Note [Races] does not hold for the primal `loop`; null
/// if it does.
StringAttr findPrimalObstacle(Operation *loop, SymbolTableCollection &symbols);

/// What it takes to run an unchecked loop in parallel.
struct Verdict {
  /// Why it cannot be done; empty if it can.
  std::string obstacle = {};
  /// The op that is to blame, if there is one.
  Operation *culprit = nullptr;
  Conditions conditions = {};
  /// The accumulations to a fixed address, which must become reductions.
  SmallVector<Operation *> sums = {};
};

/// The conditions are to be tested before `outermost`.
Verdict findRaces(Operation *loop, Operation *outermost,
                  SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_RACES_H
