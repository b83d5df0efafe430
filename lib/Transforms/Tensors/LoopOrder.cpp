// Chooses the innermost loop of a linalg op, and lays its inputs out for that.

#include "Tensors.h"

#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

/// What an iteration costs if it cannot be a lane of a vector, where an
/// adjacent access costs one.
static constexpr double scalarCost = 8;

/// What starting a loop costs.
static constexpr double startCost = 48;

/// An input is worth transposing if each element is read this often.
static constexpr int64_t manyReads = 16;

static double accessCost(AffineMap map, unsigned loop) {
  if (!map.isFunctionOfDim(loop))
    return 0;
  AffineExpr last = map.getResults().back();
  AffineExpr index = getAffineDimExpr(loop, map.getContext());
  AffineExpr step = simplifyAffineExpr(last.replace(index, index + 1) - last,
                                       map.getNumDims(), map.getNumSymbols());
  bool isAdjacent =
      step == 1 &&
      !map.dropResult(map.getNumResults() - 1).isFunctionOfDim(loop);
  return isAdjacent ? 1 : scalarCost;
}

static bool shouldTranspose(linalg::LinalgOp op, OpOperand &input,
                            unsigned loop) {
  AffineMap map = op.getMatchingIndexingMap(&input);
  if (op.isDpsInit(&input) || !map.isProjectedPermutation() ||
      accessCost(map, loop) <= 1 || !op.payloadUsesValueFromOperand(&input))
    return false;
  int64_t reads = 1;
  for (auto [other, count] : llvm::enumerate(op.getStaticLoopRanges()))
    if (!map.isFunctionOfDim(other))
      reads = std::min(manyReads, reads * (count < 0 ? manyReads : count));
  return reads == manyReads;
}

/// Whether each output only adds terms, and may do so in any order.
static bool isUnordered(linalg::LinalgOp op) {
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
    Value total = op.getMatchingBlockArgument(&init);
    Operation *sum = op.getMatchingYieldValue(&init)->get().getDefiningOp();
    if (!total.hasOneUse() || *total.user_begin() != sum || !sum->hasOneUse())
      return false;
    auto floats = dyn_cast<arith::AddFOp>(sum);
    return floats ? bitEnumContainsAll(floats.getFastmath(),
                                       arith::FastMathFlags::reassoc)
                  : isa<arith::AddIOp>(sum);
  });
}

static double iterationCost(linalg::LinalgOp op, unsigned loop,
                            bool isFreeOrder) {
  int64_t count = op.getStaticLoopRanges()[loop];
  double start = count > 0 ? startCost / static_cast<double>(count) : 0;
  double cost = start;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    cost += shouldTranspose(op, operand, loop)
                ? 1.25
                : accessCost(map, loop) * (op.isDpsInit(&operand) ? 2 : 1);
    // The lanes of a sum have to be added up in the end.
    if (op.isDpsInit(&operand) && !map.isFunctionOfDim(loop))
      cost += isFreeOrder ? 1 + 2 * start : scalarCost;
  }
  return cost;
}

static unsigned chooseInnermost(linalg::LinalgOp op) {
  auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  bool isFreeOrder = !reductions.empty() && isUnordered(op);
  // Each element then still gets its terms in the same order.
  auto mayMove = [&](unsigned loop) {
    return isFreeOrder || !llvm::is_contained(reductions, loop) ||
           loop == reductions.back();
  };
  unsigned best = order.back();
  for (unsigned loop : llvm::reverse(order))
    if (mayMove(loop) && iterationCost(op, loop, isFreeOrder) <
                             iterationCost(op, best, isFreeOrder))
      best = loop;
  return best;
}

/// Has `op` read a copy of `input` whose last dimension is that of `loop`.
static void transpose(linalg::GenericOp op, OpOperand &input, unsigned loop) {
  Emitter b(op.getLoc(), op);
  auto type = cast<MemRefType>(input.get().getType());
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap &map = maps[input.getOperandNumber()];
  auto order = llvm::to_vector(llvm::seq(type.getRank()));
  int64_t *last = order.begin() +
                  map.getResultPosition(b.getAffineDimExpr(loop)).value_or(0);
  std::rotate(last, last + 1, order.end());
  SmallVector<Value> sizes;
  for (int64_t dimension : order)
    if (type.isDynamicDim(dimension))
      sizes.push_back(emitSize(b, input.get(), dimension));
  Value copy =
      emitBlank(b,
                MemRefType::get(applyPermutation(type.getShape(), order),
                                type.getElementType()),
                sizes);
  lowerToFastLoops(linalg::TransposeOp::create(b, input.get(), copy, order));
  input.set(copy);
  map = AffineMap::getPermutationMap(order, b.getContext()).compose(map);
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  b.setInsertionPointAfter(op);
  emitRelease(b, copy);
}

static linalg::LinalgOp transposeInputs(linalg::LinalgOp op, unsigned loop) {
  for (unsigned index : llvm::seq<unsigned>(op.getNumDpsInputs())) {
    if (!shouldTranspose(op, op->getOpOperand(index), loop))
      continue;
    IRRewriter rewriter(op);
    if (FailureOr<linalg::GenericOp> generic = generalizeNamedOp(rewriter, op);
        succeeded(generic))
      op = *generic;
    if (auto generic = dyn_cast<linalg::GenericOp>(*op))
      transpose(generic, op->getOpOperand(index), loop);
  }
  return op;
}

void autodiff::lowerToFastLoops(Operation *operation) {
  auto op = cast<linalg::LinalgOp>(operation);
  auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
  if (!order.empty() && hasIndependentIterations(op)) {
    unsigned innermost = chooseInnermost(op);
    op = transposeInputs(op, innermost);
    llvm::erase(order, innermost);
    order.push_back(innermost);
  }
  lowerToLoops(op, order);
}
