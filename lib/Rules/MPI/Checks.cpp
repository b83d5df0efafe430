// Finds the calls of MPI through which a derivative would be lost.

#include "MPI.h"
#include "Routines.h"

#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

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
  if (routine.ends_with("_mem"))
    return "use malloc and free";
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

/// The objects of the buffers whose datatypes are known only at run time.
static DenseSet<ObjectId> untypedBuffers(const Derivation &derivation,
                                         bool onlySent) {
  DenseSet<ObjectId> objects;
  for (Operation *op : findCalls(derivation.program))
    if (std::optional<Call> call = Call::match(op))
      for (const Buffer &buffer : call->buffers())
        if (buffer.content == Content::Unknown &&
            !(onlySent && buffer.isReceived))
          for (Target target : derivation.pointsTo.targets(buffer.address))
            objects.insert(target.object);
  return objects;
}

static bool pointsInto(Value address, const DenseSet<ObjectId> &objects,
                       const Derivation &derivation) {
  return llvm::any_of(derivation.pointsTo.targets(address), [&](Target target) {
    return objects.contains(target.object);
  });
}

/// Where `op` puts active bytes of which no type is known, or null.
static Value untypedDestination(Operation *op, const Behavior &behavior,
                                const Derivation &derivation) {
  auto isKnown = [](const Run &run) { return run.kind != Run::Kind::Unknown; };
  if (behavior.kind == Behavior::Kind::Store)
    return derivation.activity.isActive(behavior.value) &&
                   llvm::none_of(derivation.types.runsOf(behavior.value),
                                 isKnown)
               ? behavior.address
               : Value();
  bool isCopy = behavior.kind == Behavior::Kind::Copy;
  if ((!isCopy && behavior.kind != Behavior::Kind::Reallocate) ||
      !derivation.activity.isActive(op) ||
      derivation.types.layoutOf(op).has(isKnown))
    return {};
  return isCopy ? behavior.address : op->getResult(0);
}

/// The reverse of a copy takes bytes that nothing uses as floats for none. That
/// is wrong if they are only on their way from one rank to another.
static LogicalResult checkRelays(const Derivation &derivation) {
  DenseSet<ObjectId> sent = untypedBuffers(derivation, /*onlySent=*/true);
  if (sent.empty() || !derivation.isReverse())
    return success();
  for (const auto &[op, behavior] : derivation.program.ops())
    if (Value to = untypedDestination(op, behavior, derivation);
        to && pointsInto(to, sent, derivation))
      return derivation.program.error(op)
             << "cannot tell which of the bytes copied here, for MPI to send, "
                "are floats; copy the data with its own type, or state that "
                "with __enzyme_double, __enzyme_float or __enzyme_integer";
  return success();
}

/// Whether `address` leads to floats in use, none of which is in `buffers`.
static bool isBeside(Value address, const DenseSet<ObjectId> &buffers,
                     const Derivation &derivation) {
  return !pointsInto(address, buffers, derivation) &&
         llvm::any_of(derivation.pointsTo.targets(address), [&](Target target) {
           return derivation.types.holdsFloats(target.object) &&
                  (derivation.activity.isVaried(target.object) ||
                   derivation.activity.isUseful(target.object));
         });
}

/// A datatype can reach from a buffer to other variables, whose shadows do not
/// lie at the same distances.
static LogicalResult checkAddresses(const Derivation &derivation) {
  DenseSet<ObjectId> buffers = untypedBuffers(derivation, /*onlySent=*/false);
  SmallVector<Call> calls;
  for (Operation *op : findCalls(derivation.program, isKnownCall))
    if (std::optional<Call> call = Call::match(op);
        call && call->name.routine == "get_address")
      calls.push_back(*call);
  for (const Call &call : calls) {
    auto isBase = [&](const Call &other) {
      return other.op->getParentOfType<FunctionOpInterface>() ==
                 call.op->getParentOfType<FunctionOpInterface>() &&
             pointsInto(other.op->getOperand(0), buffers, derivation);
    };
    if (isBeside(call.op->getOperand(0), buffers, derivation) &&
        llvm::any_of(calls, isBase))
      return refuse(call.op, call.name, derivation)
             << ", which may give a datatype floats outside its buffer; keep "
                "them in one struct or array, or send each variable by itself";
  }
  return success();
}

static bool isResidual(FunctionOpInterface function) {
  auto lowered = dyn_cast<LLVM::LLVMFuncOp>(*function);
  ArrayAttr attributes = lowered ? lowered.getPassthroughAttr() : nullptr;
  return attributes &&
         llvm::is_contained(attributes, StringAttr::get(function.getContext(),
                                                        residualAttribute));
}

static LogicalResult checkMode(const Derivation &derivation, bool isNested) {
  SmallVector<Operation *> calls = findCalls(derivation.program);
  std::optional<Name> name = calls.empty() ? std::nullopt : nameOf(calls[0]);
  if (name && isNested)
    return refuse(calls[0], *name, derivation)
           << " twice; communicate outside the inner request";
  // Each rank would factor a Jacobian of its own unknowns alone.
  if (name && llvm::any_of(derivation.program.functions(), isResidual))
    return refuse(calls[0], *name, derivation)
           << " in the residual of a solver, whose unknowns must be on one "
              "rank; differentiate the iterations instead";
  if (name && derivation.program.request().getSplit())
    return refuse(calls[0], *name, derivation)
           << " in split mode; run both sweeps in one request";
  return success();
}

LogicalResult mpi::checkCalls(const Derivation &derivation, bool isNested) {
  bool ok = succeeded(checkMode(derivation, isNested));
  ok &= succeeded(checkRelays(derivation));
  ok &= succeeded(checkAddresses(derivation));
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
