// Emits the allocations and frees that have duties. See Runtime/Heap.h.

#include "Checkpoints.h"

#include "../../Conversion/Lowering.h"
#include "Notes.h"
#include "Runtime.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The runtime keeps one shadow with each block that lasts.
static bool mayLast(Value block, const Sweep &sweep) {
  return mayOutliveStep(block) && sweep.width() == 1;
}

static constexpr StringLiteral lastingMessage =
    "in vector mode, a step of a checkpointed loop must free the blocks that "
    "it allocates, and no others; allocate this one before the loop and free "
    "it after, or make one request for each direction";

/// The address of a function that passes a pointer to `deallocator`, which the
/// module may declare in any dialect.
static Value addressOfDeallocator(Emitter &b, StringRef deallocator) {
  Operation *user =
      b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
  std::string name = (trackerPrefix + "call_" + deallocator).str();
  auto function = dyn_cast_or_null<LLVM::LLVMFuncOp>(
      SymbolTable::lookupSymbolIn(user->getParentOp(), name));
  if (!function) {
    Emitter outside(b.getUnknownLoc(), user);
    function = LLVM::LLVMFuncOp::create(
        outside, name,
        LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                    b.getType<LLVM::LLVMPointerType>()),
        LLVM::Linkage::Internal);
    outside.setInsertionPointToEnd(function.addEntryBlock(outside));
    callLibrary(outside, deallocator, {}, function.getArgument(0));
    LLVM::ReturnOp::create(outside, ValueRange());
  }
  return LLVM::AddressOfOp::create(b, function);
}

/// What an allocator has yielded for `memory`, which a memref may start behind.
static Value blockOf(Emitter &b, Value memory) {
  if (!isa<MemRefType>(memory.getType()))
    return memory;
  return LLVM::ExtractValueOp::create(b, toStorage(b, memory), 0);
}

/// The function that frees what `allocation` yields.
static StringRef deallocatorOf(Operation *allocation) {
  StringRef name = calleeNameOf(allocation);
  if (name.starts_with("_Znwm"))
    return "_ZdlPv";
  return name.starts_with("_Znam") ? "_ZdaPv" : "free";
}

/// Replaces the stack memory that `op` has yielded by the arena's.
static void moveToArena(Operation *op, ForwardSweep &sweep) {
  const Behavior &allocation = sweep.behavior(op);
  Value result = op->getResult(0), old = sweep.primal(result), memory;
  if (auto variable = old.getDefiningOp<memref::AllocaOp>()) {
    memory = memref::AllocOp::create(
        sweep, variable.getType(), variable.getDynamicSizes(),
        variable.getSymbolOperands(), variable.getAlignmentAttr());
    DeferFreeOp::create(sweep, sweep.arena, memory, "free");
  } else {
    // A custom rule may have raised the alignment since it was described.
    int64_t alignment = allocation.alignment.value_or(16);
    if (auto raised = dyn_cast<LLVM::AllocaOp>(op))
      alignment =
          std::max<int64_t>(alignment, raised.getAlignment().value_or(1));
    memory = ShadowAllocOp::create(sweep, result.getType(), sweep.arena,
                                   allocatedBytes(sweep, allocation, old),
                                   alignment);
  }
  sweep.setPrimal(result, memory);
  old.getDefiningOp()->erase();
}

LogicalResult Checkpoints::emitReusing(Operation *op, ForwardSweep &sweep) {
  Value result = op->getResult(0), site = emitInteger(sweep, allocationSites++);
  Type pointer = result.getType();
  Value bytes = allocatedBytes(sweep, sweep.behavior(op), result);
  Value old =
      callTracker(sweep, "reuse", {keeperOf(sweep), site, bytes}, pointer);
  auto branch = scf::IfOp::create(sweep, TypeRange{pointer, pointer},
                                  isNonNull(sweep, old), true, true);
  sweep.setInsertionPointToEnd(branch.thenBlock());
  Value shadow =
      callTracker(sweep, "shadowOfReused", {keeperOf(sweep), old}, pointer);
  scf::YieldOp::create(sweep, ValueRange{old, shadow});
  sweep.setInsertionPointToEnd(branch.elseBlock());
  if (failed(emitOp(op, sweep)))
    return failure();
  scf::YieldOp::create(sweep,
                       ValueRange{sweep.primal(result), sweep.shadow(result)});
  sweep.setInsertionPointAfter(branch);
  sweep.setPrimal(result, branch.getResult(0));
  if (derivation.involves(op))
    sweep.setShadow(result, branch.getResult(1));
  tell(sweep, "allocated",
       {site, bytes, branch.getResult(0), branch.getResult(1)});
  return success();
}

LogicalResult Checkpoints::emitAllocation(Operation *op, Duties duties,
                                          ForwardSweep &sweep) {
  const Behavior &allocation = sweep.behavior(op);
  Value result = op->getResult(0);
  if (duties.reports && !allocation.isStack && !duties.isTape &&
      duties.complaint.empty() && mayLast(result, sweep))
    return emitReusing(op, sweep);
  if (failed(emitOp(op, sweep)))
    return failure();
  if (duties.keeps)
    moveToArena(op, sweep);
  if (!duties.reports)
    return success();
  Value start = startOf(sweep, sweep.primal(result));
  Value bytes = allocatedBytes(sweep, allocation, sweep.primal(result));
  Value none = emitZero(sweep, start.getType()), complaint = none;
  if (duties.isTape)
    callTracker(sweep, "allocatedTape",
                {keeperOf(sweep), blockOf(sweep, sweep.primal(result)),
                 addressOfDeallocator(sweep, deallocatorOf(op))});
  else if (!duties.complaint.empty())
    complaint = message(sweep, duties.complaint);
  else if (!allocation.isStack)
    complaint = message(sweep, mayOutliveStep(result) ? lastingMessage
                                                      : outlivingMessage);
  tell(sweep, "allocatedTemporary", {start, bytes, complaint});
  if (sweep.needsShadow(result))
    sweep.forEachDirection([&] {
      tell(sweep, "allocatedTemporary",
           {startOf(sweep, sweep.shadow(result)), bytes, none});
    });
  return success();
}

LogicalResult Checkpoints::emitFree(Operation *op, Duties duties,
                                    ForwardSweep &sweep) {
  const Behavior &free = sweep.behavior(op);
  Value memory = sweep.primal(free.address);
  if (duties.isTape)
    callTracker(sweep, "freedTape", {keeperOf(sweep), blockOf(sweep, memory)});
  OpBuilder::InsertionGuard guard(sweep);
  if (duties.reports && mayLast(memory, sweep)) {
    Value stays =
        callTracker(sweep, "retain",
                    {keeperOf(sweep), memory, sweep.shadow(free.address),
                     addressOfDeallocator(sweep, free.deallocator)},
                    sweep.getI64Type());
    Value goes = arith::CmpIOp::create(sweep, arith::CmpIPredicate::eq, stays,
                                       emitInteger(sweep, 0));
    sweep.setInsertionPoint(scf::IfOp::create(sweep, goes).thenYield());
  } else if (duties.reports) {
    tell(sweep, "freedTemporary",
         {startOf(sweep, memory),
          message(sweep,
                  mayOutliveStep(memory) ? lastingMessage : olderMessage)});
  }
  if (failed(emitOp(op, sweep)))
    return failure();
  if (duties.keeps && !sweep.overwrites().isDeferred(op)) {
    std::prev(sweep.getInsertionPoint())->erase();
    DeferFreeOp::create(sweep, sweep.arena, memory, free.deallocator);
  }
  return success();
}
