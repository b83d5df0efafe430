// The steps of tape planning.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TAPE_PLAN_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TAPE_PLAN_H

#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Transforms/Tape.h"

namespace mlir::autodiff {

/// A forward sweep and its reverse sweep.
struct SweepPair {
  /// The records that still have a site, inner ones first.
  Records records() const;

  /// Whether the values of `block` can reach the reverse sweep in registers.
  bool isFree(Block *block) const;

  FunctionOpInterface forward, reverse;
  SymbolTableCollection &symbols;
};

/// What pairs the writer of a record with its reader; null for any other op.
Attribute siteOf(Operation *op);

/// Ends planning: records become ordinary ops, which can be dead.
void forgetSites(FunctionOpInterface function);

/// Has the ops of `block` use the values of each record whose writer they see.
void foldUnpacks(Block &block);

/// The number of loops around `block`.
unsigned loopDepth(Block *block);

/// Roughly the bytes that a value takes on a tape.
int64_t tapeBytes(Type type);

/// Whether the pure `op` may choose a path by floats. Those may round
/// differently the second time, once LLVM has fused their arithmetic, and that
/// must not send the reverse sweep another way.
bool mayDecide(Operation *op, const Behavior &behavior);

/// Replaces saved values by recomputed ones wherever that is cheaper.
void recomputeCheapValues(const SweepPair &sweeps);

/// Drops, merges and hoists records, from the innermost outwards.
void shrinkRecords(const SweepPair &sweeps);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_PLAN_H
