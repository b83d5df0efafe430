// Emits the copies and the undoing of Note [Reloads].

#include "Reloading.h"

#include "../../Analysis/Hulls.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8;

static Value allocateCopy(Emitter &b, Value arena, Value bytes,
                          int64_t alignment, Operation *cause) {
  auto copy = ShadowAllocOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                    arena, bytes, alignment);
  copy->setDiscardableAttr(overwrittenAttrName, LocationAttr(cause->getLoc()));
  return copy;
}

static Value wide(ForwardSweep &sweep, Value value) {
  return castInteger(sweep, sweep.primal(value), sweep.getI64Type(),
                     /*isSigned=*/true);
}

/// `ifShared` if the loop does not move the address and its iterations share
/// the copy, and otherwise `value`.
static Value unlessShared(ForwardSweep &sweep, const CopiedLoad &copy,
                          scf::ForOp loop, Value value, int64_t ifShared) {
  if (llvm::is_contained(copy.moving, loop))
    return value;
  Value shared = emitInteger(sweep, ifShared),
        test = sweep.sharingTests.lookup(copy.load);
  return test ? sweep.createOrFold<arith::SelectOp>(test, shared, value)
              : shared;
}

/// Zero if the load never runs. An inner bound or condition may be poison where
/// an outer one does not hold, so each select is inside those of the outer
/// ones.
static Value bytesOf(ForwardSweep &sweep, const CopiedLoad &copy) {
  Value zero = emitInteger(sweep, 0);
  Value bytes = emitInteger(sweep, strideOf(copy.load->getResult(0).getType()));
  for (Block *block : llvm::reverse(copy.nest)) {
    if (auto branch = dyn_cast<scf::IfOp>(block->getParentOp())) {
      bool isThen = block == branch.thenBlock();
      bytes = sweep.createOrFold<arith::SelectOp>(
          sweep.primal(branch.getCondition()), isThen ? bytes : zero,
          isThen ? zero : bytes);
      continue;
    }
    auto loop = cast<scf::ForOp>(block->getParentOp());
    Value count = wide(sweep, loop.getUpperBound());
    bytes = sweep.createOrFold<arith::MulIOp>(
        bytes, unlessShared(sweep, copy, loop, count, 1));
    bytes = sweep.createOrFold<arith::SelectOp>(
        sweep.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sgt, count,
                                          zero),
        bytes, zero);
  }
  return bytes;
}

static void prepareCopy(ForwardSweep &sweep, const CopiedLoad &copy) {
  if (!copy.rivals.empty())
    sweep.sharingTests[copy.load] =
        emitAreApart(sweep, copy.outer, copy.load, copy.rivals,
                     [&](Value value) { return sweep.primal(value); });
  sweep.replaced[copy.load] = allocateCopy(
      sweep, sweep.arena, bytesOf(sweep, copy),
      std::max(alignOf(copy.load->getResult(0).getType()), word), copy.load);
}

/// Every iteration of the outer loop writes the same copy. Unlike one copy
/// before the loop, that reads nothing which the program does not.
static void readThroughCopy(ForwardSweep &sweep, const CopiedLoad &copy) {
  Value index = emitInteger(sweep, 0), value = copy.load->getResult(0);
  auto noWrap = arith::IntegerOverflowFlags::nsw;
  for (Block *block : copy.nest) {
    auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
    if (!loop)
      continue;
    Value count =
        unlessShared(sweep, copy, loop, wide(sweep, loop.getUpperBound()), 1);
    Value counter =
        unlessShared(sweep, copy, loop, wide(sweep, loop.getInductionVar()), 0);
    index = sweep.createOrFold<arith::AddIOp>(
        sweep.createOrFold<arith::MulIOp>(index, count, noWrap), counter,
        noWrap);
  }
  Value memory = sweep.replaced.lookup(copy.load);
  Value place =
      LLVM::GEPOp::create(sweep, memory.getType(), value.getType(), memory,
                          ValueRange(index), LLVM::GEPNoWrapFlags::inbounds);
  LLVM::StoreOp::create(sweep, sweep.primal(value), place);
  auto again = LLVM::LoadOp::create(sweep, value.getType(), place);
  again->setDiscardableAttr(stableLoadAttrName, sweep.getUnitAttr());
  sweep.setPrimal(value, again);
}

static Value sizeOfWrite(Sweep &sweep, const Behavior &write) {
  return write.kind == Behavior::Kind::Store
             ? emitInteger(sweep, sizeOf(write.value.getType()))
             : castInteger(sweep, sweep.primal(write.size), sweep.getI64Type());
}

static void copyBytes(Emitter &b, Value to, Value from, Value bytes) {
  LLVM::MemcpyOp::create(b, to, from, bytes, /*isVolatile=*/false);
}

/// What `op` is about to replace: a value, or a copy of the bytes.
static Value saveOld(ForwardSweep &sweep, Operation *op) {
  const Behavior &write = sweep.behavior(op);
  Value address = sweep.primal(write.address);
  if (isa<memref::StoreOp>(op))
    return memref::LoadOp::create(sweep, address, sweep.primals(write.indices));
  if (isa<LLVM::StoreOp>(op))
    return LLVM::LoadOp::create(sweep, write.value.getType(), address,
                                write.alignment.value_or(1));
  Value bytes = sizeOfWrite(sweep, write);
  Value copy = allocateCopy(sweep, sweep.arena, bytes, word, op);
  copyBytes(sweep, copy, address, bytes);
  return copy;
}

void autodiff::prepareReloads(Operation *op, ForwardSweep &sweep) {
  const Reloads *reloads = sweep.derivation().reloads();
  if (!reloads)
    return;
  for (Operation *load : reloads->copiesAt.lookup(op))
    prepareCopy(sweep, reloads->copies.find(load)->second);
  if (!reloads->undone.contains(op))
    return;
  Value old = sweep.replaced[op] = saveOld(sweep, op);
  old.getDefiningOp()->setDiscardableAttr(undoAttrName, sweep.getUnitAttr());
}

void autodiff::finishReload(Operation *op, ForwardSweep &sweep) {
  const Reloads *reloads = sweep.derivation().reloads();
  if (!reloads)
    return;
  if (const auto *copy = reloads->copies.find(op);
      copy != reloads->copies.end())
    readThroughCopy(sweep, copy->second);
  else if (reloads->restored.contains(op))
    sweep.primal(op->getResult(0))
        .getDefiningOp()
        ->setDiscardableAttr(restoredLoadAttrName, sweep.getUnitAttr());
}

static Value pointerTo(ReverseSweep &sweep, const Behavior &write) {
  Value memory = sweep.primal(write.address);
  if (!isa<MemRefType>(memory.getType()))
    return memory;
  auto layout = memref::ExtractStridedMetadataOp::create(sweep, memory);
  Value element = layout.getOffset();
  for (auto [index, stride] : llvm::zip(write.indices, layout.getStrides()))
    element = sweep.createOrFold<arith::AddIOp>(
        element,
        sweep.createOrFold<arith::MulIOp>(sweep.primal(index), stride));
  Type integer = sweep.getI64Type();
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(sweep, memory);
  return offsetPointer(
      sweep,
      LLVM::IntToPtrOp::create(sweep, sweep.getType<LLVM::LLVMPointerType>(),
                               castInteger(sweep, base, integer)),
      arith::MulIOp::create(
          sweep, castInteger(sweep, element, integer),
          emitInteger(sweep, strideOf(write.value.getType()))));
}

/// Has the arena write back what the memory holds now. It runs its list from
/// the last entry, which is the order of the forward sweep.
static void scheduleRedo(ReverseSweep &sweep, const Behavior &write) {
  Value address = pointerTo(sweep, write), bytes = sizeOfWrite(sweep, write);
  Value arena = sweep.arena();
  Value record = ShadowAllocOp::create(
      sweep, address.getType(), arena,
      sweep.createOrFold<arith::AddIOp>(bytes, emitInteger(sweep, 2 * word)),
      word);
  record.getDefiningOp()->setDiscardableAttr(undoAttrName, sweep.getUnitAttr());
  LLVM::StoreOp::create(sweep, address, record, word);
  LLVM::StoreOp::create(sweep, bytes, offsetPointer(sweep, record, word), word);
  copyBytes(sweep, offsetPointer(sweep, record, 2 * word), address, bytes);
  DeferFreeOp::create(sweep, arena, record, redoFunctionName);
}

void autodiff::undoWrite(Operation *op, ReverseSweep &sweep, bool isFirst) {
  const Reloads *reloads = sweep.derivation().reloads();
  if (!reloads || !reloads->undone.contains(op) ||
      reloads->undone.lookup(op).comesFirst != isFirst)
    return;
  sweep.setLoc(op->getLoc());
  const Behavior &write = sweep.behavior(op);
  if (reloads->undone.lookup(op).isRedone)
    scheduleRedo(sweep, write);
  Value address = sweep.primal(write.address), old = sweep.replaced(op);
  if (isa<memref::StoreOp>(op))
    memref::StoreOp::create(sweep, old, address, sweep.primals(write.indices));
  else if (isa<LLVM::StoreOp>(op))
    LLVM::StoreOp::create(sweep, old, address, write.alignment.value_or(1));
  else
    copyBytes(sweep, address, old, sizeOfWrite(sweep, write));
}
