// The parts of the analysis of Note [Fusion].

#ifndef ENZYMEMLIR_LIB_ANALYSIS_SEPARATION_FACTS_H
#define ENZYMEMLIR_LIB_ANALYSIS_SEPARATION_FACTS_H

#include "EnzymeMLIR/Analysis/Separation.h"
#include "EnzymeMLIR/Support/Device.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// What some code does to memory, in areas: an area is a distinct object, or
/// all the others together, under the name of the world.
struct Footprint {
  void add(const Footprint &other);

  /// Whether the order of the two matters.
  bool conflictsWith(const Footprint &other) const;

  DenseSet<ObjectId> reads, writes;
  /// It may have an effect outside memory, such as ending the program.
  bool mayLeave = false;
  /// It runs code that nothing is known of, which may set the rounding mode.
  bool isOpaque = false;
};

/// The analyses of a request, and the questions that all parts ask of them.
struct Facts {
  /// `root`, the ops in it, and those of all the functions that they reach.
  SmallVector<Operation *> opsUnder(Operation *root) const;

  SmallVector<ObjectId> areasOf(Value address) const;
  Footprint footprintOf(ArrayRef<Operation *> ops) const;

  /// A call of the request that uses the rounding mode or the flags, or null.
  Operation *findFloatEnvironmentCall() const;

  const Program &program;
  const PointsTo &pointsTo;
  const TypeTrees &types;
  const ActivityAnalysis &activity;
};

/// A use of shadowed memory that the reverse sweep acts on.
struct ShadowAccess {
  Operation *op;
  Value address;
  bool isWrite;
};

/// Whether `end` gets `start` plus terms that do not depend on it, and nothing
/// else takes a derivative from `start`. Both lie in one block.
bool isRunningSum(const Facts &facts, Value start, OpOperand &end);

/// Whether `access` is an atomic sum of a kernel.
inline bool isAtomicSum(const Facts &facts, const ShadowAccess &access) {
  const Behavior &behavior = facts.program.behavior(access.op);
  return behavior.kind == Behavior::Kind::Arrays && behavior.address &&
         behavior.value && isOnDevice(access.op);
}

/// For an uncounted loop, that is the block before its condition.
inline Block *bodyOf(LoopLikeOpInterface loop) {
  return &loop->getRegion(0).front();
}

/// The next three take all the accesses of a loop to one area, in order.

/// Whether each only adds to what an element holds.
bool onlyAccumulate(const Facts &facts, ArrayRef<ShadowAccess> accesses);

/// Whether no two iterations of `loop` share an element.
bool areSplit(const Facts &facts, scf::ForOp loop,
              ArrayRef<ShadowAccess> accesses);

/// Whether no iteration reads what another has written, and nobody seeds it.
bool useScratch(const Facts &facts, LoopLikeOpInterface loop,
                const Footprint &footprint, ArrayRef<ShadowAccess> accesses);

/// Whether each iteration writes the place that `write` does in any of them.
bool isRewritten(const Facts &facts, LoopLikeOpInterface loop,
                 const Footprint &footprint, const ShadowAccess &write);

/// Whether `write` goes only where one of `first` has, in the same iteration.
bool isCovered(const Program &program, const ShadowAccess &write,
               ArrayRef<ShadowAccess> first, Block *scope);

/// Whether all threads have finished `write` when any starts `read`.
bool isFinishedBefore(Operation *write, Operation *read,
                      LoopLikeOpInterface loop);

/// The same as `useScratch` for a loop with barriers. See Note [Tiles].
bool isTile(const Facts &facts, scf::ForOp loop, const Footprint &footprint,
            ObjectId area);

inline bool isOnStack(const Facts &facts, ObjectId area) {
  return facts.pointsTo.object(area).kind == MemoryObject::Kind::Stack;
}

/// What code after `root`, a loop or a branch around one, must not overtake.
/// Barriers in it also keep that code from other threads' earlier accesses.
Footprint footprintOfLoop(const Facts &facts, Operation *root);

/// The bounds of a destructor's scope do nothing by themselves.
bool isScopeMarker(Operation *op);

/// The objects of which each iteration has instances of its own, that no later
/// code can reach. `ops` are those under `loop`.
DenseSet<ObjectId> findShortLived(const Facts &facts, scf::ForOp loop,
                                  ArrayRef<Operation *> ops);

/// Whether the separable `loop`, with the branches around it, may run twice in
/// a row, and gains by it.
bool canRunTwice(const Facts &facts, scf::ForOp loop);

/// What ties the iterations of `loop` together.
std::optional<Obstacle> findTie(const Facts &facts, scf::ForOp loop);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_SEPARATION_FACTS_H
