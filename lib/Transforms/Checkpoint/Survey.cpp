#include "Surveyor.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/FortranRuntime.h"
#include "../../Rules/MPI/MPI.h"
#include "../OpenMP/Regions.h"
#include "Effects.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::surveying;

using Kind = Behavior::Kind;

//===----------------------------------------------------------------------===//
// Code and memory
//===----------------------------------------------------------------------===//

void Surveyor::addOps(Operation *root, SetVector<Operation *> &ops) const {
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == root && isa<FunctionOpInterface>(op))
      return WalkResult::advance();
    return program.ops().contains(op) && !initializers.contains(op) &&
                   ops.insert(op)
               ? WalkResult::advance()
               : WalkResult::skip();
  });
}

/// Adds the ops of all that `ops` call, other than steps.
void Surveyor::addCallees(SetVector<Operation *> &ops) const {
  DenseSet<Operation *> added;
  for (size_t next = 0; next < ops.size(); ++next) {
    const Behavior &behavior = program.behavior(ops[next]);
    if (behavior.kind == Kind::Call && !isCheckpointed(behavior.symbol) &&
        added.insert(behavior.symbol).second)
      addOps(behavior.symbol, ops);
  }
}

void Surveyor::findOps() {
  SetVector<Operation *> starts;
  for (const SteppedLoop &loop : loops) {
    addOps(loop.step, inside);
    starts.insert(loop.loop);
  }
  addOps(program.entry(), outside);
  // The list grows as parents and callers are found.
  for (size_t next = 0; next < starts.size(); ++next) {
    Operation *parent = starts[next]->getParentOp();
    for (Operation *op = starts[next]->getNextNode(); op;
         op = op->getNextNode())
      addOps(op, later);
    if (isa<LoopLikeOpInterface>(parent))
      addOps(parent, later);
    if (isa<FunctionOpInterface>(parent))
      starts.insert_range(program.callsOf(parent));
    else
      starts.insert(parent);
  }
  for (SetVector<Operation *> *ops : {&inside, &outside, &later})
    addCallees(*ops);
}

Ids Surveyor::objectsOf(ValueRange addresses) const {
  Ids ids;
  for (Value address : addresses)
    for (Target target : pointsTo.targets(address))
      ids.push_back(target.object);
  return ids;
}

static bool streams(Operation *op, const Behavior &behavior) {
  return (behavior.kind == Kind::Inactive || behavior.kind == Kind::Unknown) &&
         effectOf(op, behavior) == Effect::Streams;
}

Ids Surveyor::readBy(Operation *op) const {
  const Behavior &behavior = program.behavior(op);
  if (streams(op, behavior) || op->hasAttr(foreignCallAttrName))
    return {};
  // A replay writes these again, so their other writes must be undone too.
  if (mpi::isKnownCall(op, behavior)) {
    Ids ids = writtenBy(op);
    if (mpi::endsReceive(op, behavior))
      for (Operation *start : mpi::findCalls(program, mpi::startsReceive))
        ids.append(writtenBy(start));
    ids.append(objectsOf(op->getOperands()));
    return ids;
  }
  if (behavior.kind == Kind::Load)
    return objectsOf(behavior.address);
  if (behavior.source)
    return objectsOf(behavior.source);
  if (behavior.kind == Kind::Unknown) {
    Ids ids = pointsTo.touchedBy(op, /*writing=*/false);
    if (readsGlobalsUnseen(op))
      ids.append(exposedObjects());
    return ids;
  }
  if (behavior.kind != Kind::Arrays &&
      (behavior.kind != Kind::Inactive ||
       effectOf(op, behavior) != Effect::Repeats))
    return {};
  if (!roleInRuntime(calleeNameOf(op)))
    return objectsOf(op->getOperands());
  // Flang's runtime reads through descriptors.
  Targets descriptors;
  for (Value operand : op->getOperands())
    descriptors.add(pointsTo.targets(operand));
  return pointsTo.reachableFrom(descriptors);
}

static bool isPlainWrite(const Behavior &behavior) {
  return llvm::is_contained({Kind::Store, Kind::Copy, Kind::Fill},
                            behavior.kind);
}

static bool canBeNoted(Operation *op, const Behavior &behavior) {
  return isPlainWrite(behavior) || behavior.kind == Kind::Arrays ||
         mpi::isKnownCall(op, behavior);
}

/// The state of a stream is no part of a replay, which prints nothing.
Ids Surveyor::writtenBy(Operation *op) const {
  const Behavior &behavior = program.behavior(op);
  if (streams(op, behavior) || onlyReads(op))
    return {};
  if (behavior.kind == Kind::Unknown)
    return behavior.effects.writesOperands || behavior.effects.writesWorld
               ? pointsTo.touchedBy(op, /*writing=*/true)
               : Ids();
  SmallVector<Value> addresses = llvm::to_vector(behavior.written);
  if (isPlainWrite(behavior))
    addresses.push_back(behavior.address);
  if (behavior.kind == Kind::Reallocate)
    addresses.push_back(behavior.source);
  for (const FloatArray &array : behavior.arrays)
    if (array.isWritten)
      addresses.push_back(array.address);
  return objectsOf(addresses);
}

/// What other threads can reach.
Ids Surveyor::exposedObjects() const {
  Targets roots;
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (id == PointsTo::world ||
        pointsTo.object(id).kind == MemoryObject::Kind::Global)
      roots.add(Target{id, {}});
  return pointsTo.reachableFrom(roots);
}

/// Only steps allocate it. It ends with its step, or is then noted as a whole.
bool Surveyor::isTemporary(ObjectId id) const {
  const MemoryObject &object = pointsTo.object(id);
  return object.isLocal() && !outside.contains(object.origin);
}

bool Surveyor::areTemporary(ArrayRef<ObjectId> ids) const {
  return llvm::all_of(ids, [&](ObjectId id) { return isTemporary(id); });
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

std::string surveying::nameOf(Operation *op) {
  StringRef callee = calleeNameOf(op).ltrim('\1').split('.').first;
  if (!callee.empty())
    return "this call of '" + llvm::demangle(callee) + "'";
  return isa<CallOpInterface>(op) ? "this call" : "this operation";
}

bool Surveyor::isInRegion(Operation *op) const {
  return (opaque && opaque->isInRegion) ||
         openmp::findRegionCode(program).contains(
             op->getParentOfType<FunctionOpInterface>());
}

void Surveyor::refuse(Operation *op, const Twine &message) {
  InFlightDiagnostic error =
      opaque ? emitError(CallSiteLoc::get(op->getLoc(), opaque->op->getLoc()))
             : program.error(op);
  error << message;
  if (opaque)
    advise(error, op) << "a checkpointed loop must track "
                      << (opaque->isRule ? "the forward rule of " : "")
                      << nameOf(opaque->op);
  if (loops.size() == 1 && op != loops.front().loop)
    error.attachNote(loops.front().loop->getLoc())
        << "the checkpointed loop is here";
  hasFailed = true;
}

void Surveyor::checkLoop(const SteppedLoop &loop) {
  if (inside.contains(loop.loop))
    refuse(loop.loop, "this checkpointed loop runs inside another; remove one "
                      "of the two marks");
  if (!llvm::all_of(loop.loop->getResultTypes(), storageType))
    refuse(loop.loop, "a snapshot cannot hold a value that this loop carries; "
                      "use scalars, vectors of fixed size and ranked memrefs");
}

/// A replay gets all that a call of MPI writes from the log.
void Surveyor::trackMessage(Operation *op) {
  if (opaque || !mpi::canBeTracked(op))
    return refuse(op, "a checkpointed loop cannot repeat or undo " +
                          nameOf(op) + "; move it before the loop");
  if (isInRegion(op))
    return refuse(op, "a checkpointed loop cannot repeat or undo " +
                          nameOf(op) +
                          " in a parallel region; make it outside the region");
  survey.duties[op].isLogged = true;
  if (Ids written = writtenBy(op); !areTemporary(written)) {
    survey.duties[op].notes = true;
    kept.add(written);
  }
}

void Surveyor::note(Operation *op) {
  const Behavior &behavior = program.behavior(op);
  if (mpi::isKnownCall(op, behavior))
    return trackMessage(op);
  auto memref = dyn_cast_if_present<MemRefType>(
      behavior.address ? behavior.address.getType() : Type());
  if (behavior.address && isa<BaseMemRefType>(behavior.address.getType()) &&
      !(memref && memref.isStrided() && storageType(memref.getElementType())))
    return refuse(op, "checkpointing cannot tell which bytes this writes; use "
                      "a ranked memref with a strided layout");
  if (Ids integers = objectsOf(behavior.written);
      !areTemporary(integers) && read.meets(integers))
    return refuse(op, "checkpointing cannot undo the integers that " +
                          nameOf(op) +
                          " writes; allocate and free them within one step of "
                          "the loop, or move the call before the loop");
  survey.duties[op].notes = true;
  kept.add(writtenBy(op));
}

/// Whether replays take something of `op`, which acts, from the log.
static bool fillsLog(Operation *op, Effect effect) {
  return effect == Effect::Receipt ||
         (!op->use_empty() && op->getResult(0).getType().isIntOrFloat());
}

void Surveyor::visitInactive(Operation *op) {
  Effect effect = effectOf(op, program.behavior(op));
  if (effect == Effect::Leaves || effect == Effect::Repeats)
    return;
  if (effect == Effect::Acts || effect == Effect::Receipt) {
    if (fillsLog(op, effect) && isInRegion(op))
      return refuse(
          op,
          "a checkpointed loop cannot repeat the input of a parallel region, "
          "whose threads take it in any order; read it outside the region");
    survey.duties[op].isLogged = true;
    return;
  }
  if (calleeNameOf(op) == "__cxa_guard_release")
    return refuse(op, "a checkpointed loop cannot repeat the initialization of "
                      "this static, which has a derivative or changes other "
                      "memory; move the variable out of its function");
  if (openmp::takesLock(calleeNameOf(op)))
    return refuse(
        op, "a checkpointed loop cannot repeat a critical section, a lock or "
            "an atomic other than a sum, since a replay may order its threads "
            "differently; use a reduction or 'ordered'");
  if (effect != Effect::Prints && effect != Effect::Streams)
    return refuse(op, "a checkpointed loop cannot repeat " + nameOf(op) +
                          "; move it out of the loop, and pass what it yields "
                          "in an array");
  if ((effect == Effect::Prints && !op->use_empty()) ||
      read.meets(writtenBy(op)))
    return refuse(op, "a checkpointed loop cannot repeat " + nameOf(op) +
                          ", and uses what it yields; use that only for "
                          "output, or move the call out of the loop");
  survey.duties[op].runsOnce = true;
}

bool surveying::isStateless(Operation *op) {
  auto known = op->getAttrOfType<LLVM::MemoryEffectsAttr>("memory_effects");
  auto onlyReads = [](LLVM::ModRefInfo info) {
    return info == LLVM::ModRefInfo::NoModRef || info == LLVM::ModRefInfo::Ref;
  };
  return known && onlyReads(known.getOther()) &&
         onlyReads(known.getInaccessibleMem());
}

void Surveyor::visitUnknown(Operation *op) {
  const Behavior &behavior = program.behavior(op);
  if (op->hasAttr(foreignCallAttrName)) {
    survey.duties[op].stops = true;
    return;
  }
  if (survey.duties.contains(op) || onlyReads(op))
    return;
  if (behavior.treatment == Behavior::Treatment::UseRule &&
      derivation.involves(op))
    return refuse(op, "a checkpointed loop cannot repeat the custom rule of " +
                          nameOf(op) +
                          ", since it does not see what that writes; give the "
                          "forward rule a body, or remove the checkpoint mark");
  if (behavior.effects.writesWorld || !areTemporary(writtenBy(op)) ||
      (behavior.symbol && !isStateless(op) && !isStateless(behavior.symbol)))
    refuse(op, "a checkpointed loop cannot repeat " + nameOf(op) +
                   ", which may have side effects; move it out of the loop, "
                   "provide its body, as with LTO, or declare its function "
                   "__attribute__((pure)) if it has none");
}

void Surveyor::visitReplayed(Operation *op) {
  const Behavior &behavior = program.behavior(op);
  auto function = op->getParentOfType<FunctionOpInterface>();
  survey.replayed.insert(function);
  if (mpi::isKnownCall(op, behavior))
    return trackMessage(op);
  if (behavior.kind == Kind::Inactive || streams(op, behavior))
    return visitInactive(op);
  if (behavior.kind == Kind::Unknown)
    return visitUnknown(op);
  if (behavior.kind == Kind::Reallocate ||
      (behavior.isVolatile && behavior.symbol))
    return refuse(op, "a checkpointed loop cannot repeat " + nameOf(op) +
                          "; allocate the memory before the loop");
  if (behavior.isVolatile)
    return refuse(op, "a checkpointed loop cannot repeat a volatile or atomic "
                      "access; move it out of the loop");
  if (behavior.kind == Kind::Marker && isCheckpointMark(op) &&
      isCheckpointed(function))
    survey.duties[op].limits = true;
  Ids written = writtenBy(op);
  if (!canBeNoted(op, behavior) || areTemporary(written))
    return;
  if (isPlainWrite(behavior) && !read.meets(written))
    survey.duties[op].runsOnce = true;
  else
    note(op);
}

bool autodiff::mayOutliveStep(Value block) {
  return block.getType() == LLVM::LLVMPointerType::get(block.getContext());
}

/// Reports the memrefs that cannot but outlive a step. Others stop the program
/// if they do.
void Surveyor::checkHeap() {
  Memory freed(pointsTo);
  auto isInside = [&](ObjectId id) {
    return inside.contains(pointsTo.object(id).origin);
  };
  for (Operation *op : inside) {
    const Behavior &free = program.behavior(op);
    if (free.kind != Kind::Free || mayOutliveStep(free.address))
      continue;
    Ids ids = objectsOf(free.address);
    freed.add(ids);
    if (!ids.empty() && llvm::none_of(ids, isInside))
      refuse(op, olderMessage);
  }
  for (Operation *op : inside) {
    const Behavior &behavior = program.behavior(op);
    if (behavior.kind != Kind::Allocate || behavior.isStack)
      continue;
    Ids ids = objectsOf(op->getResult(0));
    kept.add(ids);
    if (!mayOutliveStep(op->getResult(0)) && !freed.meets(ids) &&
        !survey.duties.lookup(op).isTape)
      refuse(op, outlivingMessage);
  }
}

//===----------------------------------------------------------------------===//
// The rest of the request
//===----------------------------------------------------------------------===//

void Surveyor::checkLater(Operation *op) {
  const Behavior &behavior = program.behavior(op);
  if (behavior.kind == Kind::Inactive &&
      effectOf(op, behavior) == Effect::Rounds)
    return refuse(op, "a checkpointed loop would be repeated with the rounding "
                      "mode that this sets; set it outside the differentiated "
                      "function");
  if (survey.duties.lookup(op).mayRunLater)
    return;
  if ((canBeNoted(op, behavior) || !kept.meets(writtenBy(op))) &&
      !(behavior.isVolatile && kept.meets(exposedObjects())))
    return;
  // Such a call stands for the targets that are not known, and seldom runs.
  if (op->hasAttr(foreignCallAttrName))
    survey.duties[op].stops = true;
  else
    refuse(op, nameOf(op) +
                   " may change or free memory that a checkpointed loop needs "
                   "again; move it out of the differentiated function, or "
                   "declare the loop's pointers 'restrict'");
}

/// A replay knows a lasting block by its place in the order of allocations.
static constexpr StringLiteral regionMessage =
    "a block that a parallel region allocates must be freed in the same step "
    "of a checkpointed loop; allocate it outside the region";

/// Visits an op that allocates or frees.
void Surveyor::visitBlock(Operation *op) {
  const Behavior &behavior = program.behavior(op);
  bool isFree = behavior.kind == Kind::Free;
  bool isKept =
      kept.meets(objectsOf(isFree ? behavior.address : op->getResult(0)));
  if (inside.contains(op) && (isKept || !behavior.isStack))
    survey.duties[op].reports = true;
  if (!behavior.isStack && !isFree && inside.contains(op) &&
      survey.duties[op].complaint.empty() && isInRegion(op))
    survey.duties[op].complaint = regionMessage;
  if (!isKept || !outside.contains(op))
    return;
  if (behavior.isVolatile)
    return refuse(op,
                  "a checkpointed loop needs this memory until its "
                  "reverse, which a custom allocator does not ensure; use "
                  "malloc, or allocate outside the differentiated function");
  bool lasts = behavior.isStack && program.runsOnce(op->getParentOp()) &&
               (!behavior.size || constantSize(behavior.size) != unboundedSize);
  if (isFree ? later.contains(op) : behavior.isStack && !lasts)
    survey.duties[op].keeps = true;
}

FailureOr<Survey> Surveyor::finish() {
  if (hasFailed)
    return failure();
  SetVector<Operation *> functions = survey.replayed;
  for (const auto &[op, duties] : survey.duties)
    functions.insert(op->getParentOfType<FunctionOpInterface>());
  // The list grows as callers are found.
  for (size_t next = 0; next < functions.size(); ++next) {
    for (Operation *call : program.callsOf(functions[next])) {
      if (initializers.contains(call))
        continue;
      survey.calls.insert(call);
      functions.insert(call->getParentOfType<FunctionOpInterface>());
    }
  }
  return std::move(survey);
}

void Surveyor::visitSteps() {
  for (Operation *op : inside)
    read.add(readBy(op));
  for (Operation *op : inside) {
    kept.add(readBy(op));
    visitReplayed(op);
  }
  if (!hasFailed)
    checkHeap();
}

FailureOr<Survey> Surveyor::runOnLoops(ArrayRef<SteppedLoop> all,
                                       Bodies &tracked) {
  loops = all;
  bodies = &tracked;
  findInitializers();
  findOps();
  for (const SteppedLoop &loop : loops)
    checkLoop(loop);
  if (hasFailed)
    return failure();
  trackInSteps();
  visitSteps();
  for (Operation *op : later)
    if (canBeNoted(op, program.behavior(op)) && read.meets(writtenBy(op)) &&
        !survey.duties.contains(op))
      note(op);
  trackLater();
  for (Operation *op : later)
    if (!inside.contains(op))
      checkLater(op);
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Allocate || behavior.kind == Kind::Free)
      visitBlock(op);
  return finish();
}

FailureOr<Survey> autodiff::surveyLoops(ArrayRef<SteppedLoop> loops,
                                        const Derivation &derivation,
                                        Bodies &bodies) {
  return Surveyor(derivation).runOnLoops(loops, bodies);
}
