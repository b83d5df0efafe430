// Whether memory still holds a value when the reverse sweep wants it.

#ifndef ENZYMEMLIR_ANALYSIS_OVERWRITES_H
#define ENZYMEMLIR_ANALYSIS_OVERWRITES_H

#include "EnzymeMLIR/Analysis/Activity.h"

namespace mlir::autodiff {

/// An analysis of an `autodiff.diff`. It trusts `noalias` only on the request's
/// own arguments, and no type-based aliasing: neither speaks about the time
/// after an inner call, when memory may be reused for anything.
class Overwrites {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Overwrites)

  Overwrites(Operation *request, AnalysisManager &analyses);

  /// Whether nothing can change or release what `load` has read.
  bool isStable(Operation *load) const { return stable.contains(load); }

  /// The nearest op that may change or release what `load` has read. Null if
  /// there is none, or if it is too far away to search for.
  Operation *findOverwriter(Operation *load) const;

  /// Whether the array at `address` stays as the Arrays op `op` has left it.
  bool isStable(Operation *op, Value address) const {
    return !changedArrays.contains({op, address});
  }

  /// Whether this Free waits for the end of the reverse sweep. That is when
  /// waiting at most doubles the memory that is kept anyway.
  bool isDeferred(Operation *free) const;

  /// Whether `store` writes `dupnoneed` memory that nothing reads.
  bool isUnneeded(Operation *store) const;

  /// Whether the caller of a split request may change or release the object
  /// before the reverse sweep.
  bool changesBetweenHalves(ObjectId id) const { return between[id]; }

  using Objects = llvm::BitVector;
  bool mayAddress(Value address, const Objects &set) const;
  /// Adds what `op` itself, or its callee, may change or release.
  void addWrites(Objects &set, Operation *op) const;
  void addNestedWrites(Objects &set, Operation *root) const;
  /// What may be gone before the reverse sweep without any op releasing it.
  Objects shortLived() const;

private:
  class Search;

  void addObject(Objects &set, ObjectId id) const;
  void addTargets(Objects &set, Value address) const;
  void findExposed();
  void findReads();
  void findChangesBetweenHalves();
  bool changesBetweenHalves(Value address) const;
  void summarizeFunctions();
  Objects dyingWith(Operation *function) const;
  void scan(Block &block, Objects &later, const Objects &afterLoop);
  bool survivesItsLoop(Operation *load) const;

  const Program &program;
  const PointsTo &pointsTo;
  const ActivityAnalysis &activity;
  /// The objects that may be the same memory under different names.
  Objects overlapping;
  /// What other threads and unknown code can change.
  Objects exposed;
  Objects everRead;
  Objects between;
  /// See Note [Pools].
  Objects pooled;
  DenseMap<Operation *, Objects> writtenBy, writtenAfter;
  DenseSet<Operation *> stable;
  DenseSet<std::pair<Operation *, Value>> changedArrays;
  llvm::SetVector<Operation *> pending;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_OVERWRITES_H
