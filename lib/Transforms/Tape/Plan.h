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

  /// Whether `value` is an argument that callers give the reverse sweep too. No
  /// float is: a caller might compute it again, and round it differently.
  bool isPassedAgain(Value value) const;

  FunctionOpInterface forward, reverse;
  SymbolTableCollection &symbols;
  /// All calls of the reverse sweep are known, and can pass it more.
  bool getsArguments = false;
  /// Multiplies the cost of saving a value.
  int64_t savingMarkup = 1;
};

/// A loop with a constant count below this has too small a tape to remove.
constexpr int64_t shortLoop = 16;

/// What pairs the writer of a record with its reader; null for any other op.
Attribute siteOf(Operation *op);

/// Ends planning: records become ordinary ops, which can be dead.
void forgetSites(FunctionOpInterface function);

/// Has the ops of `block` use the values of each record whose writer they see.
void foldUnpacks(Block &block);

/// Moves the body of `callee`, which has no other caller, into place.
void moveInline(Operation *call, FunctionOpInterface callee,
                SymbolTableCollection &symbols);

/// Replaces `call` by a copy of the one block of `callee`, which `copies` gets.
void copyInline(Operation *call, FunctionOpInterface callee, IRMapping &copies);

/// The number of loops around `block`.
unsigned loopDepth(Block *block);

/// Roughly the bytes that a value takes on a tape.
int64_t tapeBytes(Type type);

/// Whether the pure `op` may choose a path by floats. Those may round
/// differently the second time, once LLVM has fused their arithmetic, and that
/// must not send the reverse sweep another way.
bool mayDecide(Operation *op, const Behavior &behavior);

/// The time that saving and restoring a value takes, in integer additions.
int64_t savingCost(Type type);

/// The time to compute `value` again anywhere in the reverse sweep, if it can
/// be.
std::optional<int64_t> repeatCost(Value value, SymbolTableCollection &symbols);

/// Saves `value` in the record of its block, or makes it again at `b`.
Value restoreValue(Records &records, Value value, OpBuilder &b);

/// Replaces the region op `op` by one with more results.
Operation *addResults(Operation *op, TypeRange types);

/// Erases a writer whose reader is gone.
void eraseWriter(Operation *writer);

/// Has the forward sweep compute the slopes of its sines and cosines.
void shareSines(const SweepPair &sweeps);

/// Has the forward sweep take the sizes of tensors for the reverse sweep.
void saveSizesOfTensors(const SweepPair &sweeps);

/// Has loops that carry a few active scalars accumulate their Jacobians.
void preaccumulateLoops(const SweepPair &sweeps);

/// Has the reverse sweep run cheap recurrences again. False if there are none.
bool rerunRecurrences(const SweepPair &sweeps);

/// On the device, has the reverse of the loop of `writer` compute that record
/// again, if its tape would be long. See Note [Replays].
void replayLoop(const SweepPair &sweeps, Operation *writer);

/// Whether the reverse sweep's `again` is `value`, or computes it again.
bool isSameValue(Value value, Value again, unsigned depth = 0);

/// Whether `loop` has been merged with its reverse.
bool isFused(Operation *loop);

/// Decides what each of `pairs`, which lie in one module, saves.
void chooseSavedValues(MutableArrayRef<SweepPair> pairs);

/// Replaces saved values by recomputed ones wherever that is cheaper.
void recomputeCheapValues(const SweepPair &sweeps);

/// Drops, merges and hoists records, from the innermost outwards.
void shrinkRecords(const SweepPair &sweeps);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_PLAN_H
