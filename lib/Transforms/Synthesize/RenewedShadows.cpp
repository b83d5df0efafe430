// Derives the shadows of a reverse sweep from those of the second half, and
// checks the pointers in them. See Note [Renewed shadows].

#include "Split.h"

#include "../../Rules/Stop.h"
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
