// Emits the ops that have duties. See Note [Checkpoints].

#include "Checkpoints.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/MPI/MPI.h"
#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Support/Receipts.h"
#include "Notes.h"
#include "Runtime.h"
#include "Variants.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

FailureOr<std::shared_ptr<Checkpoints>>
Checkpoints::find(Derivation &derivation) {
  const Program &program = derivation.program;
  SmallVector<SteppedLoop> loops;
  for (FunctionOpInterface function : program.functions()) {
    ArrayRef<Operation *> calls = program.callsOf(function);
    if (calls.size() != 1)
      continue;
    std::optional<SteppedLoop> loop = matchSteppedLoop(calls.front(), function);
    if (loop && derivation.involves(loop->loop))
      loops.push_back(*loop);
  }
  if (loops.empty())
    return std::shared_ptr<Checkpoints>();
  auto bodies = std::make_shared<Bodies>(derivation);
  FailureOr<Survey> survey = surveyLoops(loops, derivation, *bodies);
  if (failed(survey))
    return failure();
  return std::make_shared<Checkpoints>(derivation, std::move(loops),
                                       std::move(*survey), bodies);
}

Checkpoints::Checkpoints(Derivation &derivation, SmallVector<SteppedLoop> loops,
                         Survey survey, std::shared_ptr<Bodies> bodies)
    : derivation(derivation), loops(std::move(loops)),
      survey(std::move(survey)), bodies(std::move(bodies)),
      allocationSites(this->bodies->allocationSites) {}

Checkpoints::Checkpoints(Derivation &derivation, Survey survey,
                         int64_t &allocationSites)
    : derivation(derivation), survey(std::move(survey)),
      allocationSites(allocationSites) {}

SmallVector<Operation *> Checkpoints::opsToInvolve() const {
  SmallVector<Operation *> ops(survey.calls.getArrayRef());
  for (const auto &[op, duties] : survey.duties)
    ops.push_back(op->getParentOp());
  return ops;
}

const SteppedLoop *Checkpoints::loopAt(Operation *op) const {
  const auto *found = llvm::find_if(
      loops, [&](const SteppedLoop &loop) { return loop.loop == op; });
  return found == loops.end() ? nullptr : found;
}

Value Checkpoints::message(Emitter &b, const Twine &text) {
  return messages->addressOf(b, startOfStop(b.getLoc()) + text);
}

void Checkpoints::emitTracker(ForwardSweep &sweep) {
  addTrackerRuntime(sweep);
  messages = std::make_shared<Messages>(derivation.program.entry());
  Value tracker = callTracker(sweep, "create",
                              message(sweep, "out of memory for checkpoints"),
                              sweep.getType<LLVM::LLVMPointerType>());
  DeferFreeOp::create(sweep, sweep.arena, tracker,
                      (trackerPrefix + "destroy").str());
  mpi::attachTracker(sweep, tracker);
  sweep.globalShadows.append(2, tracker);
  trackerIndex = sweep.globalShadows.size() - 1;
}

void Checkpoints::tell(ForwardSweep &sweep, StringRef name,
                       SmallVector<Value> arguments) {
  arguments.insert(arguments.begin(), trackerOf(sweep));
  emitIf(sweep, isNonNull(sweep, trackerOf(sweep)),
         [&] { callTracker(sweep, name, arguments); });
}

LogicalResult Checkpoints::emitOp(Operation *op, ForwardSweep &sweep) const {
  if (derivation.involves(op))
    return sweep.emitRule(op);
  sweep.clonePrimal(op);
  return success();
}

SmallVector<Operation *> Checkpoints::opsAfter(Operation *last, Emitter &b) {
  return llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(std::next(last->getIterator()), b.getInsertionPoint())));
}

LogicalResult Checkpoints::emitWrite(Operation *op, ForwardSweep &sweep) const {
  if (sweep.behavior(op).kind != Behavior::Kind::Store ||
      !derivation.involves(op) || !sweep.overwrites().isUnneeded(op))
    notePrimalWrites(op, sweep, trackerOf(sweep));
  Operation *last = emitBool(sweep, true).getDefiningOp();
  if (failed(emitOp(op, sweep)))
    return failure();
  if (sweep.behavior(op).address)
    for (Operation *emitted : opsAfter(last, sweep))
      noteShadowWrites(op, emitted, sweep, trackerOf(sweep));
  return success();
}

/// A result that is used is the stream that was written to.
LogicalResult Checkpoints::emitOnce(Operation *op, ForwardSweep &sweep) const {
  {
    OpBuilder::InsertionGuard guard(sweep);
    auto branch = scf::IfOp::create(sweep, isNonNull(sweep, trackerOf(sweep)));
    sweep.setInsertionPoint(branch.thenYield());
    if (failed(emitOp(op, sweep)))
      return failure();
  }
  if (!op->use_empty())
    sweep.setPrimal(op->getResult(0), sweep.primal(op->getOperand(0)));
  return success();
}

/// See Note [Receipts]. A pointer, such as the state of an I/O statement, goes
/// only to other calls that replays leave out.
void Checkpoints::emitLogged(Operation *op, ForwardSweep &sweep) {
  Value isFirst = isNonNull(sweep, trackerOf(sweep));
  if (calleeNameOf(op) == receiptMark) {
    callTracker(sweep, "logBytes",
                {keeperOf(sweep), sweep.primal(op->getOperand(0)),
                 sweep.primal(op->getOperand(1))});
    return;
  }
  if (op->use_empty())
    return emitIf(sweep, isFirst, [&] { sweep.clonePrimal(op); });
  Type type = op->getResult(0).getType();
  Value result = emitChoice(
      sweep, isFirst, type, [&] { return sweep.clonePrimal(op)->getResult(0); },
      [&] { return emitZero(sweep, type); });
  if (type.isIntOrFloat()) {
    Type word = sweep.getI64Type();
    Type bits = sweep.getIntegerType(type.getIntOrFloatBitWidth());
    result = sweep.createOrFold<arith::BitcastOp>(bits, result);
    result =
        callTracker(sweep, "logWord",
                    {keeperOf(sweep), castInteger(sweep, result, word)}, word);
    result = sweep.createOrFold<arith::BitcastOp>(
        type, castInteger(sweep, result, bits));
  }
  sweep.setPrimal(op->getResult(0), result);
}

void Checkpoints::emitLimit(Operation *mark, ForwardSweep &sweep) {
  tell(sweep, "setLimit",
       {castInteger(sweep, sweep.primal(mark->getOperand(0)),
                    sweep.getI64Type()),
        emitInteger(sweep, calleeNameOf(mark).contains(checkpointBytesMark))});
}

LogicalResult Checkpoints::forward(Operation *op, ForwardSweep &sweep) {
  if (const SteppedLoop *loop = loopAt(op)) {
    emitFirstSweep(*loop, sweep);
    return success();
  }
  Duties duties = survey.duties.lookup(op);
  if (duties.body)
    return emitTracked(op, duties, sweep);
  if (duties.limits) {
    emitLimit(op, sweep);
    return success();
  }
  if (mpi::isKnownCall(op, sweep.behavior(op))) {
    mpi::emitTracked(op, sweep, trackerOf(sweep), duties.notes,
                     [&] { emitLogged(op, sweep); });
    return success();
  }
  if (duties.isLogged) {
    emitLogged(op, sweep);
    return success();
  }
  if (duties.stops) {
    stopUnless(sweep, emitBool(sweep, false),
               "a checkpointed loop cannot repeat or undo this call of a "
               "function pointer whose target is unknown; define that function "
               "in the same translation unit, or use full LTO");
    return emitOp(op, sweep);
  }
  if (duties.notes)
    return emitWrite(op, sweep);
  if (duties.runsOnce)
    return emitOnce(op, sweep);
  return sweep.behavior(op).kind == Behavior::Kind::Free
             ? emitFree(op, duties, sweep)
             : emitAllocation(op, duties, sweep);
}

void Checkpoints::finish() {
  // Not before, since the sweeps refer to the results of these calls.
  for (TrackedCall &call : trackedCalls)
    call.redirect();
  for (func::FuncOp function : derivation.created())
    finishNotes(function, derivation.symbols);
  for (Operation *function : survey.replayed)
    pinRounding(derivation.derivativeOf(function).forward);
  callUntaped(firstCalls, ".first", /*track=*/true, derivation.symbols);
  callUntaped(advanceCalls, ".advance", /*track=*/false, derivation.symbols);
  for (const SteppedLoop &loop : loops)
    derivation.derivativeOf(loop.step).forward->setAttr(
        stepAttrName, UnitAttr::get(loop.step->getContext()));
}
