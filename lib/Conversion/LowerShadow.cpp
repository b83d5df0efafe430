// Lowers the ops on shadow memory.

#include "Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

template <typename AccessOp>
static Value emitLoad(Emitter &b, AccessOp op, const AliasScopes *scopes) {
  if (isa<MemRefType>(op.getShadow().getType()))
    return memref::LoadOp::create(b, op.getShadow(), op.getIndices());
  auto load = LLVM::LoadOp::create(b, op.getValue().getType(), op.getShadow(),
                                   op.getAlignment().value_or(0));
  if (scopes)
    scopes->markShadow(load);
  return load;
}

template <typename AccessOp>
static void emitStore(Emitter &b, AccessOp op, Value value,
                      const AliasScopes *scopes) {
  if (isa<MemRefType>(op.getShadow().getType())) {
    memref::StoreOp::create(b, value, op.getShadow(), op.getIndices());
    return;
  }
  auto store = LLVM::StoreOp::create(b, value, op.getShadow(),
                                     op.getAlignment().value_or(0));
  if (scopes)
    scopes->markShadow(store);
}

static Value emitDiffers(Emitter &builder, Value a, Value b) {
  if (!isa<MemRefType>(a.getType()))
    return LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ne, a, b);
  auto differs = [&](Value x, Value y) {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, x, y);
  };
  Value first = memref::ExtractAlignedPointerAsIndexOp::create(builder, a);
  Value second = memref::ExtractAlignedPointerAsIndexOp::create(builder, b);
  Value apart = differs(first, second);
  if (!cast<MemRefType>(a.getType()).isStrided())
    return apart;
  first = memref::ExtractStridedMetadataOp::create(builder, a).getOffset();
  second = memref::ExtractStridedMetadataOp::create(builder, b).getOffset();
  return arith::OrIOp::create(builder, apart, differs(first, second));
}

bool autodiff::lowerShadowOp(Emitter &b, Operation *op, const Arenas &arenas,
                             const AliasScopes *scopes) {
  if (auto load = dyn_cast<ShadowLoadOp>(op)) {
    load.replaceAllUsesWith(emitLoad(b, load, scopes));
  } else if (auto store = dyn_cast<ShadowStoreOp>(op)) {
    emitStore(b, store, store.getValue(), scopes);
  } else if (auto add = dyn_cast<AccumulateOp>(op)) {
    Value old = emitLoad(b, add, scopes);
    emitStore(b, add, emitSum(b, old, add.getValue()), scopes);
  } else if (auto test = dyn_cast<HasShadowOp>(op)) {
    test.replaceAllUsesWith(emitDiffers(b, test.getPrimal(), test.getShadow()));
  } else if (auto space = dyn_cast<ShadowSpaceOp>(op)) {
    space.replaceAllUsesWith(arenas.createSpace(b, space.getArena()));
  } else if (isa<ShadowLookupOp>(op)) {
    op->getResult(0).replaceAllUsesWith(
        callRuntime(b, "lookup", op->getOperands()));
  } else if (auto fresh = dyn_cast<ShadowAllocOp>(op)) {
    Value shadow = arenas.allocate(b, fresh.getArena(), fresh.getBytes(),
                                   static_cast<int64_t>(fresh.getAlignment()));
    emitMemset(b, shadow, fresh.getBytes());
    if (shadow.getType() != fresh.getType())
      shadow = LLVM::AddrSpaceCastOp::create(b, fresh.getType(), shadow);
    fresh.replaceAllUsesWith(shadow);
  } else {
    return false;
  }
  return true;
}
