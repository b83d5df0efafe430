// Allocating and freeing. A fresh shadow is zero; in reverse mode it stays
// until the arena is freed, since adjoints reach it after its primal has gone.

#include "Common.h"

#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

Value autodiff::allocatedBytes(Sweep &sweep, const Behavior &allocation) {
  Value bytes = emitInteger(sweep, allocation.unit);
  for (Value factor : {allocation.size, allocation.count})
    if (factor)
      bytes = sweep.createOrFold<arith::MulIOp>(
          castInteger(sweep, sweep.primal(factor), sweep.getI64Type()), bytes);
  return bytes;
}

static Value allocateZeroed(Emitter &b, Type pointer, Value bytes) {
  return callLibrary(b, "calloc", pointer, {bytes, emitInteger(b, 1)});
}

/// If `primal` is null too, the program handles that as it always does.
static void checkAllocated(Emitter &b, Value shadow, Value primal) {
  Value isFine = arith::SelectOp::create(
      b, isNonNull(b, primal), isNonNull(b, shadow), emitBool(b, true));
  stopUnless(b, isFine, "out of memory for the shadow of this allocation");
}

/// A shadow that doubles a large frame could overflow the stack.
static constexpr int64_t maxStackBytes = 65536;

/// The share of that which each direction gets.
static int64_t maxShadowBytes(const Sweep &sweep) {
  return maxStackBytes / sweep.width();
}

/// Whether `op` is a variable that lasts as long as its function, and may be
/// too large for the stack to hold its shadow.
static bool mayBeLargeVariable(Operation *op, const Behavior &allocation,
                               int64_t maxBytes) {
  return allocation.isStack && isa<FunctionOpInterface>(op->getParentOp()) &&
         allocation.size &&
         constantSize(allocation.size) >
             maxBytes / std::max<int64_t>(allocation.unit, 1);
}

/// A derivative keeps its variables for longer, so those of inlined functions
/// no longer share their space. The largest leave the stack themselves.
static bool isHugeVariable(Operation *op, const Behavior &allocation) {
  return mayBeLargeVariable(op, allocation, 16 * maxStackBytes) &&
         constantSize(allocation.size) != unboundedSize;
}

/// Zeroed heap memory for the variable `op`, or for its shadow.
static Value allocateVariable(Operation *op, ForwardSweep &sweep, Value bytes) {
  Value result = op->getResult(0);
  int64_t alignment = sweep.behavior(op).alignment.value_or(1);
  bool isOveraligned = alignment > 16;
  Value block = isOveraligned
                    ? callLibrary(sweep, "memalign", result.getType(),
                                  {emitInteger(sweep, alignment), bytes})
                    : allocateZeroed(sweep, result.getType(), bytes);
  stopUnless(sweep, isNonNull(sweep, block),
             "out of memory for this variable or its shadow");
  if (isOveraligned)
    emitMemset(sweep, block, bytes);
  return block;
}

static void freeWithFrame(ForwardSweep &sweep, Value block) {
  sweep.frameBlocks.push_back(block);
  emitGuard(sweep, block, [](Emitter &b, Value pointer) {
    callLibrary(b, "free", {}, pointer);
  });
}

/// Memory like that of `op` on the heap, unless its size turns out to be small.
static Value allocateInFrame(Operation *op, ForwardSweep &sweep) {
  const Behavior &allocation = sweep.behavior(op);
  Value bytes = allocatedBytes(sweep, allocation);
  Type type = op->getResult(0).getType();
  if (constantSize(allocation.size) != unboundedSize) {
    Value block = allocateVariable(op, sweep, bytes);
    freeWithFrame(sweep, block);
    return block;
  }
  Value isLarge =
      arith::CmpIOp::create(sweep, arith::CmpIPredicate::ugt, bytes,
                            emitInteger(sweep, maxShadowBytes(sweep)));
  Value block = emitChoice(
      sweep, isLarge, type, [&] { return allocateVariable(op, sweep, bytes); },
      [&] { return emitZero(sweep, type); });
  freeWithFrame(sweep, block);
  auto unlessLarge = [&](Value size) -> Value {
    return arith::SelectOp::create(sweep, isLarge,
                                   emitZero(sweep, size.getType()), size);
  };
  Value small = sweep.repeat(op, unlessLarge(sweep.primal(allocation.size)));
  emitMemset(sweep, small, unlessLarge(bytes));
  return arith::SelectOp::create(sweep, isLarge, block, small);
}

static Value allocateInArena(Operation *op, ForwardSweep &sweep) {
  const Behavior &allocation = sweep.behavior(op);
  return ShadowAllocOp::create(sweep, op->getResult(0).getType(), sweep.arena,
                               allocatedBytes(sweep, allocation),
                               allocation.alignment.value_or(16));
}

LogicalResult AllocateRule::forward(Operation *op, ForwardSweep &sweep) const {
  const Behavior &allocation = sweep.behavior(op);
  Value result = op->getResult(0);
  auto memref = dyn_cast<MemRefType>(result.getType());
  if (memref || !isHugeVariable(op, allocation))
    sweep.clonePrimal(op);
  else if (sweep.isFirstDirection())
    sweep.setPrimal(result, sweep.hasTangents() ? allocateInFrame(op, sweep)
                                                : allocateInArena(op, sweep));
  if (allocation.isStack && !sweep.hasTangents()) {
    sweep.setShadow(
        result, memref ? allocateShadowMemref(sweep, memref,
                                              sweep.primals(op->getOperands()),
                                              allocation.alignment)
                       : allocateInArena(op, sweep));
    return success();
  }
  if (!memref && mayBeLargeVariable(op, allocation, maxShadowBytes(sweep))) {
    sweep.setShadow(result, allocateInFrame(op, sweep));
    return success();
  }
  // A size that was loaded might have been a pointer, and so have a shadow.
  IRMapping operands;
  operands.map(op->getOperands(), sweep.primals(op->getOperands()));
  Value shadow = sweep.clone(*op, operands)->getResult(0);
  sweep.setShadow(result, shadow);
  if (memref) {
    zeroShadowMemref(sweep, shadow);
    return success();
  }
  if (!allocation.isStack)
    checkAllocated(sweep, shadow, sweep.primal(result));
  emitIf(sweep, allocation.isStack ? Value() : isNonNull(sweep, shadow),
         [&] { emitMemset(sweep, shadow, allocatedBytes(sweep, allocation)); });
  return success();
}

/// Releases the shadow of `address`, where there is one.
static void freeShadow(ForwardSweep &sweep, Value address,
                       StringRef deallocator, function_ref<void()> freeNow) {
  if (!sweep.needsShadow(address))
    return;
  Value isOwn;
  if (sweep.activity().shadowing(address) == Shadowing::Sometimes)
    isOwn = sweep.createOrFold<HasShadowOp>(sweep.primal(address),
                                            sweep.shadow(address));
  emitIf(sweep, isOwn, [&] {
    if (sweep.hasTangents())
      return freeNow();
    DeferFreeOp::create(sweep, sweep.arena, sweep.shadow(address), deallocator);
  });
}

LogicalResult FreeRule::forward(Operation *op, ForwardSweep &sweep) const {
  const Behavior &free = sweep.behavior(op);
  freeShadow(sweep, free.address, free.deallocator, [&] {
    IRMapping operands;
    operands.map(op->getOperands(), sweep.primals(op->getOperands()));
    operands.map(free.address, sweep.shadow(free.address));
    sweep.clone(*op, operands);
  });
  if (!sweep.isLastDirection())
    return success();
  if (!sweep.hasTangents() && sweep.overwrites().isDeferred(op))
    DeferFreeOp::create(sweep, sweep.arena, sweep.primal(free.address),
                        free.deallocator);
  else
    sweep.clonePrimal(op);
  return success();
}

/// The shadow gets a new block and a copy, since the reverse sweep still needs
/// the old one. Only the allocator knows how long that is.
LogicalResult ReallocateRule::forward(Operation *op,
                                      ForwardSweep &sweep) const {
  const Behavior &behavior = sweep.behavior(op);
  Value result = op->getResult(0), source = behavior.source;
  if (sweep.needsShadow(result)) {
    Layout layout = sweep.types().layoutOf(op);
    if (failed(checkCopy(op, sweep, result, layout)))
      return failure();
    Value bytes = allocatedBytes(sweep, behavior);
    Value shadow = allocateZeroed(sweep, result.getType(), bytes);
    stopUnless(sweep, isNonNull(sweep, shadow),
               "out of memory for the shadow of this allocation");
    Value size = arith::MinUIOp::create(sweep, bytes,
                                        callLibrary(sweep, "malloc_usable_size",
                                                    sweep.getI64Type(),
                                                    sweep.shadow(source)));
    ShadowMemory old = sweep.locate(source);
    ByteCopy{shadow, sweep.primal(source), old.pointer, size, old.exists}
        .forward(sweep, layout);
    sweep.setShadow(result, shadow);
    sweep.remember(op, size);
  }
  freeShadow(sweep, source, "free",
             [&] { callLibrary(sweep, "free", {}, sweep.shadow(source)); });
  sweep.clonePrimalLast(op);
  return success();
}

void ReallocateRule::reverse(Operation *op, ReverseSweep &sweep) const {
  Value result = op->getResult(0), source = sweep.behavior(op).source;
  if (!sweep.needsShadow(result) || !sweep.needsShadow(source))
    return;
  ShadowMemory old = sweep.locate(source);
  ByteCopy{sweep.shadow(result), sweep.primal(source), old.pointer,
           sweep.recall(op, 0), old.exists}
      .reverse(sweep, sweep.types().layoutOf(op));
}
