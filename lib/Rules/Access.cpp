// Pointers, loads and stores.

#include "Common.h"

#include "Addresses.h"
#include "DoubtfulBits.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

Behavior ViewRule::describe(Operation *op, SymbolTableCollection &) const {
  Behavior behavior(Behavior::Kind::Offset);
  behavior.address = op->getOperand(0);
  behavior.isExact = false;
  return behavior;
}

LogicalResult ViewRule::forward(Operation *op, ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  IRMapping operands;
  operands.map(op->getOperands(), sweep.primals(op->getOperands()));
  Value address = sweep.behavior(op).address;
  operands.map(address, sweep.shadow(address));
  Value shadow = sweep.clone(*op, operands)->getResult(0);
  sweep.setShadow(op->getResult(0), followDistances(op, shadow, sweep));
  return success();
}

Behavior SamePointerRule::describe(Operation *op,
                                   SymbolTableCollection &) const {
  Behavior behavior(Behavior::Kind::Offset);
  behavior.address = op->getOperand(0);
  return behavior;
}

LogicalResult SamePointerRule::forward(Operation *op,
                                       ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  sweep.setShadow(op->getResult(0), sweep.shadow(op->getOperand(0)));
  return success();
}

LogicalResult GlobalRule::forward(Operation *op, ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  const auto &globals = sweep.derivation().shadowedGlobals();
  auto index = globals.find(sweep.behavior(op).symbol) - globals.begin();
  sweep.setShadow(op->getResult(0), sweep.globalShadow(index));
  return success();
}

static bool isAllFloats(Type type) {
  return isa<FloatType, ComplexType, VectorType>(type) && holdsFloat(type);
}
/// The parts in which the value of an access meets shadow memory: the whole
/// value, unless it mixes floats with other things.
static SmallVector<Run> partsOf(const Sweep &sweep, const Behavior &access) {
  Type type = access.value.getType();
  SmallVector<Run> runs = sweep.types().runsOfAccess(access);
  if (isAllFloats(type) || runs.empty())
    return {{Run::Kind::Float, 0, sizeOf(type), type}};
  auto isLike = [&](const Run &run) { return run.kind == runs.front().kind; };
  if (!runs.front().isFloat() && llvm::all_of(runs, isLike))
    return {{runs.front().kind, 0, sizeOf(type), type}};
  return runs;
}

/// Builds a derivative of the accessed value from what `read` gives for each
/// float in it.
static Value gatherFloats(Sweep &sweep, const Behavior &access, Value shadow,
                          Value (ShadowAddress::*read)(Emitter &, const Run &)
                              const) {
  ShadowAddress address = ShadowAddress::of(sweep, access, shadow);
  Value whole = emitZero(sweep, access.value.getType());
  for (const Run &part : partsOf(sweep, access)) {
    if (!part.isFloat())
      continue;
    Value scalar = (address.plus(sweep, part.offset).*read)(sweep, part);
    whole = insertBytes(sweep, whole, part.offset, scalar);
  }
  return whole;
}

/// The same, but zero where the address turns out to have no shadow.
static Derivative
readDerivative(Sweep &sweep, const Behavior &access,
               Value (ShadowAddress::*read)(Emitter &, const Run &) const) {
  if (!sweep.needsShadow(access.address))
    return {};
  Type type = access.value.getType();
  ShadowMemory shadow = sweep.locate(access.address);
  Value value = emitChoice(
      sweep, shadow.exists, type,
      [&] { return gatherFloats(sweep, access, shadow.pointer, read); },
      [&] { return emitZero(sweep, type); });
  return {value, shadow.exists, /*isMasked=*/true};
}

/// The bits in the shadow of an integer that may be a piece of a float.
static Value readPiece(Sweep &sweep, const Behavior &access) {
  Type type = access.value.getType();
  ShadowMemory shadow = sweep.locate(access.address);
  return emitChoice(
      sweep, shadow.exists, type,
      [&] {
        return ShadowAddress::of(sweep, access, shadow.pointer)
            .load(sweep, type);
      },
      [&] { return emitZero(sweep, type); });
}

static LogicalResult reportUntyped(Operation *op, Sweep &sweep) {
  return sweep.program().error(op)
         << "cannot tell which floats this integer access moves; access the "
            "data with its own type, or state that with __enzyme_double, "
            "__enzyme_float, __enzyme_integer or __enzyme_pointer";
}

/// A memref's elements cannot be taken apart.
static bool isIndivisible(const Sweep &sweep, const Behavior &access) {
  return isa<MemRefType>(access.address.getType()) &&
         !isAllFloats(access.value.getType());
}

/// A pointer that was stored before the request, or by code that is not
/// differentiated, has left its slot in the shadow at zero. It has no shadow.
static Value orPrimal(ForwardSweep &sweep, Value shadow, Value value) {
  Type type = value.getType();
  if (sweep.activity().shadowing(value) == Shadowing::Always ||
      isa<MemRefType>(type))
    return shadow;
  for (const Run &run : sweep.types().runsOf(value)) {
    if (run.kind != Run::Kind::Pointer && !run.mayBePointer)
      continue;
    Type word = run.mayBePointer ? sweep.getI64Type() : run.type;
    Value slot = extractBytes(sweep, shadow, run.offset, word);
    Value primal = extractBytes(sweep, sweep.primal(value), run.offset, word);
    shadow = insertBytes(
        sweep, shadow, run.offset,
        arith::SelectOp::create(sweep, isNonNull(sweep, slot), slot, primal));
  }
  return shadow;
}

static Value loadShadow(ForwardSweep &sweep, Operation *op) {
  const Behavior &access = sweep.behavior(op);
  Value value = access.value;
  ShadowMemory holder = sweep.locate(access.address);
  auto load = [&] {
    Value shadow = ShadowAddress::of(sweep, access, holder.pointer)
                       .load(sweep, value.getType());
    if (!sweep.hasTangents() && sweep.overwrites().isStable(op))
      shadow.getDefiningOp()->setAttr(stableLoadAttrName, sweep.getUnitAttr());
    return orPrimal(sweep, shadow, value);
  };
  return emitChoice(sweep, holder.exists, value.getType(), load,
                    [&] { return sweep.primal(value); });
}
LogicalResult LoadRule::forward(Operation *op, ForwardSweep &sweep) const {
  const Behavior &access = sweep.behavior(op);
  Value value = access.value;
  if (sweep.isActive(value) &&
      (isIndivisible(sweep, access) ||
       llvm::any_of(partsOf(sweep, access), isConflict)))
    return reportUntyped(op, sweep);
  sweep.clonePrimal(op);
  if (sweep.needsShadow(value) && sweep.needsShadow(access.address))
    sweep.setShadow(value, loadShadow(sweep, op));
  if (!sweep.hasTangents() || !sweep.isActive(value))
    return success();
  bool isPiece =
      sweep.activity().hasDoubts() && sweep.types().splitsFloat(access);
  sweep.setTangent(
      value, isPiece ? Derivative{readPiece(sweep, access), {}}
                     : readDerivative(sweep, access, &ShadowAddress::read));
  return success();
}

void LoadRule::reverse(Operation *op, ReverseSweep &sweep) const {
  const Behavior &access = sweep.behavior(op);
  Derivative adjoint = sweep.take(access.value);
  if (!adjoint || !sweep.needsShadow(access.address))
    return;
  Value whole = sweep.valueOf(adjoint, access.value.getType());
  withShadow(sweep, access, [&](const ShadowAddress &address) {
    for (const Run &part : partsOf(sweep, access))
      if (part.isFloat())
        address.plus(sweep, part.offset)
            .accumulate(sweep, part,
                        extractBytes(sweep, whole, part.offset, part.type));
  });
}

/// A byte may be taken for part of a float nearby. Yet a caller needs text and
/// flags in the shadow, to look up a key or to read an `optional`.
static bool isVisibleByte(const Sweep &sweep, const Behavior &store) {
  if (isa<MemRefType>(store.address.getType()) &&
      sweep.types().splitsFloat(store))
    return false;
  return store.value.getType().isInteger(8) &&
         (store.isInteger || !sweep.types().splitsFloat(store)) &&
         sweep.activity().outlivesRequest(store.address);
}

/// Whether the shadow gets a copy of this part. If not, it is treated as a
/// float: an integer in the shadow of a float would pass for a derivative.
static bool isMirrored(const Sweep &sweep, const Behavior &store,
                       const Run &part) {
  if (isVisibleByte(sweep, store))
    return true;
  if (part.isWeak && !sweep.isActive(store.value))
    return !sweep.types().mayHold(store, holdsFloat);
  if (part.kind != Run::Kind::Integer)
    return part.kind == Run::Kind::Pointer;
  return part.type != store.value.getType() ||
         !sweep.types().mayHold(store, holdsFloat);
}

/// Whether the store goes to memory without seeds that at other times holds a
/// scalar which passes `test`, as a union or a pool does.
static bool reusesMemory(const Sweep &sweep, const Behavior &store,
                         function_ref<bool(Type)> test) {
  return !test(store.value.getType()) && sweep.types().mayHold(store, test) &&
         !isVisibleByte(sweep, store) &&
         llvm::all_of(sweep.pointsTo().targets(store.address), [&](Target to) {
           return sweep.pointsTo().object(to.object).kind !=
                  MemoryObject::Kind::Argument;
         });
}

/// Whether the store may go to new memory that the caller gets.
static bool isHandedOver(const Sweep &sweep, const Behavior &store) {
  return sweep.activity().outlivesRequest(store.address) &&
         llvm::any_of(sweep.pointsTo().targets(store.address), [&](Target to) {
           return sweep.pointsTo().object(to.object).isLocal();
         });
}

static void storeUnion(ForwardSweep &sweep, const ShadowAddress &address,
                       Value value, const Run &part) {
  auto partOf = [&](Value whole) {
    return extractBytes(sweep, whole, part.offset, sweep.getI64Type());
  };
  Value tangent;
  if (sweep.hasTangents())
    tangent = partOf(sweep.valueOf(sweep.tangent(value), value.getType()));
  address.mirrorUnion(sweep, partOf(sweep.shadow(value)), tangent);
}
static void storeShadow(ForwardSweep &sweep, const Behavior &store,
                        const ShadowAddress &address) {
  Value value = store.value;
  // Adjoints must start from zero, not from what is left of a pointer.
  bool writesFloats =
      sweep.hasTangents() || reusesMemory(sweep, store, holdsPointer);
  for (const Run &part : partsOf(sweep, store)) {
    if (part.mayBePointer) {
      storeUnion(sweep, address.plus(sweep, part.offset), value, part);
      continue;
    }
    Value whole;
    if (isMirrored(sweep, store, part))
      whole =
          sweep.needsShadow(value) ? sweep.shadow(value) : sweep.primal(value);
    else if (writesFloats)
      whole = sweep.valueOf(sweep.hasTangents() && part.isFloat()
                                ? sweep.tangent(value)
                                : Derivative(),
                            value.getType());
    if (whole)
      address.plus(sweep, part.offset)
          .store(sweep, extractBytes(sweep, whole, part.offset, part.type));
  }
}

LogicalResult StoreRule::forward(Operation *op, ForwardSweep &sweep) const {
  const Behavior &store = sweep.behavior(op);
  auto isUndecided = [&](const Run &run) {
    return run.kind == Run::Kind::Conflict ||
           (run.isUndecided() && run.size >= 4 &&
            sweep.activity().outlivesRequest(store.address));
  };
  if (sweep.isActive(store.value) &&
      (isIndivisible(sweep, store) ||
       (sweep.types().splitsFloat(store) && !sweep.activity().isDoubtful(op)) ||
       llvm::any_of(partsOf(sweep, store), isUndecided)))
    return reportUntyped(op, sweep);

  if (!isAllFloats(store.value.getType()))
    checkTangent(sweep, store.value);
  if (!sweep.overwrites().isUnneeded(op))
    sweep.clonePrimal(op);
  withShadow(sweep, store, [&](const ShadowAddress &address) {
    storeShadow(sweep, store, address);
  });
  return success();
}

void StoreRule::reverse(Operation *op, ReverseSweep &sweep) const {
  const Behavior &store = sweep.behavior(op);
  bool isActive = sweep.isActive(store.value);
  if (sweep.activity().isDoubtful(op))
    for (const Run &part : partsOf(sweep, store))
      if (!isMirrored(sweep, store, part))
        checkAdjoint(sweep, readPiece(sweep, store), part);
  if (isActive)
    sweep.accumulate(store.value,
                     readDerivative(sweep, store, &ShadowAddress::take));
  // A caller must be able to follow, and to free, what a shadow links to.
  bool isReused =
      reusesMemory(sweep, store, holdsFloat) &&
      !(holdsPointer(store.value.getType()) && isHandedOver(sweep, store));
  auto cleared = llvm::filter_to_vector(partsOf(sweep, store), [&](Run part) {
    return isMirrored(sweep, store, part) ? isReused
                                          : !isActive || !part.isFloat();
  });
  if (cleared.empty())
    return;
  withShadow(sweep, store, [&](const ShadowAddress &address) {
    for (const Run &part : cleared)
      address.plus(sweep, part.offset).take(sweep, part);
  });
}
