// See Note [Renewed shadows].

#include "Renewal.h"

#include "../../Rules/Custom.h"
#include "EnzymeMLIR/Support/Lines.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The search for the base of one pointer visits at most this many values.
static constexpr size_t maxTracedValues = 256;

static Operation *ownerOf(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

static bool isPointer(Value value) {
  return isa<LLVM::LLVMPointerType>(value.getType());
}

Renewal::Renewal(const Derivation &derivation)
    : derivation(derivation), program(derivation.program),
      pointsTo(derivation.pointsTo), activity(derivation.activity) {
  for (Flow flow : program.flows())
    if (!isa<FunctionOpInterface, CallOpInterface>(ownerOf(flow.to)))
      inflows[flow.to].push_back(flow.from);
  for (const auto &[op, behavior] : program.ops())
    if (derivation.involves(op))
      pinWrites(op, behavior);
  pinHandedOver();
  // Only the first half can tell which shadows equal their primals.
  if (program.request().getRuntimeActivity())
    for (Value argument : program.entry().getArguments())
      pin(argument, program.request());
  for (FunctionOpInterface function : program.functions())
    findSources(function.front());
  for (const auto &[op, behavior] : program.ops())
    if (derivation.involves(op))
      pinUnderivable(op, behavior);
}

/// The duplicated arguments whose shadows that of `value` may point into.
SmallVector<unsigned, 2> Renewal::argumentsOf(Value value) const {
  SmallVector<unsigned, 2> arguments;
  if (activity.needsShadow(value))
    for (Target target : pointsTo.targets(value))
      if (activity.isDuplicatedArgument(target.object))
        arguments.push_back(pointsTo.object(target.object).argument);
  return arguments;
}

bool Renewal::isRenewed(Value value) const {
  return sources.contains(value) &&
         llvm::any_of(argumentsOf(value),
                      [&](unsigned argument) { return !pinnerOf(argument); });
}

std::optional<unsigned> Renewal::pinnedArgumentOf(Value value) const {
  for (unsigned argument : argumentsOf(value))
    if (pinnerOf(argument))
      return argument;
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Pins
//===----------------------------------------------------------------------===//

void Renewal::pin(ObjectId id, Operation *op) {
  if (!activity.isDuplicatedArgument(id))
    return;
  // The first one with a line makes the best message.
  Operation *&pinner = pins[pointsTo.object(id).argument];
  if (!pinner || !lineOf(pinner->getLoc()))
    pinner = op;
}

void Renewal::pin(Value pointer, Operation *op) {
  for (Target target : pointsTo.targets(pointer))
    pin(target.object, op);
}

void Renewal::pinWritten(Value address, bool isPointer, Operation *op) {
  pin(address, op);
  changesLinks |=
      isPointer && llvm::any_of(pointsTo.targets(address), [&](Target target) {
        return !pointsTo.object(target.object).isLocal();
      });
}

/// Only a reverse rule that is handed a shadow directly can get a new one.
void Renewal::pinOpaque(Operation *op) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!activity.needsShadow(operand.get()))
      continue;
    Targets roots = pointsTo.targets(operand.get());
    if (isShadowUnusedAtFirst(operand, derivation) &&
        activity.shadowing(operand.get()) == Shadowing::Always) {
      roots = {};
      for (Target target : pointsTo.targets(operand.get()))
        if (!activity.isDuplicatedArgument(target.object))
          roots.add(pointsTo.storedIn(target.object));
    }
    for (ObjectId id : pointsTo.reachableFrom(roots)) {
      pin(id, op);
      changesLinks |= activity.isDuplicatedArgument(id);
    }
  }
}

/// Pins what the forward sweep of `op` changes in a shadow: all but floats.
void Renewal::pinWrites(Operation *op, const Behavior &behavior) {
  const TypeTrees &types = derivation.types;
  switch (behavior.kind) {
  case Kind::Store: {
    SmallVector<Run> runs = types.runsOfAccess(behavior);
    if (!isa<FloatType>(getElementTypeOrSelf(behavior.value.getType())) &&
        llvm::any_of(runs, [](const Run &run) {
          return !run.isFloat() || run.isWeak || run.mayBePointer;
        }))
      pinWritten(behavior.address, llvm::any_of(runs, mayBePointer), op);
    return;
  }
  case Kind::Copy:
  case Kind::Fill: {
    if (auto memref = dyn_cast<MemRefType>(behavior.address.getType())) {
      if (!holdsFloat(memref.getElementType()))
        pinWritten(behavior.address, holdsPointer(memref.getElementType()), op);
      return;
    }
    Layout layout = types.layoutOf(op);
    if (layout.has([](const Run &run) {
          return !run.mayBeFloat() || run.mayBePointer;
        }))
      pinWritten(behavior.address, layout.has(mayBePointer), op);
    return;
  }
  case Kind::Free:
  case Kind::Inactive:
    if (behavior.address)
      pin(behavior.address, op);
    return;
  case Kind::Reallocate:
    return pin(behavior.source, op);
  case Kind::Unknown:
    return pinOpaque(op);
  default:
    return;
  }
}

/// Pins the shadows that the first half may leave where its caller finds them.
void Renewal::pinHandedOver() {
  Operation *exit = program.entry().front().getTerminator();
  Targets roots;
  for (auto [index, result] : llvm::enumerate(exit->getOperands())) {
    if (program.request().getActivityOfResult(index) != Activity::Dup)
      continue;
    pin(result, exit);
    roots.add(pointsTo.targets(result));
  }
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (activity.isDuplicatedArgument(id))
      roots.add(Target{id, {}});
  for (ObjectId id : pointsTo.reachableFrom(roots))
    for (Target target : pointsTo.storedIn(id))
      pin(target.object, exit);
}

/// Pins the shadows that the reverse of `op` needs, but cannot derive.
void Renewal::pinUnderivable(Operation *op, const Behavior &behavior) {
  SmallVector<Value> needed;
  if (behavior.kind == Kind::Store ||
      (behavior.kind == Kind::Load && activity.isActive(behavior.value)))
    needed = {behavior.address};
  else if (llvm::is_contained({Kind::Copy, Kind::Fill, Kind::Arrays, Kind::Call,
                               Kind::Unknown},
                              behavior.kind))
    needed = op->getOperands();
  for (Value pointer : needed)
    if (!isDerivable(pointer))
      pin(pointer, op);
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

/// A shadow that leads into no argument's is taken from the tape.
bool Renewal::isDerivable(Value value) const {
  return sources.contains(value) || argumentsOf(value).empty();
}

bool Renewal::isLoadable(const Behavior &load) const {
  return !changesLinks && !load.isVolatile && isPointer(load.value) &&
         isDerivable(load.address) &&
         activity.shadowing(load.address) == Shadowing::Always &&
         activity.shadowing(load.value) == Shadowing::Always &&
         llvm::all_of(pointsTo.targets(load.address), [&](Target target) {
           return activity.isDuplicatedArgument(target.object);
         });
}

/// Whether the Offset `op` moves its address by plain integers.
static bool isPlainOffset(Operation *op, const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  return behavior.kind == Kind::Offset &&
         llvm::none_of(op->getOperands(), [&](Value operand) {
           return operand != behavior.address &&
                  derivation.activity.needsShadow(operand);
         });
}

/// Whether `other` loads the same pointer as `base`, whose shadow is derived.
bool Renewal::repeatsLoad(Value other, Value base) const {
  const Behavior &load = program.behavior(ownerOf(base));
  Operation *op = other.getDefiningOp();
  return op && program.behavior(op).kind == Kind::Load &&
         program.behavior(op).address == load.address;
}

/// Follows `value` back through offsets, loops and branches. `passed` receives
/// the last two. Empty if the way is too long.
SmallVector<Value>
Renewal::findOrigins(Value value, SmallVectorImpl<Operation *> &passed) const {
  llvm::SmallSetVector<Value, 8> traced;
  traced.insert(value);
  SmallVector<Value> origins;
  for (size_t next = 0; next < traced.size(); ++next) {
    Value step = traced[next];
    Operation *op = step.getDefiningOp();
    if (auto from = inflows.find(step); from != inflows.end()) {
      traced.insert_range(from->second);
      passed.push_back(ownerOf(step));
    } else if (op && isPlainOffset(op, derivation)) {
      traced.insert(program.behavior(op).address);
    } else if (!isa_and_nonnull<LLVM::ZeroOp, LLVM::PoisonOp, LLVM::UndefOp,
                                ub::PoisonOp>(op)) {
      origins.push_back(step);
    }
    if (traced.size() > maxTracedValues)
      return {};
  }
  return origins;
}

/// The one pointer that `value` is an offset of on every path, or null. It lies
/// outside each loop and branch on the way.
Value Renewal::findBase(Value value) const {
  SmallVector<Operation *> passed;
  SmallVector<Value> origins = findOrigins(value, passed);
  for (Value base : origins) {
    auto isOutside = [&](Operation *op) {
      return base.getParentRegion()->isAncestor(op->getParentRegion());
    };
    auto isSame = [&](Value other) {
      return other == base ||
             (sourceOf(base).way == Way::Loaded && repeatsLoad(other, base));
    };
    if (llvm::all_of(passed, isOutside) && llvm::all_of(origins, isSame))
      return base;
  }
  return {};
}

/// The parameter of the request's function that `value` surely points into.
Value Renewal::findArgument(Value value) const {
  FunctionOpInterface entry = program.entry();
  const Targets &targets = pointsTo.targets(value);
  ObjectId id = targets.begin()->object;
  if (!program.callsOf(entry).empty() || !entry->isAncestor(ownerOf(value)) ||
      pointsTo.object(id).depth != 0 ||
      llvm::any_of(targets, [&](Target other) { return other.object != id; }))
    return {};
  return entry.getArgument(pointsTo.object(id).argument);
}

Renewal::Source Renewal::findSource(Value value) const {
  Operation *op = ownerOf(value);
  if (isa<FunctionOpInterface>(op))
    return {Way::Passed};
  const Behavior &behavior = program.behavior(op);
  if (behavior.kind == Kind::Load && isLoadable(behavior))
    return {Way::Loaded};
  bool isView = isa<LLVM::GEPOp>(op) || isa<BaseMemRefType>(value.getType());
  bool isChoice = isa<arith::SelectOp, LLVM::SelectOp>(op) && isPointer(value);
  if ((isChoice || (isView && isPlainOffset(op, derivation))) &&
      llvm::all_of(op->getOperands(),
                   [&](Value operand) { return isDerivable(operand); }))
    return {Way::Repeated};
  if (isPointer(value))
    for (Value base : {findBase(value), findArgument(value)})
      if (base && base.getType() == value.getType() && sources.contains(base))
        return {Way::Displaced, base};
  return {};
}

/// In the order of the program, so that operands come first.
void Renewal::findSources(Block &block) {
  auto add = [&](Value value) {
    Source source = argumentsOf(value).empty() ? Source() : findSource(value);
    if (source.way == Way::None)
      return;
    sources[value] = source;
    // Such a shadow may have to be looked up by the primal's address.
    if (pointsTo.targets(value).begin()->object == PointsTo::world)
      pin(value, ownerOf(value));
  };
  llvm::for_each(block.getArguments(), add);
  for (Operation &op : block) {
    if (program.behavior(&op).kind == Kind::Control)
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          findSources(inner);
    llvm::for_each(op.getResults(), add);
  }
}
