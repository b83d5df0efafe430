// Rewrites the vector ops that upstream lowers for one dimension only.

#include "Expand.h"

#include "EnzymeMLIR/Support/Vectors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::vector;

static bool hasRows(Operation *op, VectorType type) {
  return type.getRank() > 1 && !hasScalableVectors(op);
}

/// For ops on memory whose lanes are a plain list, whatever their shape.
template <typename OpT>
static LogicalResult flattenAccess(OpT op, PatternRewriter &rewriter) {
  if (!hasRows(op, op.getVectorType()))
    return failure();
  Emitter b(op.getLoc(), rewriter);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<VectorType>(operand.getType()) ? flattenLanes(b, operand)
                                              : operand;
  });
  Operation *flat = b.clone(*op);
  flat->setOperands(operands);
  if (op->getNumResults() == 0 || isa<ScatterOp>(op)) {
    rewriter.replaceOp(op, flat);
    return success();
  }
  flat->getResult(0).setType(operands.back().getType());
  rewriter.replaceOp(op, reshape(b, flat->getResult(0), op.getVectorType()));
  return success();
}

/// Makes a transfer of a load or a store, masked or not. Upstream also ignores
/// the stride of a masked row.
template <typename OpT>
static LogicalResult expandWindow(OpT op, PatternRewriter &rewriter) {
  VectorType type = op.getVectorType();
  MemRefType memory = op.getMemRefType();
  bool isStrided = type.getRank() == 1 && !memory.isLastDimUnitStride() &&
                   isa<MaskedLoadOp, MaskedStoreOp>(op.getOperation());
  if (!(hasRows(op, type) || isStrided) ||
      isa<VectorType>(memory.getElementType()) ||
      memory.getRank() < type.getRank())
    return failure();
  Emitter b(op.getLoc(), rewriter);
  auto map = AffineMapAttr::get(getTransferMinorIdentityMap(memory, type));
  ArrayAttr inBounds =
      b.getBoolArrayAttr(SmallVector<bool>(type.getRank(), true));
  Value mask;
  if constexpr (llvm::is_one_of<OpT, MaskedLoadOp, MaskedStoreOp>::value)
    mask = op.getMask();
  if constexpr (llvm::is_one_of<OpT, StoreOp, MaskedStoreOp>::value) {
    rewriter.replaceOpWithNewOp<TransferWriteOp>(op, op.getValueToStore(),
                                                 op.getBase(), op.getIndices(),
                                                 map, mask, inBounds);
  } else {
    Value lanes = TransferReadOp::create(
        b, type, op.getBase(), op.getIndices(), map,
        emitZero(b, type.getElementType()), mask, inBounds);
    if constexpr (std::is_same_v<OpT, MaskedLoadOp>)
      lanes = arith::SelectOp::create(b, mask, lanes, op.getPassThru());
    rewriter.replaceOp(op, lanes);
  }
  return success();
}

/// Only the last index of a position can be dynamic in LLVM. For an earlier
/// one, this chooses among the results for all its values.
template <typename OpT>
static LogicalResult expandDynamicRow(OpT op, PatternRewriter &rewriter) {
  constexpr bool isInsert = std::is_same_v<OpT, InsertOp>;
  Value whole = op->getOperand(isInsert ? 1 : 0);
  ArrayRef<int64_t> shape = shapeOf(whole.getType());
  SmallVector<OpFoldResult> position = op.getMixedPosition();
  auto *dynamic = llvm::find_if(position, llvm::IsaPred<Value>);
  size_t dimension = dynamic - position.begin();
  if (dynamic == position.end() || dimension + 1 == shape.size() ||
      hasScalableVectors(op))
    return failure();
  Emitter b(op.getLoc(), rewriter);
  Value index = cast<Value>(*dynamic), result = isInsert ? whole : Value();
  for (int64_t row : llvm::seq(shape[dimension])) {
    *dynamic = b.getIndexAttr(row);
    Value isHere =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, index,
                              arith::ConstantIndexOp::create(b, row));
    if constexpr (isInsert) {
      Value part =
          arith::SelectOp::create(b, isHere, op.getValueToStore(),
                                  ExtractOp::create(b, whole, position));
      result = InsertOp::create(b, part, result, position);
    } else {
      Value part = ExtractOp::create(b, whole, position);
      result = result ? arith::SelectOp::create(b, isHere, part, result) : part;
    }
  }
  rewriter.replaceOp(op, result);
  return success();
}

static LogicalResult expandFromElements(FromElementsOp op,
                                        PatternRewriter &rewriter) {
  VectorType type = op.getType();
  if (!hasRows(op, type))
    return failure();
  Emitter b(op.getLoc(), rewriter);
  VectorType row = VectorType::Builder(type).dropDim(0);
  Value result = emitPoison(b, type);
  for (int64_t index : llvm::seq(type.getDimSize(0))) {
    Value lanes = FromElementsOp::create(
        b, row,
        op.getElements().slice(index * row.getNumElements(),
                               row.getNumElements()));
    result = InsertOp::create(b, lanes, result, index);
  }
  rewriter.replaceOp(op, result);
  return success();
}

static LogicalResult expandToElements(ToElementsOp op,
                                      PatternRewriter &rewriter) {
  VectorType type = op.getSource().getType();
  if (!hasRows(op, type))
    return failure();
  Emitter b(op.getLoc(), rewriter);
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  SmallVector<Value> lanes;
  for (int64_t lane : llvm::seq(type.getNumElements()))
    lanes.push_back(
        ExtractOp::create(b, op.getSource(), delinearize(lane, strides)));
  rewriter.replaceOp(op, lanes);
  return success();
}

/// Upstream converts the factors of some contractions only.
static LogicalResult widenFactors(ContractionOp op, PatternRewriter &rewriter) {
  Type element = getElementTypeOrSelf(op.getResultType());
  if (op.getLhsType().getElementType() == element &&
      op.getRhsType().getElementType() == element)
    return failure();
  Emitter b(op.getLoc(), rewriter);
  rewriter.modifyOpInPlace(op, [&] {
    for (OpOperand &factor : op->getOpOperands().take_front(2))
      factor.set(convertLanes(b, factor.get(), element));
  });
  return success();
}

void autodiff::populateVectorRowPatterns(RewritePatternSet &patterns) {
  patterns.add(flattenAccess<CompressStoreOp>);
  patterns.add(flattenAccess<ExpandLoadOp>);
  patterns.add(flattenAccess<ScatterOp>);
  patterns.add(expandWindow<LoadOp>);
  patterns.add(expandWindow<MaskedLoadOp>);
  patterns.add(expandWindow<MaskedStoreOp>);
  patterns.add(expandWindow<StoreOp>);
  patterns.add(expandDynamicRow<ExtractOp>);
  patterns.add(expandDynamicRow<InsertOp>);
  patterns.add(expandFromElements);
  patterns.add(expandToElements);
  patterns.add(widenFactors, /*benefit=*/10);
}
