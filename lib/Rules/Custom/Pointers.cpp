#include "Pointers.h"

#include "../Links.h"
#include "../Stop.h"
#include "Descriptors.h"
#include "Dummies.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Variables.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

using Kind = Behavior::Kind;

/// Whether the program may put pointers or integers into the object.
static bool getsLinks(ObjectId id, const Derivation &derivation) {
  auto isLink = [](const Run &run) { return !run.mayBeFloat(); };
  return llvm::any_of(derivation.program.ops(), [&](const auto &entry) {
    const auto &[op, write] = entry;
    if (!llvm::is_contained({Kind::Store, Kind::Copy, Kind::Fill},
                            write.kind) ||
        llvm::none_of(derivation.pointsTo.targets(write.address),
                      [&](Target target) { return target.object == id; }))
      return false;
    return write.kind == Kind::Store
               ? llvm::any_of(derivation.types.runsOfAccess(write), isLink)
               : derivation.types.layoutOf(op).has(isLink);
  });
}

bool custom::keepsLinks(Operation *call, RuleFunction reverse,
                        const Derivation &derivation) {
  for (auto [operand, index] : pointerParameters(call))
    if (reverse.uses(index + 1))
      for (Target target : derivation.pointsTo.targets(operand->get()))
        if (target.object == PointsTo::world ||
            describedRank(*operand, derivation.program) >= 0 ||
            getsLinks(target.object, derivation))
          return false;
  return true;
}

/// In a shadow, a pointer to constant memory is the primal pointer.
static void warnOfInnerConstants(Operation *call, Value pointer,
                                 const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  for (ObjectId id : pointsTo.reachableFrom(pointsTo.targets(pointer))) {
    const MemoryObject &object = pointsTo.object(id);
    if (object.kind != MemoryObject::Kind::Argument || object.depth != 0 ||
        sweep.activity().hasShadow(id) ||
        !isPointer(sweep.program().entry().getArgument(object.argument)))
      continue;
    sweep.program().warning(call)
        << "the custom rule of '" << calleeName(call, sweep)
        << "' can reach the constant argument " << object.argument
        << " through a shadow; it must not use that memory as derivatives";
    return;
  }
}

FailureOr<Value> custom::requireShadow(OpOperand &operand,
                                       ForwardSweep &sweep) {
  Operation *call = operand.getOwner();
  Value pointer = operand.get();
  if (describedRank(operand, sweep.program()) >= 0 &&
      (sweep.needsShadow(pointer) ||
       !hasUse(operand, DummyUse::Written, sweep)))
    return describeShadow(operand, sweep);
  auto [shadow, exists] = sweep.locate(pointer);
  if (sweep.pointsTo().targets(pointer).empty())
    return shadow;
  std::string problem = "it uses the shadow of " + nameOperand(operand) +
                        ", which points to constant memory; give that memory a "
                        "shadow with " +
                        (isFromSource(call) ? "'enzyme_dup'" : "'dup'") +
                        ", or copy it to a variable";
  if (!sweep.needsShadow(pointer))
    return refuse(call, sweep) << problem;
  if (!exists) {
    warnOfInnerConstants(call, pointer, sweep);
    return shadow;
  }
  stopUnless(sweep,
             arith::SelectOp::create(sweep,
                                     isNonNull(sweep, sweep.primal(pointer)),
                                     exists, emitBool(sweep, true)),
             startOfRefusal(call, sweep) + problem);
  return shadow;
}

/// Whether the caller of a split request may change what `pointer` leads to,
/// which is `needed`. All that a rule can write seems to lead to the world.
static bool changesBetweenHalves(Value pointer, const Targets &needed,
                                 const Sweep &sweep) {
  return llvm::any_of(sweep.pointsTo().reachableFrom(needed), [&](ObjectId id) {
    return (id != PointsTo::world || isInWorld(pointer, sweep)) &&
           sweep.overwrites().changesBetweenHalves(id);
  });
}

/// What the memory at `operand` points to.
static Targets linkedFrom(OpOperand &operand, const Sweep &sweep) {
  Targets all;
  if (!isFlat(operand, sweep))
    for (Target holder : sweep.pointsTo().targets(operand.get()))
      all.add(sweep.pointsTo().storedIn(holder.object));
  return all;
}

/// The objects that a rule can read through `operand`. With `isKept`, it has a
/// copy of the first. Whatever a rule is given seems to lead to the world,
/// where Fortran has the allocatables of modules.
static SmallVector<ObjectId> readThrough(OpOperand &operand, bool isKept,
                                         const Sweep &sweep) {
  Targets roots = isKept ? linkedFrom(operand, sweep)
                         : sweep.pointsTo().targets(operand.get());
  if (isFlat(operand, sweep))
    return llvm::map_to_vector(roots, [](Target to) { return to.object; });
  SmallVector<ObjectId> objects = sweep.pointsTo().reachableFrom(roots);
  if (isFortranCall(operand.getOwner(), sweep) &&
      !isInWorld(operand.get(), sweep))
    llvm::erase(objects, PointsTo::world);
  return objects;
}

static StringRef remedyOfShape(Operation *call, const Sweep &sweep) {
  return isFortranCall(call, sweep)
             ? ", or pass it as an array of assumed shape"
             : "";
}

/// Whether the array of Fortran at `pointer` needs a copy for the reverse rule.
static bool needsCopy(Operation *call, Value pointer, const Sweep &sweep) {
  return isFortranCall(call, sweep) &&
         llvm::any_of(sweep.pointsTo().targets(pointer), [&](Target target) {
           return isShortLived(target.object, sweep) ||
                  findOverwriter(call, target.object, sweep);
         });
}

/// A pointer through which the reverse rule can still read what `operand`
/// addresses.
static FailureOr<Value> keepReadable(Operation *call, OpOperand &operand,
                                     ForwardSweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  Value copy = copyVariable(operand.get(), sweep);
  if (!copy && needsCopy(call, operand.get(), sweep))
    copy = copyAllocation(operand.get(), sweep);
  Targets needed = pointsTo.targets(operand.get());
  if (copy)
    needed = linkedFrom(operand, sweep);
  if (llvm::any_of(readThrough(operand, copy != nullptr, sweep),
                   [&](ObjectId id) { return isShortLived(id, sweep); }))
    return refuse(call, sweep)
           << "its reverse rule uses " << nameOperand(operand)
           << ", whose memory may be gone by then; save what it reads in the "
              "rule's tape"
           << remedyOfShape(call, sweep);
  if (changesBetweenHalves(operand.get(), needed, sweep))
    return refuse(call, sweep)
           << "its reverse rule uses " << nameOperand(operand)
           << ", whose memory may change between the halves; save what it "
              "reads in the rule's tape, or pass that memory to the request "
              "with enzyme_not_overwritten";
  return copy ? copy : sweep.primal(operand.get());
}

/// The links that are put back, for the reverse rule, in the shadow of the
/// variable that `pointer` addresses. Fails unless that is one small variable.
static FailureOr<SmallVector<Member>> restoredLinks(Value pointer,
                                                    const Sweep &sweep) {
  const Targets &targets = sweep.pointsTo().targets(pointer);
  if (!llvm::hasSingleElement(targets) ||
      !isPlaceKnown(pointer, *targets.begin(), sweep))
    return failure();
  ObjectId id = targets.begin()->object;
  int64_t size = variableSize(id, sweep.derivation());
  if (size > maxCopiedBytes)
    return failure();
  return findLinks(id, size, sweep);
}

/// Appends the start of the variable that `shadow` is in, and then its `links`.
static void keepLinks(Value pointer, Value shadow, ArrayRef<Member> links,
                      ForwardSweep &sweep, SmallVectorImpl<Value> &kept) {
  if (links.empty())
    return;
  Value offset =
      emitOffset(pointer, *sweep.pointsTo().targets(pointer).begin(), sweep);
  Value back = sweep.createOrFold<arith::SubIOp>(emitInteger(sweep, 0), offset);
  Value base =
      arith::SelectOp::create(sweep, isNonNull(sweep, shadow),
                              offsetPointer(sweep, shadow, back), shadow);
  kept.push_back(base);
  llvm::append_range(kept, loadLinks(sweep, base, links));
}

/// A variable is copied only if the operand points to nothing else. Where that
/// fails for want of inlining, the author of the rule cannot tell.
static void warnOfUncopied(Operation *call, OpOperand &operand,
                           const Sweep &sweep) {
  for (Target target : sweep.pointsTo().targets(operand.get())) {
    if (variableSize(target.object, sweep.derivation()) > maxCopiedBytes)
      continue;
    Operation *write = findLaterFloatWrite(call, target.object, sweep);
    if (!write)
      continue;
    InFlightDiagnostic warning = sweep.program().warning(call);
    warning << "the reverse rule of '" << calleeName(call, sweep) << "' uses "
            << nameOperand(operand)
            << ", which does not always point into the same variable, and may "
               "be overwritten after this call; save what it reads in the "
               "rule's tape";
    warning.attachNote(write->getLoc()) << "it may be overwritten here";
    return;
  }
}

/// With `isKept`, the memory that `operand` itself addresses is safe.
static void warnOfOverwritten(Operation *call, OpOperand &operand, bool isKept,
                              const Sweep &sweep) {
  for (ObjectId id : readThrough(operand, isKept, sweep)) {
    Operation *write = findOverwriter(call, id, sweep);
    if (!write)
      continue;
    InFlightDiagnostic warning = sweep.program().warning(call);
    warning << "the reverse rule of '" << calleeName(call, sweep) << "' uses "
            << nameOperand(operand)
            << ", which may be overwritten after this call; save what it "
               "reads in the rule's tape"
            << remedyOfShape(call, sweep);
    warning.attachNote(write->getLoc()) << "it may be overwritten here";
    return;
  }
}

/// Warns if the reverse rule may find other links than the call has left. With
/// `isKept`, those of the variable that `operand` addresses are safe.
static void warnOfLaterLinks(Operation *call, OpOperand &operand, bool isKept,
                             bool usesPrimal, const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  Targets roots = pointsTo.targets(operand.get());
  if (isKept)
    roots = linkedFrom(operand, sweep);
  for (ObjectId id : pointsTo.reachableFrom(roots)) {
    if (id == PointsTo::world ||
        (!usesPrimal && !sweep.activity().hasShadow(id)))
      continue;
    Operation *write = findLaterLinkWrite(call, id, sweep);
    if (!write)
      continue;
    InFlightDiagnostic warning = sweep.program().warning(call);
    warning << "the reverse rule of '" << calleeName(call, sweep) << "' uses "
            << nameOperand(operand)
            << ", which leads to pointers or integers that may change after "
               "this call; save those that it needs, and their shadows, in "
               "the rule's tape";
    warning.attachNote(write->getLoc()) << "they may change here";
    return;
  }
}

LogicalResult custom::keepPointers(Operation *call, RuleFunction reverse,
                                   ForwardSweep &sweep,
                                   SmallVectorImpl<Value> &kept) {
  for (auto [operand, index] : pointerParameters(call)) {
    Value pointer = operand->get();
    bool usesPrimal = reverse.uses(index);
    if (describedRank(*operand, sweep.program()) >= 0) {
      if (usesPrimal)
        kept[index] = copyDescribed(*operand, sweep);
      continue;
    }
    bool usesShadow = reverse.uses(index + 1), isKept = true;
    if (usesPrimal) {
      FailureOr<Value> readable = keepReadable(call, *operand, sweep);
      if (failed(readable))
        return failure();
      isKept = *readable != sweep.primal(pointer);
      kept[index] = *readable;
      if (isFortranCall(call, sweep))
        warnOfOverwritten(call, *operand, isKept, sweep);
      else if (!isKept)
        warnOfUncopied(call, *operand, sweep);
    }
    if (usesShadow) {
      FailureOr<SmallVector<Member>> links = restoredLinks(pointer, sweep);
      isKept &= succeeded(links);
      keepLinks(pointer, kept[index + 1], links.value_or(SmallVector<Member>()),
                sweep, kept);
    }
    if ((usesPrimal || usesShadow) && !isFlat(*operand, sweep))
      warnOfLaterLinks(call, *operand, isKept, usesPrimal, sweep);
  }
  return success();
}

SmallVector<Value> custom::callWithLinks(Operation *call, RuleFunction rule,
                                         ValueRange arguments, unsigned next,
                                         ReverseSweep &sweep) {
  struct Variable {
    Value base;
    SmallVector<Member> links;
    SmallVector<Value> current;
  };
  SmallVector<Variable, 0> variables;
  for (auto [operand, index] : pointerParameters(call)) {
    if (!rule.uses(index + 1) || describedRank(*operand, sweep.program()) >= 0)
      continue;
    SmallVector<Member> links =
        restoredLinks(operand->get(), sweep).value_or(SmallVector<Member>());
    if (links.empty())
      continue;
    Value base = sweep.recall(call, next++);
    SmallVector<Value> saved(links.size());
    for (Value &value : saved)
      value = sweep.recall(call, next++);
    variables.push_back({base, links, loadLinks(sweep, base, links)});
    storeLinks(sweep, base, links, saved);
  }
  SmallVector<Value> adjoints = callWithZeros(call, rule, arguments, sweep);
  for (const Variable &variable : llvm::reverse(variables))
    storeLinks(sweep, variable.base, variable.links, variable.current);
  return adjoints;
}
