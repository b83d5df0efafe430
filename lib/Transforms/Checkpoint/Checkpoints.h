// Note [Checkpoints]
// A checkpointed loop has no tape. Its first sweep takes a few snapshots, and
// its reverse replays the steps from those, taping one at a time. So each step
// (see Note [Steps]) has three forward sweeps:
//
//   first      no tape; notes what it writes, and has the side effects
//   advance    no tape, no notes, no side effects
//   forward    the usual one, which is passed no tracker
//
// A snapshot holds the values that the loop carries, and all memory that has
// been noted. Only the running program knows that memory, since pointers have
// no extents and may alias. Later code notes its writes too, if a step may read
// them. The request's tracker keeps notes and snapshots; see Runtime/Runtime.c.
//
// A forward sweep also writes shadows: it mirrors pointers and integers. The
// same bytes may hold adjoints at other times, so they are set aside during
// each replay, and the reverse of a step finds them as it would with a tape.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_CHECKPOINTS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_CHECKPOINTS_H

#include "EnzymeMLIR/Rules/Derivation.h"
#include "Survey.h"

namespace mlir::autodiff {

class Messages;

/// What the sweeps of one request do for its checkpointed loops.
class Checkpoints {
public:
  /// Null if no marked loop has a derivative.
  static FailureOr<std::shared_ptr<Checkpoints>> find(Derivation &derivation);

  Checkpoints(Derivation &derivation, SmallVector<SteppedLoop> loops,
              Survey survey, std::shared_ptr<Bodies> bodies);
  /// For a body, which has no loops. See Note [Tracked calls].
  Checkpoints(Derivation &derivation, Survey survey, int64_t &allocationSites);

  /// The ops that the sweeps must not just clone, if they are to get to all
  /// that this `handles`.
  SmallVector<Operation *> opsToInvolve() const;

  /// Appends the tracker, twice, to the global shadows of the request's sweep.
  void emitTracker(ForwardSweep &sweep);

  /// Whether `forward` emits `op`, in place of its rule.
  bool handles(Operation *op) const {
    return loopAt(op) || survey.duties.contains(op);
  }
  LogicalResult forward(Operation *op, ForwardSweep &sweep);

  /// Null unless `op` is a checkpointed loop.
  const SteppedLoop *loopAt(Operation *op) const;
  void reverse(const SteppedLoop &loop, ReverseSweep &sweep);

  /// Adds the other sweeps of the steps, once all forward sweeps are complete.
  void finish();

private:
  /// A call in a forward sweep, and the last operands of those that replace it.
  struct TrackedCall {
    void redirect();

    CallOpInterface call;
    const TrackedBody *body;
    std::array<Value, 3> trailing;
  };

  /// The ops that have been emitted since `last`.
  static SmallVector<Operation *> opsAfter(Operation *last, Emitter &b);
  /// The tracker; and the same, but null in a replay.
  static Value keeperOf(ForwardSweep &sweep) {
    return sweep.globalShadows.end()[-2];
  }
  static Value trackerOf(ForwardSweep &sweep) {
    return sweep.globalShadows.back();
  }
  /// Calls the tracker, unless this is a replay.
  static void tell(ForwardSweep &sweep, StringRef name,
                   SmallVector<Value> arguments);
  static void emitLimit(Operation *mark, ForwardSweep &sweep);

  Value message(Emitter &b, const Twine &text);
  void emitFirstSweep(const SteppedLoop &loop, ForwardSweep &sweep);
  LogicalResult emitOp(Operation *op, ForwardSweep &sweep) const;
  LogicalResult emitWrite(Operation *op, ForwardSweep &sweep) const;
  LogicalResult emitOnce(Operation *op, ForwardSweep &sweep) const;
  static void emitLogged(Operation *op, ForwardSweep &sweep);
  LogicalResult emitTracked(Operation *op, Duties duties, ForwardSweep &sweep);
  LogicalResult emitAllocation(Operation *op, Duties duties,
                               ForwardSweep &sweep);
  LogicalResult emitReusing(Operation *op, ForwardSweep &sweep);
  LogicalResult emitFree(Operation *op, Duties duties, ForwardSweep &sweep);

  Derivation &derivation;
  SmallVector<SteppedLoop> loops;
  Survey survey;
  std::shared_ptr<Bodies> bodies;
  std::shared_ptr<Messages> messages;
  /// Where the tracker is among the global shadows.
  size_t trackerIndex = 0;
  int64_t &allocationSites;
  SmallVector<TrackedCall> trackedCalls;
  SmallVector<func::CallOp> firstCalls, advanceCalls;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_CHECKPOINTS_H
