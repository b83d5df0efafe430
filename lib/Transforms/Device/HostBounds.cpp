#include "HostBounds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The most values that are looked at for one launch.
static constexpr unsigned maxValues = 1000;

Value HostBounds::wide(Value value) {
  return castInteger(b, value, b.getI64Type(), /*isSigned=*/true);
}

HostBounds::Range HostBounds::hullOf(ArrayRef<Value> values) {
  Range hull{values.front(), values.front()};
  for (Value value : values.drop_front())
    hull = {apply<arith::MinSIOp>(hull.low, value),
            apply<arith::MaxSIOp>(hull.high, value)};
  return hull;
}

/// For an op that is monotonic in each operand.
template <typename Op>
HostBounds::Range HostBounds::ofCorners(Range x, Range y) {
  return hullOf({apply<Op>(x.low, y.low), apply<Op>(x.low, y.high),
                 apply<Op>(x.high, y.low), apply<Op>(x.high, y.high)});
}

HostBounds::Range HostBounds::rangeOf(LaunchQuery query) {
  auto sizeAlong = [&](gpu::KernelDim3 sizes) {
    return wide(std::array{sizes.x, sizes.y, sizes.z}[query.axis]);
  };
  auto op = cast<gpu::LaunchFuncOp>(launch);
  bool isOfGrid =
      query.kind == LaunchQuery::BlockId || query.kind == LaunchQuery::GridSize;
  Value size = sizeAlong(isOfGrid ? op.getGridSizeOperandValues()
                                  : op.getBlockSizeOperandValues());
  if (query.kind == LaunchQuery::GlobalId)
    size = apply<arith::MulIOp>(size, sizeAlong(op.getGridSizeOperandValues()));
  if (query.kind == LaunchQuery::BlockSize ||
      query.kind == LaunchQuery::GridSize)
    return {size, size};
  return {emitInteger(b, 0), apply<arith::SubIOp>(size, emitInteger(b, 1))};
}

Value HostBounds::countThreads() {
  Value threads = emitInteger(b, 1);
  for (unsigned axis : llvm::seq(numAxes))
    for (auto kind : {LaunchQuery::BlockSize, LaunchQuery::GridSize})
      threads = apply<arith::MulIOp>(rangeOf({kind, axis}).high, threads);
  return threads;
}

Value HostBounds::repeat(Value value) {
  value = kernel.resolve(value);
  if (std::optional<unsigned> position = kernel.positionOf(value))
    return cast<gpu::LaunchFuncOp>(launch).getKernelOperand(*position);
  Operation *op = value.getDefiningOp();
  if (!repeated.try_emplace(value).second || repeated.size() > maxValues ||
      !op || op->getNumResults() != 1 || !isPure(op) ||
      !(isa<arith::ArithDialect>(op->getDialect()) || isa<memref::DimOp>(op)))
    return repeated.lookup(value);
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    Value known = repeat(operand);
    if (!known)
      return {};
    operands.map(operand, known);
  }
  return repeated[value] = b.clone(*op, operands)->getResult(0);
}

std::optional<HostBounds::Range> HostBounds::ofChoice(Value then,
                                                      Value otherwise) {

  std::optional<Range> x = rangeOf(then), y = rangeOf(otherwise);
  if (!x || !y)
    return std::nullopt;
  return hullOf({x->low, x->high, y->low, y->high});
}

std::optional<HostBounds::Range> HostBounds::ofArithmetic(Operation *op) {
  using namespace arith;
  if (isa<IndexCastOp, IndexCastUIOp, ExtSIOp, ExtUIOp, TruncIOp>(op))
    return op->getOperand(0).getType().isInteger(1)
               ? Range{emitInteger(b, isa<ExtSIOp, IndexCastOp>(op) ? -1 : 0),
                       emitInteger(b, 1)}
               : rangeOf(op->getOperand(0));
  if (op->getNumOperands() != 2)
    return std::nullopt;
  std::optional<Range> x = rangeOf(op->getOperand(0));
  std::optional<Range> y = rangeOf(op->getOperand(1));
  if (y && isa<RemUIOp>(op))
    return Range{emitInteger(b, 0), y->high};
  // A minimum limits even what comes from memory.
  if (isa<MinSIOp, MinUIOp>(op) && x.has_value() != y.has_value())
    return Range{emitInteger(b, isa<MinSIOp>(op) ? INT32_MIN : 0),
                 (x ? x : y)->high};
  if (!x || !y)
    return std::nullopt;
  if (isa<AddIOp>(op))
    return ofCorners<AddIOp>(*x, *y);
  if (isa<SubIOp>(op))
    return ofCorners<SubIOp>(*x, *y);
  if (isa<MulIOp>(op))
    return ofCorners<MulIOp>(*x, *y);
  if (isa<MinSIOp, MinUIOp>(op))
    return ofCorners<MinSIOp>(*x, *y);
  if (isa<MaxSIOp, MaxUIOp>(op))
    return ofCorners<MaxSIOp>(*x, *y);
  if (!isa<DivSIOp, DivUIOp, CeilDivSIOp, CeilDivUIOp, FloorDivSIOp>(op))
    return std::nullopt;
  // The host must not trap where the kernel would not get to the division.
  Value one = emitInteger(b, 1);
  Range quotient = ofCorners<DivSIOp>(
      *x, {apply<MaxSIOp>(y->low, one), apply<MaxSIOp>(y->high, one)});
  return Range{apply<SubIOp>(quotient.low, one),
               apply<AddIOp>(quotient.high, one)};
}

std::optional<HostBounds::Range> HostBounds::ofDefinition(Value value) {
  if (Value same = repeat(value))
    return hullOf(wide(same));
  if (scf::ForOp loop = scf::getForInductionVarOwner(value);
      loop && loop.getInductionVar() == value)
    return ofChoice(loop.getLowerBound(), loop.getUpperBound());
  auto result = dyn_cast<OpResult>(value);
  if (!result)
    return std::nullopt;
  Operation *op = result.getOwner();
  if (std::optional<LaunchQuery> query = LaunchQuery::of(op))
    return rangeOf(*query);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return ofChoice(branch.thenYield().getOperand(result.getResultNumber()),
                    branch.elseYield().getOperand(result.getResultNumber()));
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return ofChoice(select.getTrueValue(), select.getFalseValue());
  return ofArithmetic(op);
}

std::optional<HostBounds::Range> HostBounds::rangeOf(Value value) {
  value = kernel.resolve(value);
  if (!ranges.try_emplace(value).second || ranges.size() > maxValues ||
      !value.getType().isIntOrIndex())
    return ranges.lookup(value);
  std::optional<Range> range = ofDefinition(value);
  return ranges[value] = range;
}

Value HostBounds::ofSize(Value size) {
  std::optional<Range> range = rangeOf(size);
  return range ? apply<arith::MaxSIOp>(range->high, emitInteger(b, 0))
               : Value();
}

Value HostBounds::ofTrips(Operation *op) {
  if (isa<scf::IfOp, scf::IndexSwitchOp>(op))
    return emitInteger(b, 1);
  // Synthesis counts from zero.
  auto loop = dyn_cast<scf::ForOp>(op);
  return loop && isZeroInteger(loop.getLowerBound())
             ? ofSize(loop.getUpperBound())
             : Value();
}
