// The ops of the vector dialect that work on values.

#include "Calculus.h"
#include "Common.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Where the part at the constant `position` starts; -1 for any other position.
static int64_t offsetOf(Value vector, ArrayRef<int64_t> position) {
  auto type = cast<VectorType>(vector.getType());
  if (sizeOf(type) == 0 ||
      llvm::any_of(position, [](int64_t i) { return i < 0; }))
    return -1;
  int64_t lane = 0;
  for (auto [index, stride] :
       llvm::zip(position, computeStrides(type.getShape())))
    lane += index * stride;
  return memberAt(type, lane).offset;
}

static int64_t offsetOf(Operation *op) {
  if (auto extract = dyn_cast<vector::ExtractOp>(op))
    return offsetOf(extract.getSource(), extract.getStaticPosition());
  auto insert = cast<vector::InsertOp>(op);
  return offsetOf(insert.getDest(), insert.getStaticPosition());
}

namespace {
struct FixedPart : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    if (auto insert = dyn_cast<vector::InsertOp>(op))
      return describeInsert(insert.getDest(), offsetOf(op),
                            insert.getValueToStore());
    return describeExtract(op->getOperand(0), offsetOf(op),
                           op->getResult(0).getType());
  }
};

struct DynamicLane : DynamicLaneRule {
  Parts parts(Operation *op) const override {
    if (auto insert = dyn_cast<vector::InsertOp>(op))
      return {insert.getDest(), op->getOperands().back(),
              insert.getValueToStore()};
    return {op->getOperand(0), op->getOperands().back(), {}};
  }
};

/// Repeats its operands until the result is full. Serves a list of elements,
/// and a broadcast that stretches no inner dimension.
struct Repeat : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    int64_t total = sizeOf(op->getResult(0).getType());
    auto broadcast = dyn_cast<vector::BroadcastOp>(op);
    if (total == 0 ||
        (broadcast && memberCount(broadcast.getSourceType()) > 1 &&
         !broadcast.computeBroadcastedUnitDims().empty()))
      return describeOpaque(op);
    Behavior behavior(Behavior::Kind::Move);
    int64_t size = sizeOf(op->getOperand(0).getType());
    for (int64_t index = 0; index < total / size; ++index)
      behavior.pieces.push_back({op->getOperand(index % op->getNumOperands()),
                                 0, index * size, size});
    return behavior;
  }
};

struct Shuffle : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto shuffle = cast<vector::ShuffleOp>(op);
    return describeShuffle(shuffle.getV1(), shuffle.getV2(), shuffle.getMask());
  }
};
} // namespace

static const Rule *findPartRule(Operation *op, SymbolTableCollection &) {
  if (offsetOf(op) >= 0)
    return ruleInstance<FixedPart>();
  bool hasIndex = op->getOperands().back().getType().isIndex();
  return hasIndex ? ruleInstance<DynamicLane>() : nullptr;
}

static const Rule *findReduction(Operation *op, SymbolTableCollection &) {
  auto reduction = cast<vector::ReductionOp>(op);
  if (!holdsFloat(reduction.getType()))
    return ruleInstance<IntegerMathRule>();
  if (reduction.getKind() == vector::CombiningKind::ADD)
    return reductionRule(Reduction::Sum);
  if (reduction.getKind() == vector::CombiningKind::MUL)
    return reductionRule(Reduction::Product);
  return reductionRule(Reduction::Extreme);
}

void autodiff::registerVectorRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, vector::VectorDialect *) {
    using namespace vector;
    attachFunction<Function::Fma, FMAOp>(context);
    attachRuleFinder<findPartRule, ExtractOp, InsertOp>(context);
    attachRuleFinder<findReduction, ReductionOp>(context);
    attachRule<Repeat, BroadcastOp, FromElementsOp>(context);
    attachRule<ReinterpretRule, BitCastOp, ShapeCastOp>(context);
    attachRule<Shuffle, ShuffleOp>(context);
    attachRule<InactiveRule, PrintOp>(context);
  });
}
