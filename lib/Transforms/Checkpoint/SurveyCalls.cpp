// Decides which opaque calls are tracked, and surveys their bodies. See Note
// [Tracked calls].

#include "Surveyor.h"

#include "../../Rules/Custom/Signature.h"
#include "EnzymeMLIR/Rules/Unwinding.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::surveying;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

//===----------------------------------------------------------------------===//
// The calls
//===----------------------------------------------------------------------===//

/// Whether `op` calls a function that has a rule, and runs just that function,
/// which is declared to write nothing.
bool Surveyor::onlyReads(Operation *op) const {
  const Behavior &behavior = program.behavior(op);
  if (behavior.kind != Kind::Unknown || !behavior.symbol ||
      behavior.treatment != Behavior::Treatment::UseRule ||
      !isStateless(behavior.symbol) ||
      (derivation.involves(op) && custom::Rules(op, derivation).forward))
    return false;
  auto known =
      behavior.symbol->getAttrOfType<LLVM::MemoryEffectsAttr>("memory_effects");
  return known.getArgMem() == LLVM::ModRefInfo::NoModRef ||
         known.getArgMem() == LLVM::ModRefInfo::Ref;
}

/// The analyses ignore the globals that a function with a rule reads, since
/// those carry no derivative. But a replay must find them as they were.
bool Surveyor::readsGlobalsUnseen(Operation *op) const {
  const Behavior &behavior = program.behavior(op);
  if (behavior.treatment != Behavior::Treatment::UseRule || !behavior.symbol ||
      survey.duties.lookup(op).body)
    return false;
  auto known =
      behavior.symbol->getAttrOfType<LLVM::MemoryEffectsAttr>("memory_effects");
  return known && known.getOther() != LLVM::ModRefInfo::NoModRef;
}

/// The caller's objects that the body of `op` may read or write. The world
/// stands for those that only the body knows.
Ids Surveyor::usedByBody(Operation *op, const Footprint &footprint) const {
  Targets roots;
  for (Value operand : op->getOperands())
    roots.add(pointsTo.targets(operand));
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (llvm::is_contained(footprint.globals, pointsTo.object(id).origin))
      roots.add(Target{id, {}});
  Ids ids = pointsTo.reachableFrom(roots);
  if (footprint.usesWorld)
    ids.append(exposedObjects());
  if (footprint.usesInnerPointers || !footprint.globals.empty())
    ids.push_back(PointsTo::world);
  return ids;
}

void Surveyor::track(const OpaqueCall &call) {
  Duties &duties = survey.duties[call.op];
  duties.mayRunLater = later.contains(call.op);
  if (call.isRule && inside.contains(call.op) &&
      llvm::any_of(call.op->getResultTypes(), custom::isShadowed))
    return refuse(call.op,
                  "a checkpointed loop cannot repeat the custom rule of " +
                      nameOf(call.op) +
                      ", which returns memory; pass the function an array to "
                      "fill");
  duties.body = bodies->track(call);
  if (!duties.body) {
    hasFailed = true;
    return;
  }
  const Footprint &footprint = duties.body->footprint;
  Ids used = usedByBody(call.op, footprint);
  kept.add(used);
  if (!inside.contains(call.op))
    return;
  read.add(used);
  bodiesUseGlobals |= footprint.usesWorld || !footprint.globals.empty();
  survey.hasRules |= call.isRule;
  survey.hasWritingRules |= call.isRule && footprint.writes;
}

void Surveyor::trackInSteps() {
  for (Operation *op : inside) {
    std::optional<OpaqueCall> call = bodies->match(op);
    if (call && (call->isRule || !isStateless(call->callee) ||
                 !areTemporary(writtenBy(op))))
      track(*call);
  }
}

/// Tracks the calls after a loop that may change what it needs. Each adds to
/// that, since all that it writes is put back.
void Surveyor::trackLater() {
  // An exception would leave a call without telling the tracker.
  if (llvm::any_of(later,
                   [](Operation *op) { return calleeNameOf(op) == tryMarker; }))
    return;
  SmallVector<OpaqueCall> calls;
  for (Operation *op : later)
    if (std::optional<OpaqueCall> call = bodies->match(op);
        call && !inside.contains(op))
      calls.push_back(*call);
  auto matters = [&](const OpaqueCall &call) {
    return !survey.duties.contains(call.op) &&
           (kept.meets(writtenBy(call.op)) ||
            (bodiesUseGlobals && !isStateless(call.callee) &&
             !isStateless(program.behavior(call.op).symbol)));
  };
  for (auto *call = llvm::find_if(calls, matters); call != calls.end();
       call = llvm::find_if(calls, matters))
    track(*call);
}

//===----------------------------------------------------------------------===//
// Their bodies
//===----------------------------------------------------------------------===//

void Surveyor::findFootprint() {
  Footprint &footprint = survey.footprint;
  for (Operation *op : inside) {
    Ids ids = writtenBy(op);
    footprint.writes |= !areTemporary(ids);
    ids.append(readBy(op));
    for (ObjectId id : ids) {
      const MemoryObject &object = pointsTo.object(id);
      footprint.usesWorld |= id == PointsTo::world;
      footprint.usesInnerPointers |= object.depth != 0;
      if (object.kind == ObjectKind::Global && !object.isReadOnly &&
          !llvm::is_contained(footprint.globals, object.origin))
        footprint.globals.push_back(object.origin);
    }
  }
}

/// In a replay, shadows hold the adjoints of later steps.
void Surveyor::checkShadows() {
  auto isShadow = [&](ObjectId id) {
    const MemoryObject &object = pointsTo.object(id);
    return object.kind == ObjectKind::Argument &&
           llvm::is_contained(opaque->shadows, object.argument);
  };
  for (Operation *op : inside)
    if (llvm::any_of(writtenBy(op), isShadow))
      return refuse(op, "a checkpointed loop cannot repeat a forward rule that "
                        "writes to a shadow; leave that to the reverse rule");
}

/// A block that only the result of a forward rule leads to is part of its tape.
/// Any other must not last, since the reverse rule might free it unseen.
void Surveyor::findTapeBlocks() {
  Targets returned, others;
  for (Value result : Program::returnedValues(program.entry()))
    returned.add(pointsTo.targets(result));
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (!pointsTo.object(id).isLocal())
      others.add(Target{id, {}});
  Ids tape = pointsTo.reachableFrom(returned);
  Ids escaping = pointsTo.reachableFrom(others);
  llvm::erase_if(tape, [&](ObjectId id) {
    return pointsTo.object(id).kind != ObjectKind::Heap ||
           llvm::is_contained(escaping, id);
  });
  for (Operation *op : inside) {
    const Behavior &behavior = program.behavior(op);
    if (behavior.kind == Kind::Free)
      survey.duties[op].isTape = !tape.empty();
    if (behavior.kind != Kind::Allocate || behavior.isStack)
      continue;
    if (llvm::is_contained(tape, objectsOf(op->getResult(0)).front()))
      survey.duties[op].isTape = true;
    else
      survey.duties[op].complaint =
          "in a checkpointed loop, a forward rule may keep the memory that it "
          "allocates only in its tape; allocate this before the loop";
  }
}

FailureOr<Survey> Surveyor::runOnBody(const OpaqueCall &call) {
  opaque = &call;
  findInitializers();
  addOps(program.entry(), inside);
  addCallees(inside);
  // The caller may read all that outlives the call.
  read.add(pointsTo.findSurvivors());
  if (call.isRule)
    findTapeBlocks();
  visitSteps();
  if (!hasFailed)
    checkShadows();
  findFootprint();
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Allocate || behavior.kind == Kind::Free)
      visitBlock(op);
  return finish();
}

FailureOr<Survey> autodiff::surveyBody(const OpaqueCall &call,
                                       const Derivation &derivation) {
  return Surveyor(derivation).runOnBody(call);
}
