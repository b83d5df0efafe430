// Calls of MPI, from C and Fortran.
//
// Note [Messages]
// A derivative makes its calls through a runtime in C (see Runtime/), which
// keeps a *session* for each request. Whether a call has a derivative must not
// depend on what one rank knows of activity, or the ranks would disagree. So it
// depends on the datatype alone: each message of floats has a tangent or an
// adjoint, which is zero or is dropped where the buffer has no shadow. To the
// analyses, whatever is sent is useful and whatever is received is varied.
//
// A tangent travels in the message of its value. An adjoint is a message of its
// own, which starts at the reverse of the wait and ends at the reverse of the
// send; see Note [Tokens]. The tape holds one pointer for each call.
//
// A receive counts as a write where it starts, since the program must leave the
// buffer alone from then until the wait.
//
// A replay of a checkpointed step does not communicate. It takes what the first
// run has received from the log, so each rank can follow a schedule of its own.

#ifndef ENZYMEMLIR_RULES_MPI_MPI_H
#define ENZYMEMLIR_RULES_MPI_MPI_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

class Derivation;
class Program;

namespace mpi {

/// The rule of a call of a function without a body, or null.
const Rule *findRule(Operation *call);

/// Whether `op` is a call that goes through the runtime.
bool communicates(Operation *op, const Behavior &behavior);

/// The same, or one that only yields integers and handles, as a query does.
bool isKnownCall(Operation *op, const Behavior &behavior);

/// Whether `op` starts a receive that goes on after it, or may end one.
bool startsReceive(Operation *op, const Behavior &behavior);
bool endsReceive(Operation *op, const Behavior &behavior);

/// The ops of `program` that pass `test`.
SmallVector<Operation *>
findCalls(const Program &program,
          bool (*test)(Operation *, const Behavior &) = communicates);

/// Whether the extent of all that a known call writes can be told to the
/// tracker of checkpoints.
bool canBeTracked(Operation *op);

/// Reports the calls that would lose a derivative.
LogicalResult checkCalls(const Derivation &derivation, bool isNested);

/// Appends the session, if the request needs one, to the global shadows.
void emitSession(ForwardSweep &sweep);

/// Gives that session the tracker of checkpoints.
void attachTracker(ForwardSweep &sweep, Value tracker);

/// Emits a known call in a request with checkpoints. `tracker` is null in a
/// replay. `emitLogged` emits one that does not communicate, with its result.
void emitTracked(Operation *op, ForwardSweep &sweep, Value tracker, bool notes,
                 function_ref<void()> emitLogged);

} // namespace mpi
} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_MPI_MPI_H
