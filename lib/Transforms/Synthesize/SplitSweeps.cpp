// What the reverse sweeps of a split request do besides: they derive shadows
// again, and leave their own at zero, so that a tape can be swept twice.

#include "Split.h"

#include "../../Rules/Custom.h"
#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Renewal.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Demangle/Demangle.h"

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

/// The second half has compared only the outermost pointer of a pinned shadow.
static void checkInnerPointer(Value value, unsigned argument,
                              ReverseSweep &sweep) {
  Value now = loadShadow(value, sweep);
  stopUnless(
      sweep,
      LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::eq, now,
                           sweep.shadow(value)),
      "a pointer in the shadow of " +
          nameArgument(sweep.program().entry(), argument) +
          " has changed since the first half, whose tape refers to the old "
          "memory; reset that memory in place");
}

static void renewShadow(Value value, ReverseSweep &sweep) {
  const Renewal &renewal = *sweep.derivation().renewal;
  auto [way, base] = renewal.sourceOf(value);
  if (way == Way::None || way == Way::Passed)
    return;
  sweep.setLoc(value.getLoc());
  if (renewal.isRenewed(value)) {
    sweep.forEachDirection([&, way = way, base = base] {
      sweep.renew(value, way == Way::Loaded     ? loadShadow(value, sweep)
                         : way == Way::Repeated ? repeatOnShadows(value, sweep)
                                                : displace(value, base, sweep));
    });
  } else if (std::optional<unsigned> argument = renewal.pinnedArgumentOf(value);
             argument && way == Way::Loaded) {
    sweep.forEachDirection([&] { checkInnerPointer(value, *argument, sweep); });
  }
}

void autodiff::renewShadows(Block &block, ReverseSweep &sweep) {
  for (Value argument : block.getArguments())
    renewShadow(argument, sweep);
  for (Operation &op : block)
    for (Value result : op.getResults())
      renewShadow(result, sweep);
}

static bool allocatesShadow(Operation *op, const Derivation &derivation) {
  Kind kind = derivation.program.behavior(op).kind;
  return (kind == Kind::Allocate || kind == Kind::Reallocate) &&
         derivation.activity.needsShadow(op->getResult(0));
}

/// The shadow of a block that the caller may get is the caller's to reset.
static bool isHandedOver(Operation *op, const Derivation &derivation) {
  return !derivation.program.behavior(op).isStack &&
         derivation.activity.outlivesRequest(op->getResult(0));
}

/// What is read before it is written has adjoints left in its shadow.
void autodiff::clearShadow(Operation *op, ReverseSweep &sweep) {
  if (!allocatesShadow(op, sweep.derivation()) ||
      isHandedOver(op, sweep.derivation()))
    return;
  Value shadow = sweep.shadow(op->getResult(0));
  if (isa<MemRefType>(shadow.getType()))
    return zeroShadowMemref(sweep, shadow);
  const Behavior &allocation = sweep.behavior(op);
  Value bytes = emitInteger(sweep, allocation.unit);
  for (Value factor : {allocation.size, allocation.count})
    if (factor)
      bytes = sweep.createOrFold<arith::MulIOp>(
          castInteger(sweep, sweep.primal(factor), sweep.getI64Type()), bytes);
  emitIf(sweep, allocation.isStack ? Value() : isNonNull(sweep, shadow),
         [&] { emitMemset(sweep, shadow, bytes); });
}

void autodiff::saveShadowLoads(func::FuncOp forward) {
  forward.walk([](ShadowLoadOp load) { load->removeAttr(stableLoadAttrName); });
}

/// Whether `op` may release a block from `calloc`, whose zeros are there to be
/// read, and whose shadow neither the sweep nor the caller resets.
static bool freesUnclearedBlock(const Behavior &op,
                                const Derivation &derivation) {
  if (op.kind != Kind::Free && op.kind != Kind::Reallocate)
    return false;
  const PointsTo &pointsTo = derivation.pointsTo;
  return llvm::any_of(
      pointsTo.targets(op.source ? op.source : op.address), [&](Target target) {
        const MemoryObject &object = pointsTo.object(target.object);
        return object.isLocal() && allocatesShadow(object.origin, derivation) &&
               derivation.program.behavior(object.origin).count &&
               isHandedOver(object.origin, derivation);
      });
}

std::string autodiff::findObstacleToSecondSweep(const Derivation &derivation) {
  for (const auto &[op, behavior] : derivation.program.ops()) {
    if (freesUnclearedBlock(behavior, derivation))
      return "one call of calloc makes both temporary blocks and blocks for "
             "the caller";
    if (behavior.kind != Kind::Unknown || !derivation.involves(op) ||
        behavior.treatment != Behavior::Treatment::UseRule ||
        !behavior.symbol || canReverseTwice(op, derivation))
      continue;
    StringRef symbol = SymbolTable::getSymbolName(behavior.symbol);
    return "the reverse rule of '" + llvm::demangle(symbol.split('.').first) +
           "' may have used up what it was given";
  }
  return "";
}
