// Finds the calls of MPI through which a derivative would be lost.

#include "MPI.h"
#include "Routines.h"

#include "EnzymeMLIR/Rules/Derivation.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::mpi;

static constexpr StringLiteral orInactive =
    ", or make the call in an inactive function if no derivative should pass "
    "through it";

/// What only leaves this rank is not useful here, so being varied is enough.
static bool isVaried(Value address, const Derivation &derivation) {
  return llvm::any_of(derivation.pointsTo.targets(address), [&](Target target) {
    return !target.needsAlias && derivation.activity.isVaried(target.object);
  });
}

static Targets handedTo(Operation *op, const Derivation &derivation) {
  Targets handed;
  for (Value operand : op->getOperands())
    if (holdsPointer(operand.getType()))
      handed.add(derivation.pointsTo.targets(operand));
  return handed;
}

static InFlightDiagnostic refuse(Operation *op, const Name &name,
                                 const Derivation &derivation) {
  return derivation.program.error(op)
         << "cannot differentiate this call of '" << name.str() << "'";
}

static StringRef remedyFor(const Name &name) {
  StringRef routine = name.routine;
  if (routine.contains("_f08"))
    return "use 'mpif.h' or the module 'mpi' in place of 'mpi_f08'";
  if (routine.contains("pack"))
    return "describe the data with a derived datatype";
  if (routine.ends_with("_init"))
    return "use MPI_Isend and MPI_Irecv";
  return "use sends, receives and the blocking collectives";
}

static LogicalResult checkOther(Operation *op, const Name &name,
                                const Derivation &derivation) {
  if (StringRef remedy = remedyForHiddenData(name); !remedy.empty())
    return refuse(op, name, derivation) << "; " << remedy << orInactive;
  if (llvm::none_of(
          derivation.pointsTo.reachableFrom(handedTo(op, derivation)),
          [&](ObjectId id) { return derivation.activity.isVaried(id); }))
    return success();
  return refuse(op, name, derivation)
         << " on active data; " << remedyFor(name) << orInactive;
}

static LogicalResult checkBytes(const Call &call,
                                const Derivation &derivation) {
  for (const Buffer &buffer : call.buffers())
    if (buffer.content == Content::Bytes &&
        isVaried(buffer.address, derivation))
      return refuse(call.op, call.name, derivation)
             << ", which may move active floats as bytes; give it a datatype "
                "that names them, such as MPI_DOUBLE or one from "
                "MPI_Type_create_struct, or move text in a variable of its own";
  return success();
}

static LogicalResult checkMode(const Derivation &derivation, bool isNested) {
  SmallVector<Operation *> calls = findCalls(derivation.program);
  std::optional<Name> name = calls.empty() ? std::nullopt : nameOf(calls[0]);
  if (name && isNested)
    return refuse(calls[0], *name, derivation)
           << " twice; communicate outside the inner request";
  if (name && derivation.program.request().getSplit())
    return refuse(calls[0], *name, derivation)
           << " in split mode; run both sweeps in one request";
  return success();
}

LogicalResult mpi::checkCalls(const Derivation &derivation, bool isNested) {
  bool ok = succeeded(checkMode(derivation, isNested));
  for (const auto &[op, behavior] : derivation.program.ops()) {
    std::optional<Name> name = nameOf(op);
    if (!name)
      continue;
    if (behavior.kind == Behavior::Kind::Unknown &&
        behavior.treatment == Behavior::Treatment::Refuse)
      ok &= succeeded(checkOther(op, *name, derivation));
    else if (std::optional<Call> call = Call::match(op);
             call && communicates(op, behavior))
      ok &= succeeded(checkBytes(*call, derivation));
  }
  return success(ok);
}
