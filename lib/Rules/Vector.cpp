// Says which rule each op of the vector dialect has. Those that are left out
// are rewritten first; see RareOps.h.

#include "Vector.h"

#include "Calculus.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Where the part at the constant `position` starts; -1 for any other position.
static int64_t offsetOf(Value vector, ArrayRef<int64_t> position) {
  auto type = cast<VectorType>(vector.getType());
  if (llvm::any_of(position, [](int64_t i) { return i < 0; }))
    return -1;
  int64_t lane = 0;
  for (auto [index, stride] :
       llvm::zip(position, computeStrides(type.getShape())))
    lane += index * stride;
  return memberAt(type, lane).offset;
}

/// Repeats its operands until the result is full.
static Behavior describeRepeat(Operation *op) {
  Behavior behavior(Behavior::Kind::Move);
  int64_t size = sizeOf(op->getOperand(0).getType());
  for (int64_t index : llvm::seq(sizeOf(op->getResult(0).getType()) / size))
    behavior.pieces.push_back(
        {op->getOperand(index % op->getNumOperands()), 0, index * size, size});
  return behavior;
}

/// The bytes that `op` moves, if they lie in a few plain pieces.
static std::optional<Behavior> describePieces(Operation *op) {
  if (auto part = dyn_cast<vector::ExtractOp>(op))
    if (int64_t at = offsetOf(part.getSource(), part.getStaticPosition());
        at >= 0)
      return describeExtract(part.getSource(), at, part.getType());
  if (auto part = dyn_cast<vector::InsertOp>(op))
    if (int64_t at = offsetOf(part.getDest(), part.getStaticPosition());
        at >= 0)
      return describeInsert(part.getDest(), at, part.getValueToStore());
  if (auto shuffle = dyn_cast<vector::ShuffleOp>(op))
    return describeShuffle(shuffle.getV1(), shuffle.getV2(), shuffle.getMask());
  auto broadcast = dyn_cast<vector::BroadcastOp>(op);
  if (isa<vector::FromElementsOp, vector::ShapeCastOp>(op) ||
      (broadcast && (memberCount(broadcast.getSourceType()) <= 1 ||
                     broadcast.computeBroadcastedUnitDims().empty())))
    return describeRepeat(op);
  return std::nullopt;
}

namespace {
/// Moves lanes that are not floats, but may hold their bits or addresses.
struct OtherLanes : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    if (std::optional<Behavior> move = describePieces(op))
      return *move;
    return llvm::any_of(op->getResultTypes(), holdsPointer)
               ? describeOpaque(op)
               : Behavior::Kind::IntegerMath;
  }
};
} // namespace

static const Rule *findLaneRule(Operation *op, SymbolTableCollection &) {
  if (holdsFloat(op->getResult(0).getType()))
    return rearrangementRule();
  return hasScalableVectors(op) ? nullptr : ruleInstance<OtherLanes>();
}

template <typename OpT>
static const Rule *findReduction(Operation *op, SymbolTableCollection &) {
  if (!holdsFloat(op->getResult(0).getType()))
    return ruleInstance<IntegerMathRule>();
  vector::CombiningKind kind = cast<OpT>(op).getKind();
  if (kind == vector::CombiningKind::ADD)
    return reductionRule(Reduction::Sum);
  if (kind == vector::CombiningKind::MUL)
    return reductionRule(Reduction::Product);
  return reductionRule(Reduction::Extreme);
}

static const Rule *findProductRule(Operation *op, SymbolTableCollection &) {
  if (!holdsFloat(op->getResult(0).getType()))
    return ruleInstance<IntegerMathRule>();
  return Contraction(op).kind == vector::CombiningKind::ADD ? contractionRule()
                                                            : nullptr;
}

void autodiff::registerVectorRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, vector::VectorDialect *) {
    using namespace vector;
    attachFunction<Function::Fma, FMAOp>(context);
    attachRuleFinder<findLaneRule, BroadcastOp, DeinterleaveOp, ExtractOp,
                     ExtractStridedSliceOp, FromElementsOp, InsertOp,
                     InsertStridedSliceOp, InterleaveOp, ShapeCastOp, ShuffleOp,
                     ToElementsOp, TransposeOp>(context);
    attachRuleFinder<findReduction<ReductionOp>, ReductionOp>(context);
    attachRuleFinder<findReduction<MultiDimReductionOp>, MultiDimReductionOp>(
        context);
    attachRuleFinder<findProductRule, ContractionOp, OuterProductOp>(context);
    attachRuleFinder<findVectorAccessRule, CompressStoreOp, ExpandLoadOp,
                     GatherOp, LoadOp, MaskedLoadOp, MaskedStoreOp, ScatterOp,
                     StoreOp, TransferReadOp, TransferWriteOp>(context);
    attachRule<ReinterpretRule, BitCastOp>(context);
    attachRule<ViewRule, TypeCastOp>(context);
    attachRule<DiscreteRule, ConstantMaskOp, CreateMaskOp, StepOp,
               VectorScaleOp>(context);
    attachRule<InactiveRule, PrintOp>(context);
  });
}
