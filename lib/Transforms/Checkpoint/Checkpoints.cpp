// Emits the ops that have duties. See Note [Checkpoints].

#include "Checkpoints.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "Notes.h"
#include "Runtime.h"
#include "Variants.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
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
  FailureOr<Survey> survey =
      surveyLoops(loops, program, derivation.pointsTo,
                  [&](Operation *op) { return derivation.involves(op); });
  if (failed(survey))
    return failure();
  return std::make_shared<Checkpoints>(derivation, std::move(loops),
                                       std::move(*survey));
}

Checkpoints::Checkpoints(Derivation &derivation, SmallVector<SteppedLoop> loops,
                         Survey survey)
    : derivation(derivation), loops(std::move(loops)),
      survey(std::move(survey)) {}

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
  trackerIndex = sweep.globalShadows.size();
  sweep.globalShadows.push_back(tracker);
}

static Value trackerOf(ForwardSweep &sweep) {
  return sweep.globalShadows.back();
}

/// Calls the tracker, unless this is a replay.
static void tell(ForwardSweep &sweep, StringRef name,
                 SmallVector<Value> arguments) {
  arguments.insert(arguments.begin(), trackerOf(sweep));
  emitIf(sweep, isNonNull(sweep, trackerOf(sweep)),
         [&] { callTracker(sweep, name, arguments); });
}

LogicalResult Checkpoints::emitOp(Operation *op, ForwardSweep &sweep) const {
  if (derivation.involves(op))
    return findRule(op, derivation.symbols)->forward(op, sweep);
  sweep.clonePrimal(op);
  return success();
}

/// The ops that have been emitted since `last`.
static SmallVector<Operation *> opsAfter(Operation *last, Emitter &b) {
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

/// Replaces the stack memory that `op` has yielded by the arena's.
static void moveToArena(Operation *op, ForwardSweep &sweep) {
  const Behavior &allocation = sweep.behavior(op);
  Value result = op->getResult(0), old = sweep.primal(result), memory;
  if (auto variable = old.getDefiningOp<memref::AllocaOp>()) {
    memory = memref::AllocOp::create(
        sweep, variable.getType(), variable.getDynamicSizes(),
        variable.getSymbolOperands(), variable.getAlignmentAttr());
    DeferFreeOp::create(sweep, sweep.arena, memory, "free");
  } else {
    memory = ShadowAllocOp::create(sweep, result.getType(), sweep.arena,
                                   allocatedBytes(sweep, allocation, old),
                                   allocation.alignment.value_or(16));
  }
  sweep.setPrimal(result, memory);
  old.getDefiningOp()->erase();
}

LogicalResult Checkpoints::emitAllocation(Operation *op, Duties duties,
                                          ForwardSweep &sweep) {
  if (failed(emitOp(op, sweep)))
    return failure();
  if (duties.keeps)
    moveToArena(op, sweep);
  if (!duties.reports)
    return success();
  const Behavior &allocation = sweep.behavior(op);
  Value result = op->getResult(0), start = startOf(sweep, sweep.primal(result));
  Value bytes = allocatedBytes(sweep, allocation, sweep.primal(result));
  Value none = emitZero(sweep, start.getType()), complaint = none;
  if (!allocation.isStack)
    complaint = message(sweep, "memory that is allocated here outlives a step "
                               "of a checkpointed loop; allocate it before the "
                               "loop, or free it in the same step");
  tell(sweep, "allocated", {start, bytes, complaint});
  if (sweep.needsShadow(result))
    tell(sweep, "allocated",
         {startOf(sweep, sweep.shadow(result)), bytes, none});
  return success();
}

LogicalResult Checkpoints::emitFree(Operation *op, Duties duties,
                                    ForwardSweep &sweep) {
  const Behavior &free = sweep.behavior(op);
  Value memory = sweep.primal(free.address);
  if (duties.reports)
    tell(sweep, "freed",
         {startOf(sweep, memory),
          message(sweep, "a step of a checkpointed loop frees memory that it "
                         "has not allocated; allocate the loop's state before "
                         "it, and copy into that or swap it")});
  if (failed(emitOp(op, sweep)))
    return failure();
  if (duties.keeps && !sweep.overwrites().isDeferred(op)) {
    std::prev(sweep.getInsertionPoint())->erase();
    DeferFreeOp::create(sweep, sweep.arena, memory, free.deallocator);
  }
  return success();
}

static void emitLimit(Operation *mark, ForwardSweep &sweep) {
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
  if (duties.limits) {
    emitLimit(op, sweep);
    return success();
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
  for (func::FuncOp function : derivation.created())
    finishNotes(function, derivation.symbols);
  for (Operation *function : survey.replayed)
    pinRounding(derivation.derivativeOf(function).forward);
  callUntaped(firstCalls, ".first", /*track=*/true, derivation.symbols);
  callUntaped(advanceCalls, ".advance", /*track=*/false, derivation.symbols);
}
