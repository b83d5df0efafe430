// A shuffle reads from another lane, and its adjoint must go back there. No
// lane can write to another, so each looks for the lanes that have read it.
// Which lane a read has reached, with all its clamps and widths, is found by
// shuffling the lanes' numbers in the same way.

#include "Threads.h"

#include "EnzymeMLIR/Rules/Registration.h"
#include "EnzymeMLIR/Rules/Sweeps.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

using gpu::ShuffleMode;
using Predicate = arith::CmpIPredicate;

/// NVVM's names of the modes.
static constexpr std::array<std::pair<ShuffleMode, StringLiteral>, 4> modes{
    {{ShuffleMode::XOR, "bfly"},
     {ShuffleMode::UP, "up"},
     {ShuffleMode::DOWN, "down"},
     {ShuffleMode::IDX, "idx"}}};

/// The name of the mode of a shuffle of NVVM. The plugin spells that of a
/// double, for which there is no intrinsic, as a call.
static std::string nvvmModeOf(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallOp>(op)) {
    StringRef name = call.getCallee().value_or("");
    return name.consume_front("__enzyme_shfl.") ? name.str() : "";
  }
  StringRef name = nvvmName(op);
  if (name.consume_front("shfl.sync."))
    return name.split('.').first.str();
  if (name != "shfl.sync")
    return "";
  // As in `#nvvm<shfl_kind down>`.
  std::string kind;
  llvm::raw_string_ostream(kind) << op->getAttr("kind");
  return StringRef(kind).rsplit(' ').second.drop_back().str();
}

static std::optional<ShuffleMode> modeOf(Operation *op) {
  if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op))
    return shuffle.getMode();
  std::string name = nvvmModeOf(op);
  for (auto [mode, known] : modes)
    if (name == known && op->getNumOperands() == 4 && op->getNumResults() == 1)
      return mode;
  return std::nullopt;
}

/// The offset comes next.
static unsigned positionOfValue(Operation *op) {
  return isa<gpu::ShuffleOp>(op) ? 0 : 1;
}

namespace {
/// The lanes that take part in a shuffle, as one of them sees them.
class Warp {
public:
  Warp(Operation *op, ReverseSweep &sweep);

  /// The lane that this one has read.
  Value source() const;
  /// The only other lane that can have read this one, if all have one offset.
  Value reader() const;
  /// `other`, or this lane if that takes no part.
  Value ifPresent(Value other) const;
  Value read(Value value, Value other) const;
  /// Whether all 32 lanes take part.
  Value isWhole() const;

  Value lane, size;

private:
  Value readDouble(Value value, Value other) const;

  Operation *op;
  Emitter &b;
  SmallVector<Value> operands;
  /// A bit for each lane that takes part; null in the gpu dialect.
  Value present;
};

struct ShuffleRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Behavior::Kind::Arrays;
  }
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};
} // namespace

Warp::Warp(Operation *op, ReverseSweep &sweep) : op(op), b(sweep) {
  for (auto [index, operand] : llvm::enumerate(op->getOperands()))
    operands.push_back(index == positionOfValue(op) ? Value()
                                                    : sweep.primal(operand));
  Type word = b.getI32Type();
  if (isa<gpu::ShuffleOp>(op)) {
    lane = castInteger(b, gpu::LaneIdOp::create(b, IntegerAttr()), word);
    size = operands[2];
    return;
  }
  lane = emitNVVM(b, "read.ptx.sreg.laneid", word);
  size = emitInteger(b, warpSize, 32);
  // A mask may name lanes that have exited, or that the block does not have.
  present =
      emitNVVM(b, "vote.ballot.sync", word, {operands[0], emitBool(b, true)});
}

Value Warp::source() const {
  if (present)
    return emitNVVM(b, "shfl.sync." + nvvmModeOf(op) + ".i32", lane.getType(),
                    {operands[0], lane, operands[2], operands[3]});
  auto again = gpu::ShuffleOp::create(b, lane, operands[1], size,
                                      cast<gpu::ShuffleOp>(op).getMode());
  return arith::SelectOp::create(b, again.getValid(), again.getShuffleResult(),
                                 lane);
}

Value Warp::reader() const {
  Value offset = operands[positionOfValue(op) + 1], other;
  if (modeOf(op) == ShuffleMode::XOR)
    other = arith::XOrIOp::create(b, lane, offset);
  else if (modeOf(op) == ShuffleMode::UP)
    other = arith::AddIOp::create(b, lane, offset);
  else
    other = arith::SubIOp::create(b, lane, offset);
  if (!present)
    return other;
  return arith::AndIOp::create(b, other, emitInteger(b, warpSize - 1, 32));
}

Value Warp::ifPresent(Value other) const {
  Value isPresent =
      present ? castInteger(b, arith::ShRUIOp::create(b, present, other),
                            b.getI1Type())
              : arith::CmpIOp::create(b, Predicate::ult, other, size);
  return arith::SelectOp::create(b, isPresent, other, lane);
}

Value Warp::isWhole() const {
  return b.createOrFold<arith::CmpIOp>(
      Predicate::eq, present ? present : size,
      emitInteger(b, present ? -1 : warpSize, 32));
}

Value Warp::readDouble(Value value, Value other) const {
  Type wide = b.getI64Type();
  Value bits = arith::BitcastOp::create(b, wide, value);
  auto half = [&](Value low) {
    return castInteger(b, read(castInteger(b, low, b.getI32Type()), other),
                       wide);
  };
  Value shift = emitInteger(b, 32), low = half(bits);
  Value high = half(arith::ShRUIOp::create(b, bits, shift));
  bits = arith::OrIOp::create(b, low, arith::ShLIOp::create(b, high, shift));
  return arith::BitcastOp::create(b, value.getType(), bits);
}

Value Warp::read(Value value, Value other) const {
  if (!present)
    return gpu::ShuffleOp::create(b, value, other, size, ShuffleMode::IDX)
        .getShuffleResult();
  Type type = value.getType();
  if (type.isF64())
    return readDouble(value, other);
  return emitNVVM(
      b, type.isF32() ? "shfl.sync.idx.f32" : "shfl.sync.idx.i32", type,
      {operands[0], value, other, emitInteger(b, warpSize - 1, 32)});
}

LogicalResult ShuffleRule::forward(Operation *op, ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  Value value = op->getOperand(positionOfValue(op));
  if (!sweep.hasTangents() || !sweep.tangent(value))
    return success();
  SmallVector<Value> operands = sweep.primals(op->getOperands());
  operands[positionOfValue(op)] =
      sweep.valueOf(sweep.tangent(value), value.getType());
  sweep.setTangent(op->getResult(0), {sweep.repeat(op, operands), {}});
  return success();
}

/// Adds up what `receive` gives for each lane of the warp.
static Derivative sumOverLanes(ReverseSweep &sweep, const Warp &warp, Value of,
                               Derivative own,
                               function_ref<Derivative(Value)> receive) {
  SmallVector<Value> flat;
  sweep.flattenDerivative(own, of.getType(), flat);
  auto loop = scf::ForOp::create(
      sweep, emitInteger(sweep, 0, 32), warp.size, emitInteger(sweep, 1, 32),
      flat, [&](OpBuilder &, Location, Value other, ValueRange carried) {
        Derivative total =
            sweep.sum(Sweep::takeDerivative(carried), receive(other), of);
        SmallVector<Value> next;
        sweep.flattenDerivative(total, of.getType(), next);
        scf::YieldOp::create(sweep, next);
      });
  ValueRange results = loop.getResults();
  return Sweep::takeDerivative(results);
}

/// If all lanes of each segment read the same scalar, the bits of a lane's
/// number that tell its segment.
static std::optional<int64_t> segmentsOfBroadcast(Operation *op,
                                                  const Program &program) {
  Value value = op->getOperand(positionOfValue(op));
  Value index = op->getOperand(positionOfValue(op) + 1);
  if (modeOf(op) != ShuffleMode::IDX || !isa<FloatType>(value.getType()) ||
      variationOf(index, program) != Variation::None)
    return std::nullopt;
  if (isa<gpu::ShuffleOp>(op))
    return 0;
  std::optional<int64_t> clamp = getConstantIntValue(op->getOperand(3));
  if (!clamp || (*clamp & (warpSize - 1)) != warpSize - 1)
    return std::nullopt;
  return *clamp >> 8;
}

/// Gives the lane `source` the sum of its segment. Only a sum that is not zero
/// can matter, which stands in for the guards.
static Derivative sumOverSegment(ReverseSweep &sweep, const Warp &warp,
                                 int64_t segments, Value source, Value term) {
  for (int64_t step = 1; step < warpSize; step *= 2) {
    if ((step & segments) != 0)
      continue;
    Value other =
        arith::XOrIOp::create(sweep, warp.lane, emitInteger(sweep, step, 32));
    term = emitSum(sweep, term, warp.read(term, other));
  }
  Value matters = arith::CmpFOp::create(sweep, arith::CmpFPredicate::UNE, term,
                                        emitZero(sweep, term.getType()));
  Value isSource =
      arith::CmpIOp::create(sweep, Predicate::eq, source, warp.lane);
  return {term, arith::AndIOp::create(sweep, matters, isSource)};
}

static Derivative choose(ReverseSweep &sweep, Value condition, Type type,
                         function_ref<Derivative()> then,
                         function_ref<Derivative()> otherwise) {
  auto side = [&](function_ref<Derivative()> emit) {
    return [&, emit](OpBuilder &, Location) {
      SmallVector<Value> flat;
      sweep.flattenDerivative(emit(), type, flat);
      scf::YieldOp::create(sweep, flat);
    };
  };
  ValueRange results =
      scf::IfOp::create(sweep, condition, side(then), side(otherwise))
          .getResults();
  return Sweep::takeDerivative(results);
}

void ShuffleRule::reverse(Operation *op, ReverseSweep &sweep) const {
  Value value = op->getOperand(positionOfValue(op)), result = op->getResult(0);
  Derivative taken = sweep.take(result);
  if (!taken)
    return;
  SmallVector<Value> flat;
  sweep.flattenDerivative(taken, result.getType(), flat);
  Value adjoint = flat[0];
  if (result.getType() != value.getType())
    adjoint = extractBytes(sweep, adjoint, 0, value.getType());
  Warp warp(op, sweep);
  Value source = warp.source();
  Value addressee = sweep.createOrFold<arith::SelectOp>(
      flat[1], source, emitInteger(sweep, -1, 32));
  auto compare = [&](Predicate predicate, Value other) -> Value {
    return arith::CmpIOp::create(sweep, predicate, other, warp.lane);
  };
  auto receive = [&](Value other) {
    other = warp.ifPresent(other);
    Value isMine = compare(Predicate::eq, warp.read(addressee, other));
    Value sent = warp.read(adjoint, other);
    return Derivative{sent, arith::AndIOp::create(
                                sweep, isMine, compare(Predicate::ne, other))};
  };
  Derivative own{adjoint, compare(Predicate::eq, addressee)};
  Value offset = op->getOperand(positionOfValue(op) + 1);
  if (modeOf(op) != ShuffleMode::IDX &&
      variationOf(offset, sweep.program()) == Variation::None)
    return sweep.accumulate(value,
                            sweep.sum(own, receive(warp.reader()), value));
  auto byLanes = [&] { return sumOverLanes(sweep, warp, value, own, receive); };
  std::optional<int64_t> segments = segmentsOfBroadcast(op, sweep.program());
  auto bySegments = [&] {
    return sumOverSegment(sweep, warp, segments.value_or(0), source, adjoint);
  };
  sweep.accumulate(value, segments
                              ? choose(sweep, warp.isWhole(), value.getType(),
                                       bySegments, byLanes)
                              : byLanes());
}

const Rule *autodiff::findShuffleRule(Operation *op, SymbolTableCollection &) {
  if (!modeOf(op))
    return nullptr;
  Type type = op->getOperand(positionOfValue(op)).getType();
  if (!holdsFloat(type))
    return ruleInstance<ExchangedIntegerRule>();
  return isa<gpu::ShuffleOp>(op) || type.isF32() || type.isF64()
             ? ruleInstance<ShuffleRule>()
             : nullptr;
}
