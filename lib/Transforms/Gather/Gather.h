// The steps of --autodiff-gather.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_GATHER_GATHER_H
#define ENZYMEMLIR_LIB_TRANSFORMS_GATHER_GATHER_H

#include "Forms.h"

namespace mlir::autodiff::gather {

/// A load, store or accumulation through a pointer.
struct Access {
  static std::optional<Access> of(Operation *op);

  OpOperand &address() const;
  Value value() const;
  bool isLoad() const { return op->getNumResults() == 1; }
  bool isAccumulation() const;
  bool isShadow() const;

  Operation *op;
  /// It does not run in every iteration of the interior.
  bool isConditional = false;
  /// The constant part of its address.
  int64_t offset = 0;
};

/// Accesses to shadows, or to primal memory, that move together at short
/// distances. One whose address has no form is a stream of its own.
struct Stream {
  int64_t stride() const { return origin->stride; }
  bool isShadow() const { return accesses.front().isShadow(); }
  bool onlyLoads() const;
  bool onlyAccumulates() const;
  /// All accesses are unconditional, and of one type.
  bool isUniform() const;

  /// The first address that it touches in iterations `first` to `last`, and
  /// the one after the last.
  std::pair<Linear, Linear> range(const Linear &first,
                                  const Linear &last) const;

  /// The addresses without their offsets.
  std::optional<Linear> origin;
  /// By rising offset.
  SmallVector<Access> accesses;
};

/// What the interior of an innermost loop does. See Note [Interior].
struct Body {
  bool hasEdges() const;

  SmallVector<Stream, 0> streams;
  SmallVector<Assumption, 0> assumptions;
  /// The way that the interior takes through some of its `scf.if` ops.
  DenseMap<Operation *, bool> branches;
  /// What its remainders come to there.
  DenseMap<Operation *, Linear> remainders;
  bool writesTape = false;
};

/// Whether `loop` counts an i64 up from 0, and is worth reshaping.
bool isLongCountedLoop(scf::ForOp loop);

/// Has LLVM spend little time on `loop`, and this pass none.
void markSlow(scf::ForOp loop);

void hoistIndexMath(scf::ForOp loop);

/// Replaces the periodic indices that `loop` reads from a tape by their
/// formulas.
void recomputeRemainders(scf::ForOp loop);

/// Fails on a loop with other effects. Moves invariant indices out of `loop`.
std::optional<Body> describeBody(scf::ForOp loop);

/// How the interior is to run.
struct Plan {
  /// No iteration depends on another, once the accumulations are gathered.
  bool isParallel = false;
  bool isReversed = false;
  /// The streams whose accumulations wait in registers.
  SmallVector<const Stream *> gathered;
  /// What must be tested at run time.
  SmallVector<std::pair<const Stream *, const Stream *>> apart;
  int64_t minIterations = 1;
  /// Accumulations that follow each other through one array. The interior runs
  /// in chunks so short that they do not meet.
  SmallVector<std::pair<const Stream *, const Stream *>> interleaved;
};

std::optional<Plan> planParallel(scf::ForOp loop, const Body &body);

/// Fails if the loop is best left as it is.
std::optional<Plan> makePlan(scf::ForOp loop, const Body &body);

/// The iterations [begin, end), if `exists`.
struct Interior {
  Value begin, end, exists;
  /// The most iterations that may run in parallel; null for all.
  Value chunk = {};
};

Interior emitInterior(Emitter &b, Value count, const Body &body,
                      const Plan &plan);

/// Emits the loop over an interior that exists, and returns its results.
SmallVector<Value> emitFastLoop(Emitter &b, scf::ForOp loop, ValueRange inits,
                                const Interior &interior, const Body &body,
                                const Plan &plan);

/// Swaps `inner` with the loop around it, if that makes its accesses adjacent.
/// Returns the new inner loop, or null.
scf::ForOp interchange(scf::ForOp inner);

/// Merges the accumulations of `block` that go to one address, and drops those
/// that put back what was just taken from there.
void mergeSameAddresses(Block &block);

} // namespace mlir::autodiff::gather

#endif // ENZYMEMLIR_LIB_TRANSFORMS_GATHER_GATHER_H
