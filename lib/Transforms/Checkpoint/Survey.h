// Finds what a request must do so that the steps of its loops can run again.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_SURVEY_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_SURVEY_H

#include "Bodies.h"
#include "Steps.h"

namespace mlir::autodiff {

/// What the forward sweep does about an op, beside what its rule does.
struct Duties {
  /// Tell the tracker of the bytes that it writes, beforehand.
  bool notes = false;
  /// Leave it out of replays.
  bool runsOnce = false;
  /// Its result, or the memory of a receipt, goes into the log, and comes from
  /// there in replays.
  bool isLogged = false;
  /// Tell the tracker of the block that it allocates or frees.
  bool reports = false;
  /// Its block, on the stack or to be freed, must last as long as the arena.
  bool keeps = false;
  /// Stop the program, if it ever runs.
  bool stops = false;
  /// It is the mark of a step.
  bool limits = false;
  /// Its block may be in the tape of a custom rule; or it may free such a
  /// block.
  bool isTape = false;
  /// What to stop with if its block outlives the step. Empty if it may.
  StringRef complaint;
  /// It is an opaque call, for which this runs; perhaps after a loop.
  const TrackedBody *body = nullptr;
  bool mayRunLater = false;
};

struct Survey {
  llvm::MapVector<Operation *, Duties> duties;
  /// The functions that steps run, and all calls that lead to any duty.
  SetVector<Operation *> replayed;
  SetVector<Operation *> calls;
  /// Whether steps call forward rules, and whether those write to any memory
  /// that they have not allocated.
  bool hasRules = false, hasWritingRules = false;
  /// Only for a body.
  Footprint footprint;
};

/// Whether the tracker can keep such a block from one step to the next.
bool mayOutliveStep(Value block);

/// The errors for other blocks, when compiling or at run time.
constexpr StringLiteral outlivingMessage =
    "this memref outlives a step of a checkpointed loop; allocate it before "
    "the loop, or free it in the same step";
constexpr StringLiteral olderMessage =
    "a step of a checkpointed loop frees a memref that it has not allocated; "
    "allocate the loop's state before it, and copy into that or swap it";

/// Reports all that cannot be repeated or undone.
FailureOr<Survey> surveyLoops(ArrayRef<SteppedLoop> loops,
                              const Derivation &derivation, Bodies &bodies);

/// The same for the body of `call`, which is the function of `derivation`.
FailureOr<Survey> surveyBody(const OpaqueCall &call,
                             const Derivation &derivation);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_SURVEY_H
