// Rewrites composite ops on tensors into linalg ops, slices and reshapes.

#include "Tensors.h"

#include "../Structure/Reductions.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

static RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static void replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

using Formula = function_ref<SmallVector<Value>(Emitter &, ValueRange)>;

/// A linalg op that fills `outputs` with `formula` of the elements of `inputs`.
static ValueRange emitMap(Emitter &b, ValueRange inputs, ValueRange outputs,
                          Formula formula) {
  int64_t rank = typeOf(outputs.front()).getRank();
  SmallVector<AffineMap> maps(inputs.size() + outputs.size(),
                              b.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> loops(rank, utils::IteratorType::parallel);
  auto fill = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    Emitter body(loc, builder);
    linalg::YieldOp::create(body,
                            formula(body, elements.take_front(inputs.size())));
  };
  return linalg::GenericOp::create(b, outputs.getTypes(), inputs, outputs, maps,
                                   loops, fill)
      .getResults();
}

/// The one element of a constant tensor, if all of them are equal.
static Value emitSplatElement(Emitter &b, Value tensor) {
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)) ||
      !splat.getElementType().isSignlessIntOrIndexOrFloat())
    return {};
  return arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
}

/// Applies the op `name` to each element of the operands of `op`.
static void mapOverElements(Operation *op, StringRef name) {
  Emitter b(op->getLoc(), op);
  Value model = *llvm::find_if(op->getOperands(), isTensor);
  IRMapping elements;
  SmallVector<Value> inputs;
  for (Value operand : llvm::make_filter_range(op->getOperands(), isTensor))
    if (Value constant = emitSplatElement(b, operand))
      elements.map(operand, constant);
    else
      inputs.push_back(operand);
  SmallVector<Value> outputs;
  SmallVector<Type> types;
  for (Value result : op->getResults()) {
    types.push_back(getElementTypeOrSelf(result));
    Value blank = emitBlankLike(b, model, types.back());
    outputs.push_back(b.createOrFold<tensor::CastOp>(result.getType(), blank));
  }
  replace(op, emitMap(b, inputs, outputs, [&](Emitter &body, ValueRange own) {
            elements.map(inputs, own);
            OperationState state(op->getLoc(), name, {}, types,
                                 op->getAttrDictionary().getValue());
            for (Value operand : op->getOperands())
              state.addOperands(elements.lookupOrDefault(operand));
            return SmallVector<Value>(
                body.OpBuilder::create(state)->getResults());
          }));
}

/// The arms of a select with one condition may differ in size.
static bool isOnElements(Operation *op) {
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return isTensor(select.getCondition());
  return OpTrait::hasElementwiseMappableTraits(op) &&
         op->getNumRegions() == 0 && op->getNumResults() != 0 &&
         llvm::any_of(op->getOperands(), isTensor) &&
         (isa<DifferentiableOpInterface>(op) ||
          isa<arith::ArithDialect, math::MathDialect>(op->getDialect()));
}

static void decompose(tensor::SplatOp op) {
  Emitter b(op.getLoc(), op);
  Value blank = emitBlank(b, op.getType(), op.getDynamicSizes());
  replace(op, linalg::FillOp::create(b, op.getInput(), blank).getResults());
}

/// Where the element at `position` of a gathered or scattered tensor lies in
/// the whole, of this rank.
static SmallVector<Value> emitPlace(Emitter &b, ValueRange position,
                                    Value indices, ArrayRef<int64_t> indexed,
                                    int64_t rank) {
  SmallVector<Value> batch = position.take_front(typeOf(indices).getRank() - 1);
  position = position.drop_front(batch.size());
  bool keepsUnitSizes = static_cast<int64_t>(position.size()) == rank;
  SmallVector<Value> place;
  for (int64_t dimension : llvm::seq(rank)) {
    const int64_t *found = llvm::find(indexed, dimension);
    if (found == indexed.end()) {
      place.push_back(position.front());
    } else {
      batch.push_back(
          arith::ConstantIndexOp::create(b, found - indexed.begin()));
      place.push_back(castInteger(
          b, tensor::ExtractOp::create(b, indices, batch), b.getIndexType()));
      batch.pop_back();
    }
    if (found == indexed.end() || keepsUnitSizes)
      position = position.drop_front();
  }
  return place;
}

static void decompose(tensor::GatherOp op) {
  Emitter b(op.getLoc(), op);
  SmallVector<Value> sizes = emitDynamicSizes(b, op.getIndices());
  for (int64_t dimension : llvm::seq(op.getSourceType().getRank()))
    if (op.getSourceType().isDynamicDim(dimension) &&
        !llvm::is_contained(op.getGatherDims(), dimension))
      sizes.push_back(emitSize(b, op.getSource(), dimension));
  Value blank = emitBlank(b, op.getResultType(), sizes);
  replace(op, emitMap(b, {}, blank, [&](Emitter &body, ValueRange) {
            SmallVector<Value> position;
            for (int64_t dimension : llvm::seq(op.getResultType().getRank()))
              position.push_back(linalg::IndexOp::create(body, dimension));
            return SmallVector<Value>{tensor::ExtractOp::create(
                body, op.getSource(),
                emitPlace(body, position, op.getIndices(), op.getGatherDims(),
                          op.getSourceType().getRank()))};
          }));
}

static void decompose(tensor::ScatterOp op) {
  Emitter b(op.getLoc(), op);
  SmallVector<Value> counts;
  for (int64_t dimension : llvm::seq(op.getSourceType().getRank()))
    counts.push_back(emitSize(b, op.getSource(), dimension));
  SmallVector<scf::ForOp> nest = startNest(b, counts, op.getDest());
  SmallVector<Value> position = countersOf(nest);
  Value element = tensor::ExtractOp::create(b, op.getSource(), position);
  SmallVector<Value> place =
      emitPlace(b, position, op.getIndices(), op.getScatterDims(),
                op.getDestType().getRank());
  Value whole = tensor::InsertOp::create(
      b, element,
      nest.empty() ? Value(op.getDest()) : nest.back().getRegionIterArg(0),
      place);
  replace(op, nest.empty() ? ValueRange(whole) : endNest(b, nest, whole));
}

/// Upstream would also run the body inside the source, where it may not be
/// safe.
static void decompose(tensor::PadOp op) {
  if (op.getConstantPaddingValue())
    return;
  Emitter b(op.getLoc(), op);
  SmallVector<Value> lows =
      getValueOrCreateConstantIndexOp(b, op.getLoc(), op.getMixedLowPad());
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(b, op, shapes)))
    return;
  Type element = op.getResultType().getElementType();
  Value blank = b.createOrFold<tensor::CastOp>(
      op.getType(), tensor::EmptyOp::create(b, shapes.front(), element));
  replace(
      op, emitMap(b, {}, blank, [&](Emitter &body, ValueRange) {
        Block &padding = op.getRegion().front();
        IRMapping copies;
        SmallVector<Value> place;
        Value isInside = emitBool(body, true);
        for (auto [dimension, low] : llvm::enumerate(lows)) {
          Value index = linalg::IndexOp::create(body, dimension);
          copies.map(padding.getArgument(dimension), index);
          place.push_back(arith::SubIOp::create(body, index, low));
          Value size =
              emitSize(body, op.getSource(), static_cast<int64_t>(dimension));
          isInside = arith::AndIOp::create(
              body, isInside,
              arith::CmpIOp::create(body, arith::CmpIPredicate::ult,
                                    place.back(), size));
        }
        auto outside = [&] {
          for (Operation &inner : padding.without_terminator())
            body.clone(inner, copies);
          return copies.lookupOrDefault(padding.getTerminator()->getOperand(0));
        };
        return SmallVector<Value>{emitChoice(
            body, isInside, element,
            [&] {
              return tensor::ExtractOp::create(body, op.getSource(), place);
            },
            outside)};
      }));
}

/// What upstream cannot rewrite stays, and is reported if it is in the way.
static void decomposeByUpstream(Operation *op) {
  IRRewriter rewriter(op);
  if (auto composite = dyn_cast<linalg::AggregatedOpInterface>(op)) {
    FailureOr<SmallVector<Value>> parts =
        composite.decomposeOperation(rewriter);
    if (succeeded(parts))
      replace(op, *parts);
  } else if (auto pack = dyn_cast<linalg::PackOp>(op)) {
    (void)linalg::lowerPack(rewriter, pack);
  } else if (auto unpack = dyn_cast<linalg::UnPackOp>(op)) {
    (void)linalg::lowerUnPack(rewriter, unpack);
  } else if (auto generate = dyn_cast<tensor::GenerateOp>(op)) {
    (void)linalg::rewriteInDestinationPassingStyle(rewriter, generate);
  }
}

static void decomposeOp(Operation *op) {
  if (isOnElements(op))
    mapOverElements(op, op->getName().getStringRef());
  else if (isa<tensor::BitcastOp>(op))
    mapOverElements(op, arith::BitcastOp::getOperationName());
  else if (auto splat = dyn_cast<tensor::SplatOp>(op))
    decompose(splat);
  else if (auto gather = dyn_cast<tensor::GatherOp>(op))
    decompose(gather);
  else if (auto scatter = dyn_cast<tensor::ScatterOp>(op))
    decompose(scatter);
  else if (auto pad = dyn_cast<tensor::PadOp>(op))
    decompose(pad);
  else if (isa<bufferization::ToBufferOp>(op))
    copyToBuffer(op);
  // A derivative may need the tensor later, and all are freed in the end.
  else if (isa<bufferization::DeallocTensorOp>(op))
    op->erase();
  else
    decomposeByUpstream(op);
}

void autodiff::decomposeTensorOps(FunctionOpInterface function) {
  replaceSwitchesOnTensors(function);
  SmallVector<Operation *> ops;
  function->walk([&](Operation *op) {
    if (isOnPlainTensors(op))
      ops.push_back(op);
  });
  llvm::for_each(ops, decomposeOp);
}
