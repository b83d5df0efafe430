// Rewrites the memref ops that upstream lowers to calls of its runtime library,
// or not at all.

#include "Expand.h"

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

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

/// The place of the element that `op` updates; null if LLVM cannot name it.
template <typename OpT>
static Value addressOf(Emitter &b, OpT op) {
  MemRefType type = op.getMemRefType();
  auto space = dyn_cast_if_present<IntegerAttr>(type.getMemorySpace());
  if (!type.isStrided() || (type.getMemorySpace() && !space))
    return {};
  auto layout = memref::ExtractStridedMetadataOp::create(b, op.getMemref());
  Value element = layout.getOffset();
  for (auto [index, stride] : llvm::zip(op.getIndices(), layout.getStrides()))
    element = arith::AddIOp::create(b, element,
                                    arith::MulIOp::create(b, index, stride));
  Type pointer = b.getType<LLVM::LLVMPointerType>(type.getMemorySpaceAsInt());
  Value base =
      memref::ExtractAlignedPointerAsIndexOp::create(b, op.getMemref());
  base = LLVM::IntToPtrOp::create(b, pointer,
                                  castInteger(b, base, b.getI64Type()));
  return LLVM::GEPOp::create(
      b, pointer, op.getType(), base,
      ValueRange(castInteger(b, element, b.getI64Type())));
}

/// Replaces `op` by a loop that retries an exchange of the bits, and yields the
/// old value.
template <typename OpT>
static LogicalResult
retryExchange(OpT op, PatternRewriter &rewriter,
              function_ref<Value(Emitter &, Value)> update) {
  Emitter b(op.getLoc(), rewriter);
  Value address = addressOf(b, op);
  if (!address)
    return failure();
  Type type = op.getType();
  Type bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  auto attempt = [&](OpBuilder &inside, Location loc, ValueRange guess) {
    Emitter body(loc, inside);
    Value next =
        update(body, arith::BitcastOp::create(body, type, guess.front()));
    Value outcome = LLVM::AtomicCmpXchgOp::create(
        body, address, guess.front(),
        arith::BitcastOp::create(body, bits, next),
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
  // The update may be undefined for a value that the memory never had.
  Value first = LLVM::LoadOp::create(
      b, bits, address, /*alignment=*/bits.getIntOrFloatBitWidth() / 8,
      /*isVolatile=*/false, /*isNonTemporal=*/false, /*isInvariant=*/false,
      /*isInvariantGroup=*/false, LLVM::AtomicOrdering::monotonic);
  auto loop = scf::WhileOp::create(b, bits, first, attempt, again);
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, type, loop.getResult(0));
  return success();
}

/// LLVM has no atomic product.
static LogicalResult expandAtomicProduct(memref::AtomicRMWOp op,
                                         PatternRewriter &rewriter) {
  if (!llvm::is_contained(
          {arith::AtomicRMWKind::mulf, arith::AtomicRMWKind::muli},
          op.getKind()))
    return failure();
  return retryExchange(op, rewriter, [&](Emitter &b, Value old) {
    return arith::getReductionOp(op.getKind(), b, b.getLoc(), old,
                                 op.getValue());
  });
}

/// Upstream lowers this op for integers only.
static LogicalResult expandAtomicRegion(memref::GenericAtomicRMWOp op,
                                        PatternRewriter &rewriter) {
  if (!isa<FloatType>(op.getType()))
    return failure();
  return retryExchange(op, rewriter, [&](Emitter &b, Value old) {
    Block &body = op.getAtomicBody().front();
    IRMapping values;
    values.map(op.getCurrentValue(), old);
    for (Operation &step : body.without_terminator())
      b.clone(step, values);
    return values.lookupOrDefault(body.getTerminator()->getOperand(0));
  });
}

void autodiff::populateAtomicPatterns(RewritePatternSet &patterns) {
  patterns.add(expandAtomicProduct);
  patterns.add(expandAtomicRegion);
}
