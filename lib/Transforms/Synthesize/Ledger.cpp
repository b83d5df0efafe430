// Checks that the pointers in shadows stay as a first half has left them.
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

#include "Split.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "../Checkpoint/Runtime.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Renewal.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using Way = Renewal::Way;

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
