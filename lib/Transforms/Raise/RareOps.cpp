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

/// Leaves the ops on memory, which can take the mask as an operand.
static void expandMask(vector::MaskOp op) {
  Operation *inner = op.getMaskableOp();
  if (!inner || hasScalableVectors(inner) ||
      !isa<vector::ContractionOp, vector::MultiDimReductionOp,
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
      .Default([&](Operation *) { expandContraction(inner, mask); });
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
