#include "EnzymeMLIR/Transforms/RareOps.h"

#include "EnzymeMLIR/Support/Vectors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::autodiff;

static void replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

/// `lanes`, with what has no effect on a reduction where `mask` is false.
static Value maskLanes(Emitter &b, Value lanes, Value mask,
                       vector::CombiningKind kind) {
  if (!mask)
    return lanes;
  return arith::SelectOp::create(b, mask, lanes,
                                 emitNeutral(b, kind, lanes.getType()));
}

/// Computes all the products of a contraction, and then reduces them.
static void expandContraction(Operation *op, Value mask) {
  Emitter b(op->getLoc(), op);
  Contraction product(op);
  Type type = op->getResult(0).getType();
  for (Factor *factor : {&product.lhs, &product.rhs})
    factor->value = convertLanes(b, factor->value, getElementTypeOrSelf(type));
  Value lanes = maskLanes(b, product.multiply(b, product.lhs, product.rhs),
                          mask, product.kind);
  Value result = reshape(
      b, reduce(b, product.kind, lanes, product.start.dimensions), type);
  if (product.start.value)
    result = vector::makeArithReduction(b, op->getLoc(), product.kind, result,
                                        product.start.value);
  replace(op, result);
}

/// Upstream cannot lower a sum along a dimension that only one factor has.
static void expandOddContraction(Operation *op) {
  if (hasScalableVectors(op))
    return;
  Contraction product(op);
  if (product.kind != vector::CombiningKind::ADD ||
      !product.sharesAll(product.lhs, product.rhs, product.start.dimensions))
    expandContraction(op, {});
}

/// Makes a select of the value that a mask passes through.
static void expandPassthru(vector::MaskOp op) {
  Value passthru = op.getPassthru();
  if (!passthru || op.getNumResults() != 1 ||
      shapeOf(passthru.getType()) != shapeOf(op.getMask().getType()))
    return;
  // The mask of a transfer is in the order of the memory.
  auto read = dyn_cast_if_present<vector::TransferReadOp>(op.getMaskableOp());
  if (read && !read.getPermutationMap().isMinorIdentity())
    return;
  op.getPassthruMutable().clear();
  Emitter b(op.getLoc(), op);
  b.setInsertionPointAfter(op);
  Value lanes = op.getResult(0);
  auto choice = arith::SelectOp::create(b, op.getMask(), lanes, passthru);
  lanes.replaceAllUsesExcept(choice, choice);
}

/// Leaves the transfers, which can take the mask as an operand. Upstream does
/// the same for a gather, but drops the mask that it has.
static void expandMask(vector::MaskOp op) {
  expandPassthru(op);
  Operation *inner = op.getMaskableOp();
  if (!inner || hasScalableVectors(inner) ||
      !isa<vector::ContractionOp, vector::GatherOp, vector::MultiDimReductionOp,
           vector::OuterProductOp, vector::ReductionOp>(inner))
    return;
  Value mask = op.getMask();
  inner->moveBefore(op);
  replace(op, inner->getResults());
  Emitter b(inner->getLoc(), inner);
  llvm::TypeSwitch<Operation *>(inner)
      .Case<vector::MultiDimReductionOp, vector::ReductionOp>([&](auto typed) {
        inner->setOperand(
            0, maskLanes(b, inner->getOperand(0), mask, typed.getKind()));
      })
      .Case([&](vector::GatherOp gather) {
        gather.getMaskMutable().assign(
            arith::AndIOp::create(b, mask, gather.getMask()));
      })
      .Default([&](Operation *) { expandContraction(inner, mask); });
}

/// Calls `move(lane, isOn, indices)` for each lane of a gather or a scatter, or
/// of an op that packs its lanes.
template <typename OpT>
static void forEachLane(Emitter &b, OpT op,
                        function_ref<void(int64_t, Value, ValueRange)> move) {
  Value mask = flattenLanes(b, op.getMask()), offsets;
  SmallVector<Value> place;
  if constexpr (llvm::is_one_of<OpT, vector::GatherOp,
                                vector::ScatterOp>::value) {
    offsets = flattenLanes(b, op.getIndices());
    llvm::append_range(place, op.getOffsets());
  } else {
    llvm::append_range(place, op.getIndices());
  }
  Value start = place.back();
  for (int64_t lane : llvm::seq(op.getVectorType().getNumElements())) {
    Value isOn = vector::ExtractOp::create(b, mask, lane);
    if (offsets)
      place.back() = arith::AddIOp::create(
          b, start,
          castInteger(b, vector::ExtractOp::create(b, offsets, lane),
                      start.getType()));
    move(lane, isOn, place);
    if (!offsets)
      place.back() = arith::AddIOp::create(
          b, place.back(),
          arith::IndexCastUIOp::create(b, start.getType(), isOn));
  }
}

/// Upstream refuses such memory, or takes its elements to be adjacent.
static bool hasStridedRows(Operation *op, Value memory) {
  auto type = dyn_cast<MemRefType>(memory.getType());
  return type && !type.isLastDimUnitStride() && !hasScalableVectors(op);
}

template <typename OpT>
static void expandStridedRead(OpT op) {
  if (!hasStridedRows(op, op.getBase()))
    return;
  Emitter b(op.getLoc(), op);
  Value lanes = flattenLanes(b, op.getPassThru());
  forEachLane(b, op, [&](int64_t lane, Value isOn, ValueRange place) {
    Value filler = vector::ExtractOp::create(b, lanes, lane);
    Value element = emitChoice(
        b, isOn, filler.getType(),
        [&] { return memref::LoadOp::create(b, op.getBase(), place); },
        [&] { return filler; });
    lanes = vector::InsertOp::create(b, element, lanes, lane);
  });
  replace(op, reshape(b, lanes, op.getVectorType()));
}

template <typename OpT>
static void expandStridedWrite(OpT op) {
  if (!hasStridedRows(op, op.getBase()))
    return;
  Emitter b(op.getLoc(), op);
  Value lanes = flattenLanes(b, op.getValueToStore());
  forEachLane(b, op, [&](int64_t lane, Value isOn, ValueRange place) {
    emitIf(b, isOn, [&] {
      memref::StoreOp::create(b, vector::ExtractOp::create(b, lanes, lane),
                              op.getBase(), place);
    });
  });
  op.erase();
}

/// The stack is as it was afterwards. A scope cannot hold the blocks that its
/// loops are lowered to.
static void expandScope(memref::AllocaScopeOp op) {
  Emitter b(op.getLoc(), op);
  Value top = LLVM::StackSaveOp::create(b, b.getType<LLVM::LLVMPointerType>());
  Block &body = op.getBodyRegion().front();
  Operation *exit = body.getTerminator();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         body.getOperations());
  LLVM::StackRestoreOp::create(b, top);
  replace(op, exit->getOperands());
  exit->erase();
}

static void moveVariablesToHeap(memref::AllocaScopeOp scope) {
  Block &body = scope.getBodyRegion().front();
  for (auto variable : llvm::to_vector(body.getOps<memref::AllocaOp>())) {
    Emitter b(variable.getLoc(), variable);
    Value memory = memref::AllocOp::create(
        b, variable.getType(), variable.getDynamicSizes(),
        variable.getSymbolOperands(), variable.getAlignmentAttr());
    replace(variable, memory);
    b.setInsertionPoint(body.getTerminator());
    memref::DeallocOp::create(b, memory);
  }
}

/// The memory of `memref` in `shape`, with any strides unless it has a rank.
static Value withRank(Emitter &b, Value memref, ArrayRef<int64_t> shape) {
  auto type = dyn_cast<UnrankedMemRefType>(memref.getType());
  if (!type)
    return memref;
  auto layout = b.getAttr<StridedLayoutAttr>(
      ShapedType::kDynamic,
      SmallVector<int64_t>(shape.size(), ShapedType::kDynamic));
  return memref::CastOp::create(b,
                                MemRefType::get(shape, type.getElementType(),
                                                layout, type.getMemorySpace()),
                                memref);
}

/// If neither side has a rank, the program chooses among copies for each.
static void expandUnrankedCopy(memref::CopyOp op) {
  constexpr int64_t maxRank = 8;
  Emitter b(op.getLoc(), op);
  auto copyAs = [&](ArrayRef<int64_t> shape) {
    Value source = withRank(b, op.getSource(), shape);
    memref::CopyOp::create(b, source, withRank(b, op.getTarget(), shape));
  };
  auto ranked =
      llvm::filter_to_vector(op->getOperandTypes(), llvm::IsaPred<MemRefType>);
  if (ranked.size() == 2)
    return;
  if (!ranked.empty()) {
    copyAs(cast<MemRefType>(ranked.front()).getShape());
    return op.erase();
  }
  Value rank = memref::RankOp::create(b, op.getSource());
  auto compare = [&](arith::CmpIPredicate predicate, int64_t bound) -> Value {
    return arith::CmpIOp::create(b, predicate, rank,
                                 arith::ConstantIndexOp::create(b, bound));
  };
  cf::AssertOp::create(b, compare(arith::CmpIPredicate::ule, maxRank),
                       "cannot copy between unranked memrefs of more than " +
                           std::to_string(maxRank) +
                           " dimensions; cast one to its rank");
  for (int64_t each = 0; each <= maxRank; ++each)
    emitIf(b, compare(arith::CmpIPredicate::eq, each),
           [&] { copyAs(SmallVector<int64_t>(each, ShapedType::kDynamic)); });
  op.erase();
}

/// Freeing needs only the pointer, which a memref of any rank has.
static void expandUnrankedFree(memref::DeallocOp op) {
  auto type = dyn_cast<UnrankedMemRefType>(op.getMemref().getType());
  if (!type)
    return;
  Emitter b(op.getLoc(), op);
  op.getMemrefMutable().assign(memref::ReinterpretCastOp::create(
      b,
      MemRefType::get({}, type.getElementType(), MemRefLayoutAttrInterface(),
                      type.getMemorySpace()),
      op.getMemref(), /*offset=*/0, ArrayRef<int64_t>(), ArrayRef<int64_t>()));
}

static void applyUpstreamPatterns(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<memref::ReallocOp, memref::ReshapeOp, vector::MaskOp,
            vector::ScanOp>(op) &&
        !(isa<vector::ScanOp>(op) && hasScalableVectors(op)))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(root->getContext());
  memref::populateExpandOpsPatterns(patterns);
  memref::populateExpandReallocPatterns(patterns);
  vector::MaskOp::getCanonicalizationPatterns(patterns, root->getContext());
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  vector::populateVectorScanLoweringPatterns(patterns);
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingOps);
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}

void autodiff::expandRareOps(Operation *root) {
  root->walk(expandMask);
  root->walk([](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<vector::ContractionOp, vector::OuterProductOp>(
            expandOddContraction)
        .Case<vector::ExpandLoadOp, vector::GatherOp>(
            [](auto read) { expandStridedRead(read); })
        .Case<vector::CompressStoreOp, vector::ScatterOp>(
            [](auto write) { expandStridedWrite(write); })
        .Case(&expandScope)
        .Case(&expandUnrankedCopy)
        .Case(&expandUnrankedFree)
        .Case([](memref::DistinctObjectsOp promise) {
          replace(promise, promise.getOperands());
        });
  });
  applyUpstreamPatterns(root);
}

void autodiff::moveScopedVariablesToHeap(Operation *root) {
  root->walk(moveVariablesToHeap);
}
