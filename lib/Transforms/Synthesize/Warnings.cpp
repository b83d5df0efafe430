// Warns where the derivative of the code is unlikely to be what its author
// expects.

#include "Synthesize.h"

#include "../../Rules/FortranMarks.h"
#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "HalfMoves.h"
#include "RoundTrips.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

/// Whether `op` compares an active value with its own rounding.
static bool testsForWholeness(Operation *op, const Derivation &derivation) {
  if (op->getNumOperands() != 2 ||
      derivation.program.behavior(op).kind != Kind::Discrete)
    return false;
  for (unsigned side : {0, 1}) {
    Value value = op->getOperand(side);
    Operation *other = op->getOperand(1 - side).getDefiningOp();
    if (holdsFloat(value.getType()) && derivation.activity.isActive(value) &&
        other && derivation.program.behavior(other).kind == Kind::Discrete &&
        llvm::equal(other->getOperands(), ValueRange(value)))
      return true;
  }
  return false;
}

/// The duplicated argument whose floats `op` releases.
static std::optional<unsigned> releasedArgument(Operation *op,
                                                const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  if (behavior.kind != Kind::Free && behavior.kind != Kind::Reallocate)
    return std::nullopt;
  Value block = behavior.source ? behavior.source : behavior.address;
  for (Target target : derivation.pointsTo.targets(block))
    if (!target.needsAlias &&
        derivation.activity.isDuplicatedArgument(target.object) &&
        derivation.types.holdsFloats(target.object))
      return derivation.pointsTo.object(target.object).argument;
  return std::nullopt;
}

/// The duplicated argument in which `op` leaves a pointer to new active floats:
/// those of `allocation`, unless that is null.
static std::optional<unsigned> extendedArgument(Operation *op,
                                                Operation *allocation,
                                                const Derivation &derivation) {
  const Behavior &store = derivation.program.behavior(op);
  const PointsTo &pointsTo = derivation.pointsTo;
  auto isNew = [&](Target target) {
    const MemoryObject &object = pointsTo.object(target.object);
    return object.kind == ObjectKind::Heap &&
           (!allocation || object.origin == allocation) &&
           derivation.activity.isVaried(target.object);
  };
  if (store.kind != Kind::Store ||
      llvm::none_of(pointsTo.targets(store.value), isNew))
    return std::nullopt;
  for (Target target : pointsTo.targets(store.address))
    if (derivation.activity.isDuplicatedArgument(target.object))
      return pointsTo.object(target.object).argument;
  return std::nullopt;
}

static bool hasSeededResult(const Program &program) {
  return llvm::any_of(
      llvm::seq(program.entry().getNumResults()), [&](unsigned i) {
        return program.request().getActivityOfResult(i) == Activity::Active;
      });
}

static bool isLending(const Program &program) {
  return program.entry().getName().contains(lendingSuffix);
}

/// In Fortran each assignment to a whole allocatable may replace its memory,
/// and few do. So there the warning waits until that happens.
static bool warnsAtRunTime(const Program &program) {
  return llvm::any_of(program.ops(), [](const auto &described) {
    return isa_and_present<IndexType>(described.second.declaredType) &&
           described.second.isInteger;
  });
}

/// Seeds and gradients belong to addresses, not to the containers that own
/// them.
static void warnOfReplacedMemory(const Derivation &derivation) {
  const Program &program = derivation.program;
  bool isSeeded = hasSeededResult(program);
  for (const auto &[op, behavior] : program.ops()) {
    std::optional<unsigned> argument = releasedArgument(op, derivation);
    if (!argument && !isSeeded)
      argument = extendedArgument(op, nullptr, derivation);
    if (!argument)
      continue;
    program.warning(op)
        << "if this replaces the memory of "
        << nameArgument(program.entry(), *argument)
        << ", the new memory has no seed and the gradient of the old is lost; "
           "give containers their final size before the request, and copy "
           "into them rather than move";
    return;
  }
}

/// The duplicated argument whose memory the free or allocation `op` replaces.
static std::optional<unsigned> replacedArgument(Operation *op,
                                                const Derivation &derivation) {
  if (derivation.program.behavior(op).kind != Kind::Allocate)
    return releasedArgument(op, derivation);
  if (hasSeededResult(derivation.program))
    return std::nullopt;
  for (Operation *store : llvm::make_first_range(derivation.program.ops()))
    if (auto argument = extendedArgument(store, op, derivation))
      return argument;
  return std::nullopt;
}

/// The address of a private global of the module, which is made on first use.
static Value addressOfPrivate(ForwardSweep &sweep, const Twine &name, Type type,
                              Attribute value) {
  Operation *entry = sweep.program().entry();
  SymbolTable &table =
      sweep.derivation().symbols.getSymbolTable(entry->getParentOp());
  auto global = table.lookup<LLVM::GlobalOp>(name.str());
  if (!global) {
    OpBuilder detached(entry->getContext());
    global = LLVM::GlobalOp::create(detached, detached.getUnknownLoc(), type,
                                    /*isConstant=*/isa<StringAttr>(value),
                                    LLVM::Linkage::Private, name.str(), value);
    table.insert(global);
  }
  return LLVM::AddressOfOp::create(sweep, global);
}

/// Calls `dprintf` by its own type, so that an outer request knows the call.
static void callPrint(ForwardSweep &sweep, Value format) {
  auto type = LLVM::LLVMFunctionType::get(
      sweep.getI32Type(), {sweep.getI32Type(), format.getType()},
      /*isVarArg=*/true);
  Operation *module = sweep.program().entry()->getParentOp();
  Operation *known = SymbolTable::lookupSymbolIn(module, "dprintf");
  if (!known) {
    OpBuilder detached(sweep.getContext());
    known = LLVM::LLVMFuncOp::create(detached, detached.getUnknownLoc(),
                                     "dprintf", type);
    sweep.derivation().symbols.getSymbolTable(module).insert(known);
  }
  Value operands[] = {emitInteger(sweep, 2, 32), format};
  if (auto print = dyn_cast<LLVM::LLVMFuncOp>(known);
      print && print.isExternal() && print.getFunctionType() == type)
    LLVM::CallOp::create(sweep, print, operands);
  else
    callLibrary(sweep, "dprintf", sweep.getI32Type(), operands);
}

/// Prints `text` the first time that the program gets here.
static void printOnce(ForwardSweep &sweep, const std::string &text) {
  std::string name =
      "__enzyme_mlir_warning." + llvm::utohexstr(llvm::xxh3_64bits(text));
  Type byte = sweep.getI8Type();
  Value flag =
      addressOfPrivate(sweep, name + ".seen", byte, sweep.getI8IntegerAttr(0));
  Value seen = LLVM::AtomicRMWOp::create(sweep, LLVM::AtomicBinOp::_or, flag,
                                         emitInteger(sweep, 1, 8),
                                         LLVM::AtomicOrdering::monotonic);
  Value isFirst = LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::eq, seen,
                                       emitInteger(sweep, 0, 8));
  emitIf(sweep, isFirst, [&] {
    std::string format = llvm::join(llvm::split(text, '%'), "%%") + '\0';
    Value start = addressOfPrivate(
        sweep, name, LLVM::LLVMArrayType::get(byte, format.size()),
        sweep.getStringAttr(format));
    callPrint(sweep, start);
  });
}

void autodiff::warnIfReplacing(Operation *op, ForwardSweep &sweep) {
  const Behavior &behavior = sweep.behavior(op);
  if (sweep.hasTangents() || behavior.isStack || isLending(sweep.program()) ||
      !llvm::is_contained({Kind::Allocate, Kind::Reallocate, Kind::Free},
                          behavior.kind) ||
      !sweep.derivation().involves(op) || !warnsAtRunTime(sweep.program()))
    return;
  std::optional<unsigned> argument = replacedArgument(op, sweep.derivation());
  if (!argument)
    return;
  Value block = behavior.address;
  emitIf(sweep, block ? isNonNull(sweep, sweep.primal(block)) : Value(), [&] {
    printOnce(sweep,
              (Twine(startOfStop(op->getLoc())) +
               "warning: this replaces memory of " +
               nameArgument(sweep.program().entry(), *argument) +
               ", so the new memory has no seed and the gradient of the old is "
               "lost; give allocatables their final shape before the request\n")
                  .str());
  });
}

void autodiff::warnOfSurprises(const Derivation &derivation) {
  warnOfRoundTrips(derivation);
  warnOfHalfMoves(derivation);
  if (derivation.isReverse() && !isLending(derivation.program) &&
      !warnsAtRunTime(derivation.program))
    warnOfReplacedMemory(derivation);
  for (const auto &[op, behavior] : derivation.program.ops()) {
    if (!testsForWholeness(op, derivation))
      continue;
    derivation.program.warning(op)
        << "this tests whether an active value is a whole number; if whole "
           "numbers get their result from a table, the derivative is 0 there "
           "and the function needs a custom rule";
    return;
  }
}
