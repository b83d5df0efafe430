// The user's own allocators and deallocators.
//
// Note [Pools]
// Such an allocator may be a pool that is small, is reset, or ends with a
// function. None of its memory is therefore sure to last until the reverse
// sweep, which `isVolatile` tells the analyses. In reverse mode the shadow of a
// temporary block comes from the arena, so the pool sees just the calls of a
// plain run. Every other shadow comes from the allocator.

#include "Custom.h"

#include "Common.h"

#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "Heap.h"
#include "Stop.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// Enough for any vector, since the allocator's own alignment is not known.
static constexpr int64_t shadowAlignment = 64;

/// The operand of `call` whose index `callee` has in `attribute`, or null.
static Value operandAt(Operation *call, Operation *callee,
                       StringRef attribute) {
  auto index = callee->getAttrOfType<IntegerAttr>(attribute);
  return index && index.getValue().ult(call->getNumOperands())
             ? call->getOperand(index.getValue().getZExtValue())
             : Value();
}

static Behavior describeCall(Kind kind, Operation *call,
                             SymbolTableCollection &symbols) {
  Behavior behavior(kind);
  behavior.symbol =
      cast<CallOpInterface>(call).resolveCallableInTable(&symbols);
  behavior.size = operandAt(call, behavior.symbol, allocatorAttrName);
  behavior.address = operandAt(call, behavior.symbol, deallocatorAttrName);
  behavior.isVolatile = true;
  for (Value operand : call->getOperands())
    if (holdsPointer(operand.getType()))
      behavior.written.push_back(operand);
  return behavior;
}

/// The blocks whose shadows come from the arena. Only the user's deallocators
/// free them, and no call may free both one of them and another block.
static DenseSet<ObjectId> findTemporaries(const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  DenseSet<ObjectId> found;
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (const MemoryObject &object = pointsTo.object(id);
        object.isLocal() && sweep.behavior(object.origin).isVolatile)
      found.insert(id);
  for (ObjectId id : pointsTo.findSurvivors())
    found.erase(id);
  auto isFound = [&](Target target) { return found.contains(target.object); };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const auto &[op, behavior] : sweep.program().ops()) {
      if (behavior.kind != Kind::Free && behavior.kind != Kind::Reallocate)
        continue;
      const Targets &freed = pointsTo.targets(
          behavior.kind == Kind::Free ? behavior.address : behavior.source);
      if (!behavior.isVolatile || !llvm::all_of(freed, isFound))
        for (Target target : freed)
          changed |= found.erase(target.object);
    }
  }
  return found;
}

static bool hasArenaShadow(Value pointer, const ForwardSweep &sweep) {
  if (sweep.hasTangents())
    return false;
  DenseSet<ObjectId> temporaries = findTemporaries(sweep);
  return llvm::all_of(sweep.pointsTo().targets(pointer), [&](Target target) {
    return temporaries.contains(target.object);
  });
}

static Type recordOf(Operation *call) {
  return LLVM::LLVMStructType::getLiteral(
      call->getContext(), llvm::to_vector(call->getOperandTypes()));
}

/// Adds a function that repeats `call` on a record of its operands, which it
/// then frees. Returns its name.
static StringRef addDeferredCall(Operation *call, ForwardSweep &sweep) {
  Operation *callee = sweep.behavior(call).symbol;
  SymbolTable &table =
      sweep.derivation().symbols.getSymbolTable(callee->getParentOp());
  std::string name =
      (SymbolTable::getSymbolName(callee).strref() + ".later").str();
  if (auto known = table.lookup<func::FuncOp>(name))
    return known.getName();
  Emitter b(call->getLoc(), call->getContext());
  auto function = func::FuncOp::create(
      b.getLoc(), name,
      b.getFunctionType(b.getType<LLVM::LLVMPointerType>(), {}));
  function.setPrivate();
  table.insert(function);
  b.setInsertionPointToEnd(function.addEntryBlock());
  Value record =
      LLVM::LoadOp::create(b, recordOf(call), function.getArgument(0));
  Operation *copy = b.clone(*call);
  b.setInsertionPoint(copy);
  for (OpOperand &operand : copy->getOpOperands())
    operand.set(LLVM::ExtractValueOp::create(
        b, record, static_cast<int64_t>(operand.getOperandNumber())));
  b.setInsertionPointAfter(copy);
  callLibrary(b, "free", {}, function.getArgument(0));
  func::ReturnOp::create(b);
  return function.getName();
}

/// Emits the deallocator's `call` for `pointer`: at once in forward mode, and
/// otherwise when the arena is freed.
static void release(Operation *call, Value pointer, ForwardSweep &sweep) {
  IRMapping operands;
  operands.map(call->getOperands(), sweep.primals(call->getOperands()));
  operands.map(sweep.behavior(call).address, pointer);
  if (sweep.hasTangents()) {
    sweep.clone(*call, operands);
    return;
  }
  Value record = emitPoison(sweep, recordOf(call));
  for (auto [index, operand] : llvm::enumerate(call->getOperands()))
    record = LLVM::InsertValueOp::create(
        sweep, record, operands.lookup(operand), static_cast<int64_t>(index));
  Value memory = allocateOrStop(sweep, "malloc",
                                emitInteger(sweep, sizeOf(record.getType())),
                                "a deferred call of a deallocator");
  LLVM::StoreOp::create(sweep, record, memory);
  DeferFreeOp::create(sweep, sweep.arena, memory, addDeferredCall(call, sweep));
}

/// A shadow from the allocator must last through the reverse sweep, and so must
/// a pool that `call` is given.
static LogicalResult checkPool(Operation *call, const ForwardSweep &sweep) {
  auto isLocal = [&](Target target) {
    return sweep.pointsTo().object(target.object).isLocal();
  };
  for (Value operand : sweep.behavior(call).written)
    if (!sweep.hasTangents() && operand != sweep.behavior(call).address &&
        llvm::any_of(sweep.pointsTo().targets(operand), isLocal))
      return sweep.program().error(call)
             << "cannot keep the shadow of this block for the reverse sweep: "
                "the block may outlast the request, but its pool does not; "
                "create the pool before the request";
  return success();
}

namespace {
struct CustomAllocator : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    return describeCall(Kind::Allocate, op, symbols);
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Value result = op->getResult(0);
    bool isTemporary = hasArenaShadow(result, sweep);
    if (!isTemporary && failed(checkPool(op, sweep)))
      return failure();
    Value bytes = castInteger(sweep, sweep.primal(sweep.behavior(op).size),
                              sweep.getI64Type());
    Value primal = sweep.clonePrimal(op)->getResult(0);
    auto allocate = [&]() -> Value {
      if (isTemporary)
        return ShadowAllocOp::create(sweep, result.getType(), sweep.arena,
                                     bytes, shadowAlignment);
      Value shadow = sweep.repeat(op, sweep.primals(op->getOperands()));
      stopUnless(sweep, isNonNull(sweep, shadow),
                 "a registered allocator has no room for "
                 "a shadow; it needs twice the memory of a plain call");
      emitMemset(sweep, shadow, bytes);
      return shadow;
    };
    sweep.setShadow(result, emitChoice(sweep, isNonNull(sweep, primal),
                                       result.getType(), allocate,
                                       [&] { return primal; }));
    return success();
  }
};

struct CustomDeallocator : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    return describeCall(Kind::Free, op, symbols);
  }
  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Value address = sweep.behavior(op).address;
    if (!sweep.needsShadow(address) || hasArenaShadow(address, sweep)) {
      sweep.clonePrimal(op);
      return success();
    }
    if (failed(checkPool(op, sweep)))
      return failure();
    Value primal = sweep.primal(address);
    SmallVector<Value> shadows;
    sweep.forEachDirection([&] { shadows.push_back(sweep.shadow(address)); });
    // A pool may be a stack, which takes its newest block back first.
    for (Value shadow : llvm::reverse(shadows))
      emitIf(sweep, sweep.createOrFold<HasShadowOp>(primal, shadow),
             [&] { release(op, shadow, sweep); });
    sweep.clonePrimal(op);
    return success();
  }
};
} // namespace

const Rule *autodiff::findAllocatorRule(Operation *call, Operation *callee) {
  auto isPointer = llvm::IsaPred<LLVM::LLVMPointerType>;
  Value size = operandAt(call, callee, allocatorAttrName);
  if (size && size.getType().isSignlessInteger() &&
      call->getNumResults() == 1 && isPointer(call->getResult(0).getType()))
    return ruleInstance<CustomAllocator>();
  Value freed = operandAt(call, callee, deallocatorAttrName);
  return freed && isPointer(freed.getType()) ? ruleInstance<CustomDeallocator>()
                                             : nullptr;
}
