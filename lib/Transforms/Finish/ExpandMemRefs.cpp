// Rewrites the memref ops that upstream lowers to calls of its runtime library,
// or not at all.

#include "Expand.h"

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

/// As upstream tests it, before it calls memcpy.
static bool isContiguous(Type type) {
  auto memref = cast<MemRefType>(type);
  return memref.getLayout().isIdentity() ||
         (memref.hasStaticShape() && memref.getNumElements() > 0 &&
          memref::isStaticShapeAndContiguousRowMajor(memref));
}

void autodiff::expandStridedCopies(ModuleOp module) {
  module.walk([](memref::CopyOp op) {
    if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>) ||
        llvm::all_of(op->getOperandTypes(), isContiguous))
      return;
    Emitter b(op.getLoc(), op);
    emitElementLoop(b, op.getSource(), [&](ValueRange indices) {
      memref::StoreOp::create(
          b, memref::LoadOp::create(b, op.getSource(), indices), op.getTarget(),
          indices);
    });
    op.erase();
  });
}

/// The place of the element that `op` updates.
static Value addressOf(Emitter &b, memref::AtomicRMWOp op) {
  auto layout = memref::ExtractStridedMetadataOp::create(b, op.getMemref());
  Value element = layout.getOffset();
  for (auto [index, stride] : llvm::zip(op.getIndices(), layout.getStrides()))
    element = arith::AddIOp::create(b, element,
                                    arith::MulIOp::create(b, index, stride));
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  Value base =
      memref::ExtractAlignedPointerAsIndexOp::create(b, op.getMemref());
  base = LLVM::IntToPtrOp::create(b, pointer,
                                  castInteger(b, base, b.getI64Type()));
  return LLVM::GEPOp::create(
      b, pointer, op.getType(), base,
      ValueRange(castInteger(b, element, b.getI64Type())));
}

/// LLVM has no atomic product, so this retries an exchange of the bits.
static LogicalResult expandAtomicProduct(memref::AtomicRMWOp op,
                                         PatternRewriter &rewriter) {
  if (!llvm::is_contained(
          {arith::AtomicRMWKind::mulf, arith::AtomicRMWKind::muli},
          op.getKind()) ||
      !op.getMemRefType().isStrided() || op.getMemRefType().getMemorySpace())
    return failure();
  Emitter b(op.getLoc(), rewriter);
  Type type = op.getType(),
       bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  Value address = addressOf(b, op);
  auto attempt = [&](OpBuilder &inside, Location loc, ValueRange guess) {
    Emitter body(loc, inside);
    Value product = arith::getReductionOp(
        op.getKind(), body, loc,
        arith::BitcastOp::create(body, type, guess.front()), op.getValue());
    Value outcome = LLVM::AtomicCmpXchgOp::create(
        body, address, guess.front(),
        arith::BitcastOp::create(body, bits, product),
        LLVM::AtomicOrdering::acq_rel, LLVM::AtomicOrdering::monotonic);
    Value found = LLVM::ExtractValueOp::create(body, outcome, 0);
    scf::ConditionOp::create(body,
                             arith::CmpIOp::create(body,
                                                   arith::CmpIPredicate::ne,
                                                   found, guess.front()),
                             found);
  };
  auto again = [](OpBuilder &inside, Location loc, ValueRange found) {
    scf::YieldOp::create(inside, loc, found);
  };
  auto loop = scf::WhileOp::create(b, bits, emitZero(b, bits), attempt, again);
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, type, loop.getResult(0));
  return success();
}

void autodiff::populateAtomicPatterns(RewritePatternSet &patterns) {
  patterns.add(expandAtomicProduct);
}
