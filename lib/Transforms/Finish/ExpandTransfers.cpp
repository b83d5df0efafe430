// Leaves only the transfers that upstream lowers correctly: those that move
// scalars in the order of the memory. For any other order, it takes the rows of
// a mask for those of the vector.

#include "Expand.h"

#include "EnzymeMLIR/Support/Vectors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::vector;

namespace {
/// The dimensions of a transfer that move through memory, in its order.
struct Box {
  explicit Box(VectorTransferOpInterface op);

  /// Where the element at `position` lies.
  SmallVector<Value> place(Emitter &b, ArrayRef<int64_t> position);
  /// Whether it is transferred; null if it always is.
  Value isUsed(Emitter &b, ArrayRef<int64_t> position, ValueRange place);

  VectorTransferOpInterface op;
  Dimensions ofVector, ofMemory, shape;
  SmallVector<bool> inBounds;
};
} // namespace

Box::Box(VectorTransferOpInterface op) : op(op) {
  AffineMap map = op.getPermutationMap();
  for (unsigned dimension : llvm::seq(map.getNumDims())) {
    std::optional<unsigned> own =
        map.getResultPosition(getAffineDimExpr(dimension, op.getContext()));
    if (!own)
      continue;
    ofVector.push_back(*own);
    ofMemory.push_back(dimension);
    shape.push_back(op.getVectorType().getDimSize(*own));
    inBounds.push_back(op.isDimInBounds(*own));
  }
}

SmallVector<Value> Box::place(Emitter &b, ArrayRef<int64_t> position) {
  SmallVector<Value> indices(op.getIndices());
  for (auto [dimension, step] : llvm::zip(ofMemory, position))
    indices[dimension] = b.createOrFold<arith::AddIOp>(
        indices[dimension], arith::ConstantIndexOp::create(b, step));
  return indices;
}

Value Box::isUsed(Emitter &b, ArrayRef<int64_t> position, ValueRange place) {
  Value all;
  if (Value mask = op.getMask())
    all = position.empty() ? reshape(b, mask, b.getI1Type())
                           : ExtractOp::create(b, mask, position);
  for (auto [dimension, isInside] : llvm::zip(ofMemory, inBounds)) {
    if (isInside)
      continue;
    Value inside = arith::CmpIOp::create(
        b, arith::CmpIPredicate::slt, place[dimension],
        b.createOrFold<memref::DimOp>(op.getBase(), dimension));
    all = all ? arith::AndIOp::create(b, all, inside) : inside;
  }
  return all;
}

/// The type of the lanes of `box`, with those of an element last.
static VectorType typeOf(Box &box) {
  Dimensions shape = box.shape;
  llvm::append_range(shape, shapeOf(box.op.getShapedType().getElementType()));
  return VectorType::get(shape, box.op.getVectorType().getElementType());
}

/// Where the dimensions of that type are in the op's vector.
static Dimensions dimensionsOf(Box &box) {
  Dimensions all = box.ofVector;
  all.append(dimensionsFrom(box.op.getTransferRank(),
                            box.op.getVectorType().getRank()));
  return all;
}

static bool movesElements(Box &box) {
  return box.shape.empty() ||
         isa<VectorType>(box.op.getShapedType().getElementType());
}

static bool needsExpansion(Box &box) {
  auto memory = dyn_cast<MemRefType>(box.op.getShapedType());
  if (!memory || hasScalableVectors(box.op) ||
      isa<MaskOp>(box.op->getParentOp()))
    return false;
  Type element = memory.getElementType();
  VectorType type = box.op.getVectorType();
  return getElementTypeOrSelf(element) == type.getElementType() &&
         type.getShape().drop_front(box.op.getTransferRank()) ==
             shapeOf(element) &&
         (movesElements(box) ||
          box.ofVector != dimensionsFrom(0, type.getRank()));
}

static void forEachPosition(Box &box,
                            function_ref<void(ArrayRef<int64_t>)> visit) {
  SmallVector<int64_t> strides = computeStrides(box.shape);
  for (int64_t index : llvm::seq(ShapedType::getNumElements(box.shape)))
    visit(box.shape.empty() ? SmallVector<int64_t>()
                            : delinearize(index, strides));
}

static AffineMap mapOf(Emitter &b, Box &box) {
  auto results = llvm::map_to_vector(
      box.ofMemory, [&](int64_t each) { return b.getAffineDimExpr(each); });
  return AffineMap::get(box.op.getIndices().size(), 0, results, b.getContext());
}

static Value readElements(Emitter &b, Box &box, Value padding) {
  Value lanes = emitPoison(b, typeOf(box));
  forEachPosition(box, [&](ArrayRef<int64_t> position) {
    SmallVector<Value> place = box.place(b, position);
    Value element = emitChoice(
        b, box.isUsed(b, position, place), padding.getType(),
        [&] { return memref::LoadOp::create(b, box.op.getBase(), place); },
        [&] { return padding; });
    lanes = position.empty() ? reshape(b, element, lanes.getType())
                             : InsertOp::create(b, element, lanes, position);
  });
  return lanes;
}

static void writeElements(Emitter &b, Box &box, Value lanes) {
  forEachPosition(box, [&](ArrayRef<int64_t> position) {
    SmallVector<Value> place = box.place(b, position);
    Value element =
        position.empty()
            ? reshape(b, lanes, box.op.getShapedType().getElementType())
            : ExtractOp::create(b, lanes, position);
    emitIf(b, box.isUsed(b, position, place), [&] {
      memref::StoreOp::create(b, element, box.op.getBase(), place);
    });
  });
}

static LogicalResult expandRead(TransferReadOp op, PatternRewriter &rewriter) {
  Box box(op);
  if (!needsExpansion(box))
    return failure();
  Emitter b(op.getLoc(), rewriter);
  Value lanes = movesElements(box)
                    ? readElements(b, box, op.getPadding())
                    : TransferReadOp::create(b, typeOf(box), op.getBase(),
                                             op.getIndices(), mapOf(b, box),
                                             op.getPadding(), op.getMask(),
                                             b.getBoolArrayAttr(box.inBounds));
  rewriter.replaceOp(
      op, spread(b, lanes, dimensionsOf(box), op.getVectorType().getShape()));
  return success();
}

static LogicalResult expandWrite(TransferWriteOp op,
                                 PatternRewriter &rewriter) {
  Box box(op);
  if (!needsExpansion(box))
    return failure();
  Emitter b(op.getLoc(), rewriter);
  Value lanes = op.getValueToStore();
  if (Dimensions order = dimensionsOf(box); !isIdentityPermutation(order))
    lanes = TransposeOp::create(b, lanes, order);
  if (movesElements(box))
    writeElements(b, box, lanes);
  else
    TransferWriteOp::create(b, lanes, op.getBase(), op.getIndices(),
                            AffineMapAttr::get(mapOf(b, box)), op.getMask(),
                            b.getBoolArrayAttr(box.inBounds));
  rewriter.eraseOp(op);
  return success();
}

void autodiff::populateTransferPatterns(RewritePatternSet &patterns) {
  constexpr unsigned beforeUpstream = 10;
  patterns.add(expandRead, beforeUpstream);
  patterns.add(expandWrite, beforeUpstream);
}
