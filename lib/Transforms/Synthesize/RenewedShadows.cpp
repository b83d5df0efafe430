// Derives the shadows of a reverse sweep from those of the second half, and
// checks the pointers in them. See Note [Renewed shadows].

#include "Split.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "../Checkpoint/Runtime.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Renewal.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using Way = Renewal::Way;

static Value loadShadow(Value value, ReverseSweep &sweep) {
  const Behavior &load = sweep.behavior(value.getDefiningOp());
  return ShadowAddress::of(sweep, load, sweep.shadow(load.address))
      .load(sweep, value.getType());
}

static Value repeatOnShadows(Value value, ReverseSweep &sweep) {
  Operation *op = value.getDefiningOp();
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, sweep.needsShadow(operand) ? sweep.shadow(operand)
                                                     : sweep.primal(operand));
  sweep.clone(*op, operands);
  return operands.lookup(value);
}

static Value displace(Value value, Value base, ReverseSweep &sweep) {
  Value primal = sweep.primal(value);
  Value to = LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(), primal);
  Value from =
      LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(), sweep.primal(base));
  Value distance = arith::SubIOp::create(sweep, to, from);
  Value shadow = offsetPointer(sweep, sweep.shadow(base), distance);
  return arith::SelectOp::create(sweep, isNonNull(sweep, primal), shadow,
                                 primal);
}

static Value flagOf(Value value, ReverseSweep &sweep) {
  Value exists = sweep.locate(value).exists;
  return exists ? exists : emitBool(sweep, true);
}

/// Whether `value`, which only sometimes has a shadow, has one.
static Value deriveFlag(Value value, Value base, ReverseSweep &sweep) {
  if (base)
    return flagOf(base, sweep);
  Operation *op = value.getDefiningOp();
  if (Value address = sweep.behavior(op).address)
    return flagOf(address, sweep);
  Value first = flagOf(op->getOperand(1), sweep);
  Value second = flagOf(op->getOperand(2), sweep);
  return arith::SelectOp::create(sweep, sweep.primal(op->getOperand(0)), first,
                                 second);
}

static void derive(Value value, Renewal::Source source, ReverseSweep &sweep) {
  Value shadow = source.way == Way::Loaded ? loadShadow(value, sweep)
                 : source.way == Way::Repeated
                     ? repeatOnShadows(value, sweep)
                     : displace(value, source.base, sweep);
  sweep.renew(value, shadow);
  if (sweep.activity().shadowing(value) == Shadowing::Sometimes) {
    Value flag = deriveFlag(value, source.base, sweep);
    sweep.derivation().renewal->flags[shadow] = flag;
  }
}

static void renewShadow(Value value, ReverseSweep &sweep) {
  const Renewal &renewal = *sweep.derivation().renewal;
  Renewal::Source source = renewal.sourceOf(value);
  if (!renewal.isRenewed(value) || source.way == Way::Passed)
    return;
  sweep.setLoc(value.getLoc());
  sweep.forEachDirection([&] { derive(value, source, sweep); });
}

/// The pointer from an argument's memory through which `op` moves an active
/// float, if its shadow is renewed; or null.
static Value innerPointerOf(Operation *op, const ReverseSweep &sweep) {
  const Behavior &access = sweep.behavior(op);
  if ((access.kind != Kind::Load && access.kind != Kind::Store) ||
      !isa<FloatType>(getElementTypeOrSelf(access.value.getType())) ||
      !sweep.isActive(access.value))
    return {};
  const Renewal &renewal = *sweep.derivation().renewal;
  for (Value pointer = access.address; pointer && renewal.isRenewed(pointer);) {
    auto [way, base] = renewal.sourceOf(pointer);
    if (way == Way::Loaded)
      return pointer;
    pointer = way == Way::Repeated
                  ? sweep.behavior(pointer.getDefiningOp()).address
                  : base;
  }
  return {};
}

/// Stops the program if `isUsed` holds and the inner `pointer` has no shadow,
/// as when a container in the second half is empty.
static void guardInnerPointer(Value pointer, Value isUsed,
                              ReverseSweep &sweep) {
  const MemoryObject &object = sweep.pointsTo().object(
      sweep.pointsTo().targets(pointer).begin()->object);
  Value isFine = isNonNull(sweep, sweep.shadow(pointer));
  stopUnless(sweep,
             sweep.createOrFold<arith::SelectOp>(isUsed, isFine,
                                                 emitBool(sweep, true)),
             "a pointer in the second half's shadow of " +
                 nameArgument(sweep.program().entry(), object.argument) +
                 " is null; give the shadow the shape that its value had");
}

/// The inner pointers that `block` is sure to use, each with a place that does.
static llvm::MapVector<Value, Operation *>
innerPointersOf(Block &block, const ReverseSweep &sweep) {
  llvm::MapVector<Value, Operation *> pointers;
  for (Operation &op : block)
    if (Value pointer = innerPointerOf(&op, sweep))
      pointers.insert({pointer, &op});
  return pointers;
}

/// A counted loop is checked from outside where it can be, to stay fast.
static void guardInnerPointers(Block &block, ReverseSweep &sweep) {
  auto guard = [&](Value pointer, Operation *access, Value isUsed) {
    sweep.setLoc(access->getLoc());
    sweep.forEachDirection([&] { guardInnerPointer(pointer, isUsed, sweep); });
  };
  auto around = dyn_cast<scf::ForOp>(block.getParentOp());
  for (auto [pointer, access] : innerPointersOf(block, sweep))
    if (!around || !around.isDefinedOutsideOfLoop(pointer))
      guard(pointer, access, emitBool(sweep, true));
  for (scf::ForOp loop : block.getOps<scf::ForOp>()) {
    auto below = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                       : arith::CmpIPredicate::slt;
    for (auto [pointer, access] : innerPointersOf(*loop.getBody(), sweep))
      if (loop.isDefinedOutsideOfLoop(pointer))
        guard(pointer, access,
              arith::CmpIOp::create(sweep, below,
                                    sweep.primal(loop.getLowerBound()),
                                    sweep.primal(loop.getUpperBound())));
  }
}

void autodiff::renewShadows(Block &block, ReverseSweep &sweep) {
  for (Value argument : block.getArguments())
    renewShadow(argument, sweep);
  for (Operation &op : block)
    for (Value result : op.getResults())
      renewShadow(result, sweep);
  guardInnerPointers(block, sweep);
}

ValueRange autodiff::bindRenewed(Value argument, ValueRange flat,
                                 ReverseSweep &sweep) {
  sweep.forEachDirection([&] {
    sweep.renew(argument, flat[0]);
    sweep.derivation().renewal->flags[flat[0]] = flat[1];
    flat = flat.drop_front(2);
  });
  return flat;
}

void autodiff::useFlags(func::FuncOp reverse, Renewal &renewal) {
  SmallVector<HasShadowOp> tests;
  reverse.walk([&](HasShadowOp test) { tests.push_back(test); });
  // Backwards, since a flag may itself be an earlier test.
  for (HasShadowOp test : llvm::reverse(tests)) {
    if (Value flag = renewal.flags.lookup(test.getShadow())) {
      test.replaceAllUsesWith(flag);
      test.erase();
    }
  }
  renewal.flags.clear();
}

//===----------------------------------------------------------------------===//
// Shadows that are not renewed
//
// Note [The ledger]
// A tape refers to the memory that the pointers in a pinned shadow led to. If
// the caller replaces one, seeds and gradients miss each other. So the first
// half *claims* each pointer that it reads or writes there, or in memory that
// it hands over, and a sweep starts by checking them all.
//
// Other first halves may change them, though, as when each of a chain of steps
// swaps two buffers. So all tapes enter their claims in one ledger, in which a
// first half updates what the older ones expect. If it may also free what they
// refer to, its memory outlasts them. A renewed shadow claims nothing, but the
// ledger shows if it leads to what a later first half has put there.
//===----------------------------------------------------------------------===//

/// The runtime knows a claim by a name: this for memory that is handed over,
/// and the next ones for the arguments.
static constexpr int64_t handedOverName = 1;

/// The name of the claims at `address`; zero if there are none.
static int64_t nameOfClaim(Value address, const Derivation &derivation) {
  if (!address ||
      address.getType() != LLVM::LLVMPointerType::get(address.getContext()) ||
      !derivation.activity.needsShadow(address))
    return 0;
  if (auto argument = derivation.renewal->pinnedArgumentOf(address))
    return handedOverName + 1 + *argument;
  return llvm::any_of(derivation.pointsTo.targets(address),
                      [&](Target target) {
                        const MemoryObject &object =
                            derivation.pointsTo.object(target.object);
                        return object.isLocal() &&
                               object.origin->getNumResults() == 1 &&
                               isHandedOver(object.origin, derivation);
                      })
             ? handedOverName
             : 0;
}

/// The addresses at which `op` may move pointers that are to be claimed.
static SmallVector<Value, 2> claimedAddresses(Operation *op,
                                              const Derivation &derivation) {
  const Behavior &access = derivation.program.behavior(op);
  bool isBulk = access.kind == Kind::Copy || access.kind == Kind::Fill;
  if (!derivation.involves(op) ||
      !(isBulk || access.kind == Kind::Store ||
        (access.kind == Kind::Load &&
         derivation.activity.needsShadow(access.value))))
    return {};
  SmallVector<Value, 2> addresses;
  for (Value address : {access.source, access.address})
    if (nameOfClaim(address, derivation) != 0)
      addresses.push_back(address);
  if (addresses.empty() ||
      !(isBulk ? derivation.types.layoutOf(op).has(mayBePointer)
               : llvm::any_of(derivation.types.runsOfAccess(access),
                              mayBePointer)))
    return {};
  return addresses;
}

static bool mayFreeArgument(const Behavior &op, const Renewal &renewal) {
  return (op.kind == Kind::Free || op.kind == Kind::Reallocate) &&
         renewal.pinnedArgumentOf(op.source ? op.source : op.address);
}

Value autodiff::openAccount(ForwardSweep &sweep) {
  const Derivation &derivation = sweep.derivation();
  bool hasClaims = false, mayFree = false;
  for (const auto &[op, behavior] : sweep.program().ops()) {
    hasClaims |= !claimedAddresses(op, derivation).empty();
    mayFree |= mayFreeArgument(behavior, *derivation.renewal);
  }
  if (!hasClaims)
    return {};
  addTrackerRuntime(sweep);
  Value failure = Messages(sweep.program().entry()).outOfMemory(sweep);
  Value account =
      callTracker(sweep, "ledger_open", {emitInteger(sweep, mayFree), failure},
                  failure.getType());
  DeferFreeOp::create(sweep, sweep.arena, account,
                      (trackerPrefix + "ledger_close").str());
  sweep.globalShadows.push_back(account);
  return account;
}

static void claimAt(Value address, Operation *op, ForwardSweep &sweep) {
  const Behavior &access = sweep.behavior(op);
  bool isRead = access.kind == Kind::Load || address == access.source;
  Value primal = sweep.primal(address), shadow = sweep.shadow(address);
  auto claim = [&](const Run &run, Value start, Value bytes) {
    callTracker(sweep, "ledger_claim",
                {sweep.globalShadows.back(),
                 offsetPointer(sweep, shadow, start),
                 isRead ? offsetPointer(sweep, primal, start)
                        : emitZero(sweep, primal.getType()),
                 bytes, emitInteger(sweep, !isRead && !run.mayBePointer),
                 emitInteger(sweep, nameOfClaim(address, sweep.derivation()))});
  };
  // Memory that is constant or renewed is its own shadow.
  emitIf(sweep, sweep.createOrFold<HasShadowOp>(primal, shadow), [&] {
    if (access.kind == Kind::Copy || access.kind == Kind::Fill)
      return forEachRun(
          sweep, sweep.types().layoutOf(op),
          castInteger(sweep, sweep.primal(access.size), sweep.getI64Type()),
          mayBePointer, claim);
    for (const Run &run : sweep.types().runsOfAccess(access))
      if (mayBePointer(run))
        claim(run, emitInteger(sweep, run.offset),
              emitInteger(sweep, run.size));
  });
}

void autodiff::claimPointers(Operation *op, ForwardSweep &sweep) {
  if (!sweep.derivation().renewal)
    return;
  for (Value address : claimedAddresses(op, sweep.derivation()))
    sweep.forEachDirection([&] { claimAt(address, op, sweep); });
}

void autodiff::checkAccount(Sweep &sweep, Value account) {
  Value changed =
      callTracker(sweep, "ledger_find_change", account, sweep.getI64Type());
  auto check = [&](int64_t name, const Twine &memory) {
    stopUnless(sweep,
               arith::CmpIOp::create(sweep, arith::CmpIPredicate::ne, changed,
                                     emitInteger(sweep, name)),
               "a pointer in the shadow of " + memory +
                   " has changed since the first half, whose tape refers to "
                   "the old memory; seed and reset that memory in place");
  };
  check(handedOverName, "memory that the function has allocated");
  FunctionOpInterface entry = sweep.program().entry();
  for (unsigned argument : llvm::seq(entry.getNumArguments()))
    if (sweep.derivation().renewal->pinnerOf(argument))
      check(handedOverName + 1 + argument, nameArgument(entry, argument));
}

/// The objects whose bytes the program may read or write.
static DenseSet<ObjectId> accessedObjects(const Derivation &derivation) {
  DenseSet<ObjectId> objects;
  for (const auto &[op, behavior] : derivation.program.ops())
    if (llvm::is_contained({Kind::Load, Kind::Store, Kind::Copy, Kind::Fill,
                            Kind::Arrays, Kind::Unknown},
                           behavior.kind))
      for (Value operand : op->getOperands())
        for (Target target : derivation.pointsTo.targets(operand))
          objects.insert(target.object);
  return objects;
}

/// Where the program finds pointers in `argument`, and follows them.
static llvm::SetVector<int64_t>
offsetsOfPointers(unsigned argument, const Derivation &derivation) {
  const PointsTo &pointsTo = derivation.pointsTo;
  DenseSet<ObjectId> accessed = accessedObjects(derivation);
  auto isAccessed = [&](Target to) { return accessed.contains(to.object); };
  llvm::SetVector<int64_t> offsets;
  for (const auto &[op, load] : derivation.program.ops()) {
    if (load.kind != Kind::Load ||
        derivation.renewal->sourceOf(load.value).way != Way::Loaded ||
        llvm::none_of(pointsTo.targets(load.value), isAccessed))
      continue;
    for (Target target : pointsTo.targets(load.address)) {
      const MemoryObject &object = pointsTo.object(target.object);
      if (object.argument == argument && object.depth == 0 &&
          target.offsets.isExact())
        offsets.insert(target.offsets.base);
    }
  }
  return offsets;
}

void autodiff::checkRenewedPointers(Sweep &sweep, unsigned argument,
                                    Value shadow, function_ref<Value()> start) {
  if (shadow.getType() != sweep.getType<LLVM::LLVMPointerType>())
    return;
  for (int64_t offset : offsetsOfPointers(argument, sweep.derivation())) {
    addTrackerRuntime(sweep);
    Value isNewer = callTracker(sweep, "ledger_is_newer",
                                {offsetPointer(sweep, shadow, offset), start()},
                                sweep.getI64Type());
    stopUnless(
        sweep,
        arith::CmpIOp::create(sweep, arith::CmpIPredicate::eq, isNewer,
                              emitInteger(sweep, 0)),
        "a later first half has changed a pointer in the shadow of " +
            nameArgument(sweep.program().entry(), argument) +
            "; give both halves of this request "
            "enzyme_runtime_activity, so that its tape keeps the old one");
  }
}
