// Turns the ops that let a tensor and a memref share memory into copies.

#include "Tensors.h"

#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::bufferization;

/// Whether a result of `user` may lead to the memory of an operand.
static bool passesOn(Operation *user, Value result) {
  if (isa<BaseMemRefType, LLVM::LLVMPointerType>(result.getType()))
    return true;
  return isa<memref::ExtractAlignedPointerAsIndexOp>(user) ||
         (isMemoryEffectFree(user) && result.getType().isIntOrIndex() &&
          llvm::none_of(user->getOperandTypes(),
                        llvm::IsaPred<BaseMemRefType>));
}

/// Whether `memref`, a view of it or its address may outlive its block.
static bool escapes(Value memref) {
  llvm::SetVector<Value> found;
  found.insert(memref);
  // The list grows as users are found.
  for (size_t next = 0; next < found.size(); ++next) {
    for (OpOperand &use : found[next].getUses()) {
      Operation *user = use.getOwner();
      if (user->hasTrait<OpTrait::IsTerminator>() ||
          (isa<memref::StoreOp, LLVM::StoreOp>(user) &&
           use.getOperandNumber() == 0))
        return true;
      for (Value result : user->getResults())
        if (passesOn(user, result))
          found.insert(result);
    }
  }
  return false;
}

void autodiff::copyToBuffer(Operation *operation) {
  auto op = cast<ToBufferOp>(operation);
  auto type = dyn_cast<MemRefType>(op.getType());
  auto plain =
      type ? MemRefType::get(type.getShape(), type.getElementType()) : nullptr;
  if (!type || !memref::CastOp::areCastCompatible(plain, type))
    return;
  Emitter b(op.getLoc(), op);
  Block *block = op->getBlock();
  bool isFreed = !escapes(op.getBuffer()) && block->getParent()->hasOneBlock();
  Value copy = emitBlank(b, plain, emitDynamicSizes(b, op.getTensor()));
  emitTensorStore(b, op.getTensor(), copy);
  op.replaceAllUsesWith(b.createOrFold<memref::CastOp>(type, copy));
  op.erase();
  b.setInsertionPoint(block->getTerminator());
  if (isFreed)
    emitRelease(b, copy);
}

void autodiff::copyAtOnce(Operation *op) {
  auto view = cast<ToTensorOp>(op);
  view.setRestrict(true);
  view.setWritable(false);
  if (view->hasOneUse() && isa<AllocTensorOp>(*view->user_begin()) &&
      *view->user_begin() == view->getNextNode())
    return;
  Emitter b(view.getLoc(), view->getNextNode());
  Value copy = emitSnapshot(b, view.getResult());
  view.getResult().replaceAllUsesExcept(copy, copy.getDefiningOp());
}

/// Whether the buffer of `tensor` may be that of a memref that can be written.
static bool mayBeInMemRef(Value tensor) {
  llvm::SetVector<Value> found;
  found.insert(tensor);
  for (size_t next = 0; next < found.size(); ++next) {
    Value value = found[next];
    Operation *op = isa<OpResult>(value)
                        ? value.getDefiningOp()
                        : value.getParentBlock()->getParentOp();
    if (auto view = dyn_cast<ToTensorOp>(op); view && view.getWritable())
      return true;
    auto update = dyn_cast<DestinationStyleOpInterface>(op);
    if (!isa<AllocTensorOp>(op))
      for (Value operand : update ? update.getDpsInits() : op->getOperands())
        if (isa<TensorType>(operand.getType()))
          found.insert(operand);
  }
  return false;
}

static LogicalResult storeInstead(MaterializeInDestinationOp op) {
  if (op->getNumResults() == 0 || !mayBeInMemRef(op.getDest()))
    return success();
  auto view = op.getDest().getDefiningOp<ToTensorOp>();
  if (!view)
    return op.emitError(
        "cannot differentiate this write to a memref through "
        "other tensors; make the memref itself the destination");
  Emitter b(op.getLoc(), op);
  emitTensorStore(b, op.getSource(), view.getBuffer());
  op.getResult().replaceAllUsesWith(emitSnapshot(
      b, emitTensorView(b, view.getBuffer(), op.getResult().getType())));
  op.erase();
  return success();
}

LogicalResult autodiff::exposeWritesOfTensors(FunctionOpInterface function) {
  WalkResult walk = function->walk([](MaterializeInDestinationOp op) {
    return WalkResult(storeInstead(op));
  });
  return failure(walk.wasInterrupted());
}

void autodiff::expandClones(Operation *root) {
  root->walk([](CloneOp clone) {
    auto type = dyn_cast<MemRefType>(clone.getType());
    if (!type || !type.getLayout().isIdentity() || type.getMemorySpace())
      return;
    Emitter b(clone.getLoc(), clone);
    clone.replaceAllUsesWith(emitSnapshot(b, clone.getInput()));
    clone.erase();
  });
}
