// The tensor dialect. Its ops only move elements, so a tangent is the same op
// on tangents, and an adjoint moves them back. See Note [Tensors].

#include "Structured.h"

#include "../Common.h"
#include "../Stop.h"
#include "EnzymeMLIR/Rules/Tensors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

Behavior autodiff::describeOnTensors(Operation *op) {
  if (!isOnPlainTensors(op))
    return describeOpaque(op);
  return llvm::any_of(op->getResultTypes(), holdsFloat)
             ? Behavior::Kind::Compute
             : Behavior::Kind::Discrete;
}

namespace {
/// The offsets, sizes and strides of a part of a tensor, in a sweep.
struct Slice {
  static Slice of(Sweep &sweep, OffsetSizeAndStrideOpInterface op);

  /// The part of the primal `whole` that has the sizes of the primal `part`.
  static Slice within(Sweep &sweep, Value part, ArrayRef<OpFoldResult> offsets);

  Value read(Emitter &b, Value whole, Type part) const {
    return tensor::ExtractSliceOp::create(b, cast<RankedTensorType>(part),
                                          whole, offsets, sizes, strides);
  }
  Value write(Emitter &b, Value part, Value whole) const {
    return tensor::InsertSliceOp::create(b, part, whole, offsets, sizes,
                                         strides);
  }

  SmallVector<OpFoldResult> offsets, sizes, strides;
};
} // namespace

static SmallVector<OpFoldResult> primalsOf(Sweep &sweep,
                                           ArrayRef<OpFoldResult> mixed) {
  return llvm::map_to_vector(mixed, [&](OpFoldResult each) -> OpFoldResult {
    auto value = dyn_cast<Value>(each);
    return value ? sweep.primal(value) : each;
  });
}

/// The sizes of the primal tensor `of`, as attributes where its type has them.
static SmallVector<OpFoldResult> mixedSizes(Sweep &sweep, Value of) {
  SmallVector<OpFoldResult> sizes;
  for (auto [dimension, size] :
       llvm::enumerate(cast<ShapedType>(of.getType()).getShape()))
    if (ShapedType::isDynamic(size))
      sizes.push_back(primalSize(sweep, of, static_cast<int64_t>(dimension)));
    else
      sizes.push_back(sweep.getIndexAttr(size));
  return sizes;
}

Slice Slice::of(Sweep &sweep, OffsetSizeAndStrideOpInterface op) {
  for (Value stride : op.getStrides())
    stopUnless(sweep,
               arith::CmpIOp::create(sweep, arith::CmpIPredicate::ne,
                                     sweep.primal(stride),
                                     arith::ConstantIndexOp::create(sweep, 0)),
               "this slice has a stride of zero; use linalg.broadcast");
  return {primalsOf(sweep, op.getMixedOffsets()),
          primalsOf(sweep, op.getMixedSizes()),
          primalsOf(sweep, op.getMixedStrides())};
}

Slice Slice::within(Sweep &sweep, Value part, ArrayRef<OpFoldResult> offsets) {
  return {llvm::to_vector(offsets), mixedSizes(sweep, part),
          SmallVector<OpFoldResult>(offsets.size(), sweep.getIndexAttr(1))};
}

/// Gives the primal `value` the adjoint that `make` emits, if it is active.
static void give(ReverseSweep &sweep, Value value, function_ref<Value()> make) {
  if (sweep.isActive(value))
    sweep.accumulate(value, {make(), {}});
}

static Value takeWhole(ReverseSweep &sweep, Value value) {
  return denseValue(sweep, sweep.take(value), value);
}

static void moveBack(tensor::ExtractOp op, Value adjoint, ReverseSweep &sweep) {
  give(sweep, op.getTensor(), [&] {
    Value whole = takeWhole(sweep, op.getTensor());
    SmallVector<Value> indices = sweep.primals(op.getIndices());
    Value old = tensor::ExtractOp::create(sweep, whole, indices);
    return tensor::InsertOp::create(sweep, emitSum(sweep, old, adjoint), whole,
                                    indices);
  });
}

static void moveBack(tensor::InsertOp op, Value adjoint, ReverseSweep &sweep) {
  SmallVector<Value> indices = sweep.primals(op.getIndices());
  give(sweep, op.getScalar(),
       [&] { return tensor::ExtractOp::create(sweep, adjoint, indices); });
  give(sweep, op.getDest(), [&] {
    Value zero = emitZero(sweep, op.getScalar().getType());
    return tensor::InsertOp::create(sweep, zero, adjoint, indices);
  });
}

static void moveBack(tensor::ExtractSliceOp op, Value adjoint,
                     ReverseSweep &sweep) {
  give(sweep, op.getSource(), [&] {
    Slice slice = Slice::of(sweep, op);
    Derivative old = sweep.take(op.getSource());
    Value whole = denseValue(sweep, old, op.getSource());
    if (old)
      adjoint =
          emitAdded(sweep, adjoint, slice.read(sweep, whole, op.getType()));
    return slice.write(sweep, adjoint, whole);
  });
}

static void moveBack(tensor::InsertSliceOp op, Value adjoint,
                     ReverseSweep &sweep) {
  Slice slice = Slice::of(sweep, op);
  Value part = slice.read(sweep, adjoint, op.getSourceType());
  give(sweep, op.getSource(), [&] { return part; });
  give(sweep, op.getDest(), [&] {
    return slice.write(sweep, emitZeroed(sweep, emitBlankLike(sweep, part)),
                       adjoint);
  });
}

static void moveBack(tensor::PadOp op, Value adjoint, ReverseSweep &sweep) {
  give(sweep, op.getSource(), [&] {
    return Slice::within(sweep, op.getSource(),
                         primalsOf(sweep, op.getMixedLowPad()))
        .read(sweep, adjoint, op.getSourceType());
  });
}

static void moveBack(tensor::ConcatOp op, Value adjoint, ReverseSweep &sweep) {
  auto dimension = static_cast<int64_t>(op.getDim());
  SmallVector<OpFoldResult> offsets(op.getRank(), sweep.getIndexAttr(0));
  Value offset = arith::ConstantIndexOp::create(sweep, 0);
  for (Value part : op.getInputs()) {
    offsets[dimension] = getAsOpFoldResult(offset);
    give(sweep, part, [&] {
      return Slice::within(sweep, part, offsets)
          .read(sweep, adjoint, part.getType());
    });
    offset = sweep.createOrFold<arith::AddIOp>(
        offset, primalSize(sweep, part, dimension));
  }
}

static void moveBack(tensor::FromElementsOp op, Value adjoint,
                     ReverseSweep &sweep) {
  SmallVector<int64_t> strides = computeStrides(op.getType().getShape());
  for (OpOperand &element : op->getOpOperands())
    give(sweep, element.get(), [&] {
      SmallVector<Value> indices;
      for (int64_t index : delinearize(element.getOperandNumber(), strides))
        indices.push_back(arith::ConstantIndexOp::create(sweep, index));
      return tensor::ExtractOp::create(sweep, adjoint, indices);
    });
}

static void moveBack(tensor::CastOp op, Value adjoint, ReverseSweep &sweep) {
  give(sweep, op.getSource(), [&] {
    return tensor::CastOp::create(sweep, op.getSource().getType(), adjoint);
  });
}

static void moveBack(tensor::ExpandShapeOp op, Value adjoint,
                     ReverseSweep &sweep) {
  give(sweep, op.getSrc(), [&] {
    Value collapsed = tensor::CollapseShapeOp::create(
        sweep, adjoint, op.getReassociationIndices());
    return sweep.createOrFold<tensor::CastOp>(op.getSrcType(), collapsed);
  });
}

static void moveBack(tensor::CollapseShapeOp op, Value adjoint,
                     ReverseSweep &sweep) {
  give(sweep, op.getSrc(), [&] {
    return tensor::ExpandShapeOp::create(sweep, op.getSrcType(), adjoint,
                                         op.getReassociationIndices(),
                                         mixedSizes(sweep, op.getSrc()));
  });
}

static void moveBack(tensor::ReshapeOp op, Value adjoint, ReverseSweep &sweep) {
  Value source = op.getSource();
  give(sweep, source, [&] {
    int64_t rank = cast<ShapedType>(source.getType()).getRank();
    SmallVector<Value> sizes;
    for (int64_t dimension : llvm::seq(rank))
      sizes.push_back(primalSize(sweep, source, dimension));
    Value shape = tensor::FromElementsOp::create(
        sweep, RankedTensorType::get(rank, sweep.getIndexType()), sizes);
    return tensor::ReshapeOp::create(sweep, source.getType(), adjoint, shape);
  });
}

namespace {
/// The elements of a tensor that a vector transfer reads or writes.
struct Lanes {
  template <typename OpT>
  Lanes(ReverseSweep &sweep, OpT op)
      : sweep(sweep), type(op.getVectorType()),
        indices(sweep.primals(op.getIndices())),
        map(op.getPermutationMapAttr()),
        mask(op.getMask() ? sweep.primal(op.getMask()) : Value()),
        inBounds(op.getInBoundsAttr()) {}

  Value read(Value whole) const {
    return vector::TransferReadOp::create(
        sweep, type, whole, indices, map,
        emitZero(sweep, type.getElementType()), mask, inBounds);
  }
  Value write(Value vector, Value whole) const {
    return vector::TransferWriteOp::create(sweep, whole.getType(), vector,
                                           whole, indices, map, mask, inBounds)
        .getResult();
  }

  ReverseSweep &sweep;
  VectorType type;
  SmallVector<Value> indices;
  AffineMapAttr map;
  Value mask;
  ArrayAttr inBounds;
};
} // namespace

static void moveBack(vector::TransferReadOp op, Value adjoint,
                     ReverseSweep &sweep) {
  give(sweep, op.getBase(), [&] {
    Lanes lanes(sweep, op);
    Value whole = takeWhole(sweep, op.getBase());
    return lanes.write(emitSum(sweep, lanes.read(whole), adjoint), whole);
  });
}

static void moveBack(vector::TransferWriteOp op, Value adjoint,
                     ReverseSweep &sweep) {
  Lanes lanes(sweep, op);
  give(sweep, op.getVector(), [&] { return lanes.read(adjoint); });
  give(sweep, op.getBase(),
       [&] { return lanes.write(emitZero(sweep, lanes.type), adjoint); });
}

static LogicalResult moveTangents(Operation *op, ForwardSweep &sweep) {
  sweep.clonePrimal(op);
  auto hasTangent = [&](Value value) { return sweep.tangent(value).value; };
  if (!sweep.hasTangents() || llvm::none_of(op->getOperands(), hasTangent))
    return success();
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand,
                 holdsFloat(operand.getType())
                     ? denseValue(sweep, sweep.tangent(operand), operand)
                     : sweep.primal(operand));
  if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    Value padding = pad.getConstantPaddingValue();
    Value zero = emitZero(sweep, padding.getType());
    auto copy = cast<tensor::PadOp>(sweep.cloneWithoutRegions(*op, operands));
    sweep.setTangent(pad, {copy, {}});
    OpBuilder::InsertionGuard guard(sweep);
    Block &body = pad.getRegion().front();
    sweep.createBlock(&copy.getRegion(), {}, body.getArgumentTypes(),
                      SmallVector(body.getNumArguments(), op->getLoc()));
    tensor::YieldOp::create(sweep, zero);
    return success();
  }
  sweep.setTangent(op->getResult(0),
                   {sweep.clone(*op, operands)->getResult(0), {}});
  return success();
}

namespace {
template <typename OpT>
struct MovesElements : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeOnTensors(op);
  }
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    return moveTangents(op, sweep);
  }
  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Value result = op->getResult(0);
    if (Derivative adjoint = sweep.take(result))
      moveBack(cast<OpT>(op), denseValue(sweep, adjoint, result), sweep);
  }
};
} // namespace

/// --autodiff-prepare-tensors rewrites any other padding.
static const Rule *findPadRule(Operation *op, SymbolTableCollection &) {
  Value padding = cast<tensor::PadOp>(op).getConstantPaddingValue();
  return padding && matchPattern(padding, m_Constant())
             ? ruleInstance<MovesElements<tensor::PadOp>>()
             : nullptr;
}

const Rule *autodiff::findTensorTransferRule(Operation *op) {
  auto transfer = dyn_cast<VectorTransferOpInterface>(op);
  if (!transfer || !isOnPlainTensors(op) || transfer.hasBroadcastDim() ||
      transfer.getVectorType().isScalable() ||
      isa<VectorType>(transfer.getShapedType().getElementType()))
    return nullptr;
  auto read = dyn_cast<vector::TransferReadOp>(op);
  if (!read)
    return ruleInstance<MovesElements<vector::TransferWriteOp>>();
  return matchPattern(read.getPadding(), m_Constant())
             ? ruleInstance<MovesElements<vector::TransferReadOp>>()
             : nullptr;
}

/// A stride of zero would send many adjoints to one element.
template <typename OpT>
static const Rule *findSliceRule(Operation *op, SymbolTableCollection &) {
  return llvm::any_of(cast<OpT>(op).getMixedStrides(), isZeroInteger)
             ? nullptr
             : ruleInstance<MovesElements<OpT>>();
}

template <typename... Ops>
static void attachMoves(MLIRContext *context) {
  (attachRule<MovesElements<Ops>, Ops>(context), ...);
}

void autodiff::registerTensorRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    using namespace tensor;
    attachMoves<CastOp, CollapseShapeOp, ConcatOp, ExpandShapeOp, ExtractOp,
                FromElementsOp, InsertOp, ReshapeOp>(context);
    attachRuleFinder<findSliceRule<ExtractSliceOp>, ExtractSliceOp>(context);
    attachRuleFinder<findSliceRule<InsertSliceOp>, InsertSliceOp>(context);
    attachRuleFinder<findPadRule, PadOp>(context);
    attachRule<DiscreteRule, DimOp, EmptyOp, RankOp>(context);
  });
}
