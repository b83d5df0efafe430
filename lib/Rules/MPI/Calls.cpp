// The rules of calls, which hand their arguments to the runtime.

#include "MPI.h"
#include "Routines.h"

#include "../../Conversion/Lowering.h"
#include "../../Transforms/Checkpoint/Runtime.h"
#include "../../Transforms/OpenMP/Regions.h"
#include "../Common.h"
#include "../OpaqueCall.h"
#include "../Stop.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::mpi;

using Kind = Behavior::Kind;

static constexpr StringLiteral prefix = "__enzyme_mlir_mpi_";

static constexpr StringLiteral source =
#include "EnzymeMLIR/MPIRuntime.inc"
    ;

static Type pointerType(Emitter &b) {
  return b.getType<LLVM::LLVMPointerType>();
}

static Value callSession(Emitter &b, StringRef name, ValueRange arguments,
                         Type result = {}) {
  return callLibrary(b, (prefix + name).str(), result, arguments);
}

//===----------------------------------------------------------------------===//
// The session
//===----------------------------------------------------------------------===//

static bool needsSession(const Derivation &derivation) {
  return !findCalls(derivation.program,
                    derivation.checkpoints ? isKnownCall : communicates)
              .empty();
}

/// It follows the shadows of the globals and of the world.
static Value sessionOf(ForwardSweep &sweep) {
  size_t each = sweep.derivation().shadowedGlobals().size() +
                (sweep.activity().hasShadow(PointsTo::world) ? 1 : 0);
  return sweep.globalShadows[each * sweep.width()];
}

void mpi::emitSession(ForwardSweep &sweep) {
  if (!needsSession(sweep.derivation()))
    return;
  addEmbeddedRuntime(
      SymbolTable::getNearestSymbolTable(sweep.getBlock()->getParentOp()),
      source, prefix);
  Value session = callSession(sweep, "create",
                              {emitInteger(sweep, !sweep.hasTangents()),
                               emitInteger(sweep, sweep.width())},
                              pointerType(sweep));
  DeferFreeOp::create(sweep, sweep.arena, session, (prefix + "destroy").str());
  sweep.globalShadows.push_back(session);
}

void mpi::attachTracker(ForwardSweep &sweep, Value tracker) {
  if (!needsSession(sweep.derivation()))
    return;
  auto addressOf = [&](StringRef name) -> Value {
    return LLVM::AddressOfOp::create(sweep, pointerType(sweep),
                                     (trackerPrefix + name).str());
  };
  callSession(
      sweep, "attach",
      {sessionOf(sweep), tracker, addressOf("note"), addressOf("logBytes")});
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

/// Yields the runtime's copy of the arguments.
static Value emitArguments(const Call &call, ForwardSweep &sweep) {
  Messages messages(sweep.program().entry());
  Type pointer = pointerType(sweep);
  SmallVector<Value> arguments;
  size_t count = call.signature.size() + call.name.isFortran;
  for (Value argument : sweep.primals(call.op->getOperands().take_front(count)))
    arguments.push_back(
        argument.getType() == pointer
            ? argument
            : LLVM::IntToPtrOp::create(
                  sweep, pointer,
                  castInteger(sweep, argument, sweep.getI64Type())));
  arguments.resize(MaxParameters, emitZero(sweep, pointer));
  arguments.insert(
      arguments.begin(),
      {sessionOf(sweep), emitInteger(sweep, call.code),
       messages.addressOf(sweep, call.signature),
       emitInteger(sweep, call.name.isFortran),
       messages.addressOf(sweep, startOfStop(sweep.getLoc()) + "this call of " +
                                     call.name.str())});
  return callSession(sweep, "begin", arguments, pointer);
}

/// Whether a datatype of bytes would move floats with derivatives.
static bool holdsFloats(Value address, const Sweep &sweep) {
  return llvm::any_of(sweep.pointsTo().targets(address), [&](Target target) {
    return sweep.types().holdsFloats(target.object) ||
           sweep.activity().isDuplicatedArgument(target.object);
  });
}

/// The most bytes that the object of `address` can have, if it is a global.
static int64_t capacityOf(Value address, const Sweep &sweep) {
  int64_t capacity = 0;
  for (Target target : sweep.pointsTo().targets(address)) {
    auto global = dyn_cast_if_present<LLVM::GlobalOp>(
        sweep.pointsTo().object(target.object).origin);
    // A declaration may leave the length out.
    int64_t bytes = global ? sizeOf(global.getGlobalType()) : 0;
    capacity = std::max(capacity, bytes > 0 ? bytes : INT64_MAX);
  }
  return capacity == 0 ? INT64_MAX : capacity;
}

static void passShadows(const Buffer &buffer, Value arguments,
                        ForwardSweep &sweep) {
  if (!buffer.mayHoldFloats() || !sweep.needsShadow(buffer.address))
    return;
  int64_t direction = 0;
  sweep.forEachDirection([&] {
    auto [shadow, exists] = sweep.locate(buffer.address);
    if (exists)
      shadow = arith::SelectOp::create(sweep, exists, shadow,
                                       emitZero(sweep, shadow.getType()));
    callSession(sweep, "setShadow",
                {arguments, emitInteger(sweep, buffer.isReceived),
                 emitInteger(sweep, direction++), shadow,
                 emitInteger(sweep, holdsFloats(buffer.address, sweep)),
                 emitInteger(sweep, capacityOf(buffer.address, sweep))});
  });
}

/// The runtime stops the program if the call fails, so its result is success.
static void emitCall(const Call &call, ForwardSweep &sweep, Value isReplay,
                     bool notes) {
  Value arguments = emitArguments(call, sweep);
  for (const Buffer &buffer : call.buffers())
    passShadows(buffer, arguments, sweep);
  Value record =
      callSession(sweep, "run",
                  {arguments, castInteger(sweep, isReplay, sweep.getI64Type()),
                   emitInteger(sweep, notes)},
                  pointerType(sweep));
  sweep.remember(call.op, record);
  for (Value result : call.op->getResults())
    sweep.setPrimal(result, emitZero(sweep, result.getType()));
}

void mpi::emitTracked(Operation *op, ForwardSweep &sweep, Value tracker,
                      bool notes, function_ref<void()> emitLogged) {
  std::optional<Call> call = Call::match(op);
  Value isFirst = isNonNull(sweep, tracker);
  if (call && call->code != CodePassive)
    return emitCall(
        *call, sweep,
        arith::XOrIOp::create(sweep, isFirst, emitBool(sweep, true)), notes);
  if (!call || call->outputs().empty())
    return emitLogged();
  Value arguments = emitArguments(*call, sweep);
  if (notes)
    emitIf(sweep, isFirst,
           [&] { callSession(sweep, "notePassive", arguments); });
  emitLogged();
  callSession(sweep, "logPassive", arguments);
}

/// Null if only the running program can tell.
static Type elementOf(const Buffer &buffer) {
  Builder b(buffer.address.getContext());
  if (buffer.content == Content::Floats)
    return b.getF32Type();
  return buffer.content == Content::Doubles ? b.getF64Type() : Type();
}

namespace {
struct RoutineRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    std::optional<Call> call = Call::match(op);
    if (!call)
      return {};
    Behavior behavior(call->code == CodePassive ? Kind::Inactive
                                                : Kind::Arrays);
    llvm::append_range(behavior.written, call->outputs());
    for (const Buffer &buffer : call->buffers()) {
      Type element = elementOf(buffer);
      if (buffer.mayHoldFloats())
        behavior.arrays.push_back({buffer.address, element,
                                   element && buffer.isScalar,
                                   buffer.isReceived});
      else if (buffer.isReceived)
        behavior.written.push_back(buffer.address);
    }
    return behavior;
  }

  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    std::optional<Call> call = Call::match(op);
    if (call && call->code != CodePassive)
      emitCall(*call, sweep, emitBool(sweep, false), /*notes=*/false);
    else
      sweep.clonePrimal(op);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    std::optional<Call> call = Call::match(op);
    if (!call || call->code == CodePassive)
      return;
    if (!endsReceive(op, sweep.behavior(op)) &&
        call->signature.find_first_of("SRB") == StringRef::npos)
      return;
    Value record = sweep.recall(op, 0);
    // Other threads are kept from the shadows, but not while this one waits.
    bool isExclusive = op->hasAttr(openmp::exclusiveAttrName);
    if (isExclusive)
      openmp::callRuntime(sweep, "admitOthers");
    callSession(sweep, "reverse", record);
    if (isExclusive)
      openmp::callRuntime(sweep, "excludeOthers");
    if (call->signature.find_first_of("SB") != StringRef::npos)
      callSession(sweep, "addAdjoints", record);
  }
};
} // namespace

const Rule *mpi::findRule(Operation *call) {
  if (Call::match(call))
    return ruleInstance<RoutineRule>();
  // Fortran has no prefix that a program's own procedures could not have.
  std::optional<Name> name = nameOf(call);
  return name && !name->isFortran ? ruleInstance<OpaqueCallRule>() : nullptr;
}

//===----------------------------------------------------------------------===//
// What the engine asks
//===----------------------------------------------------------------------===//

bool mpi::communicates(Operation *op, const Behavior &behavior) {
  return behavior.kind == Kind::Arrays && nameOf(op);
}

bool mpi::isKnownCall(Operation *op, const Behavior &behavior) {
  return (behavior.kind == Kind::Arrays || behavior.kind == Kind::Inactive) &&
         nameOf(op);
}

bool mpi::startsReceive(Operation *op, const Behavior &behavior) {
  std::optional<Name> name = nameOf(op);
  return behavior.kind == Kind::Arrays && name && name->routine == "irecv";
}

bool mpi::endsReceive(Operation *op, const Behavior &behavior) {
  std::optional<Call> call = Call::match(op);
  return behavior.kind == Kind::Arrays && call &&
         call->code >= CodeCompleteAll && call->code <= CodeTestSome;
}

SmallVector<Operation *> mpi::findCalls(const Program &program,
                                        bool (*test)(Operation *,
                                                     const Behavior &)) {
  SmallVector<Operation *> found;
  for (const auto &[op, behavior] : program.ops())
    if (test(op, behavior))
      found.push_back(op);
  return found;
}

bool mpi::canBeTracked(Operation *op) {
  std::optional<Call> call = Call::match(op);
  return call && !call->signature.contains('w');
}
