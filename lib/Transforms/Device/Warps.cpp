// Adds up what the lanes of a warp add to one address.
//
// Nothing is assumed about which lanes get there together. The code asks, and
// unless it is the whole warp, each lane adds for itself.

#include "Sums.h"

#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <numeric>

using namespace mlir;
using namespace mlir::autodiff;

/// A row of a block of unknown shape, which is most often 16 by 16.
static constexpr int64_t usualRow = 16;

/// Fewer lanes than this do not pay for their shuffles.
static constexpr int64_t minWidth = 4;

static bool hasWholeWarps(const Geometry &geometry) {
  int64_t threads = 1;
  for (std::optional<int64_t> size : geometry.block)
    threads *= std::clamp<int64_t>(size.value_or(warpSize), 0, warpSize);
  return threads >= warpSize;
}

std::optional<LaneGroups> autodiff::findLaneGroups(const ArrayAccess &sum,
                                                   KernelAccesses &accesses) {
  Indices &indices = accesses.indices;
  const Geometry &geometry = accesses.kernel.geometry;
  Polynomial x = indices.get({LaunchQuery::ThreadId, 0});
  if ((sum.scope != Scope::Grid && sum.scope != Scope::Block) ||
      !(sum.type.isF32() || sum.type.isF64()) || !hasWholeWarps(geometry) ||
      accesses.hasSignals ||
      (!x.constant() && indices.isNonNegative(x * -1, sum.op)))
    return std::nullopt;
  std::optional<int64_t> row = geometry.block[0];
  unsigned byRow = ByThreadY | ByThreadZ;
  LaneGroups groups{warpSize};
  for (OpOperand &operand : sum.op->getOpOperands().drop_front()) {
    unsigned variance = indices.varianceOf(operand.get());
    if ((variance & ByThreadX) != 0)
      return std::nullopt;
    if ((variance & byRow) != 0)
      groups.width = std::gcd(row.value_or(usualRow), warpSize);
    if ((variance & ~(ByBlock | (row ? byRow : 0))) == 0)
      continue;
    if (isa<MemRefType>(operand.get().getType()))
      return std::nullopt;
    groups.doubtful.push_back(operand.getOperandNumber());
  }
  return groups.width >= minWidth ? std::optional(groups) : std::nullopt;
}

namespace {
/// NVVM's intrinsics, for the lanes of `mask` or else for the whole warp.
struct WarpBuilder {
  Value word(int64_t value) const { return emitInteger(b, value, 32); }
  Value isEqual(Value x, Value y) const {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x, y);
  }

  /// For an i32 or an i64.
  Value shuffle(StringRef mode, Value bits, Value lane) const;
  Value shuffleFloat(StringRef mode, Value value, Value lane) const;
  Value sumOver(unsigned width, Value term) const;
  Value agreeWith(Value lane, ValueRange values) const;

  Emitter &b;
  Value mask = {};
};
} // namespace

Value WarpBuilder::shuffle(StringRef mode, Value bits, Value lane) const {
  Type i32 = b.getI32Type(), i64 = b.getI64Type();
  if (bits.getType() == i32)
    return emitNVVM(b, "shfl.sync." + mode + ".i32", i32,
                    {mask ? mask : word(-1), bits, lane, word(warpSize - 1)});
  auto lowHalfOf = [&](Value value) {
    return castInteger(b, shuffle(mode, castInteger(b, value, i32), lane), i64);
  };
  Value half = emitInteger(b, 32);
  Value low = lowHalfOf(bits);
  Value high = lowHalfOf(arith::ShRUIOp::create(b, bits, half));
  return arith::OrIOp::create(b, low, arith::ShLIOp::create(b, high, half));
}

Value WarpBuilder::shuffleFloat(StringRef mode, Value value, Value lane) const {
  Type type = value.getType();
  Value bits = arith::BitcastOp::create(
      b, b.getIntegerType(type.getIntOrFloatBitWidth()), value);
  return arith::BitcastOp::create(b, type, shuffle(mode, bits, lane));
}

Value WarpBuilder::sumOver(unsigned width, Value term) const {
  for (unsigned distance = width / 2; distance != 0; distance /= 2)
    term = emitSum(b, term, shuffleFloat("bfly", term, word(distance)));
  return term;
}

Value autodiff::sumIntoFirstLane(Emitter &b, Value term, Value lane,
                                 Value width) {
  Value one = emitInteger(b, 1);
  Value mask =
      arith::SubIOp::create(b, arith::ShLIOp::create(b, one, width), one);
  WarpBuilder warp{b, castInteger(b, mask, b.getI32Type())};
  for (int64_t distance = warpSize / 2; distance != 0; distance /= 2) {
    Value other = warp.shuffleFloat("down", term, warp.word(distance));
    Value exists = arith::CmpIOp::create(
        b, arith::CmpIPredicate::ult,
        arith::AddIOp::create(b, lane, emitInteger(b, distance)), width);
    term = arith::SelectOp::create(b, exists, emitSum(b, term, other), term);
  }
  return term;
}

/// Whether each lane has the indices or pointers that its `lane` has.
Value WarpBuilder::agreeWith(Value lane, ValueRange values) const {
  Value agrees = emitBool(b, true);
  for (Value value : values) {
    Value bits =
        value.getType().isIndex()
            ? castInteger(b, value, b.getI64Type())
            : LLVM::PtrToIntOp::create(b, b.getI64Type(), value).getResult();
    agrees = b.createOrFold<arith::AndIOp>(
        isEqual(bits, shuffle("idx", bits, lane)), agrees);
  }
  return emitNVVM(b, "vote.all.sync", b.getI1Type(), {word(-1), agrees});
}

void autodiff::sumOverLanes(AccumulateOp add, const LaneGroups &groups) {
  Emitter b(add.getLoc(), add);
  WarpBuilder warp{b};
  Value lane = emitNVVM(b, "read.ptx.sreg.laneid", b.getI32Type());
  Value leader = arith::AndIOp::create(
      b, lane, warp.word(-static_cast<int64_t>(groups.width)));
  Value together =
      warp.isEqual(emitNVVM(b, "activemask", b.getI32Type()), warp.word(-1));
  auto doubtful = llvm::map_to_vector(groups.doubtful, [&](unsigned position) {
    return add->getOperand(position);
  });
  if (!doubtful.empty())
    together = emitChoice(
        b, together, b.getI1Type(),
        [&] { return warp.agreeWith(leader, doubtful); },
        [&] { return emitBool(b, false); });
  Value term = add.getValue();
  add.getValueMutable().assign(emitChoice(
      b, together, term.getType(),
      [&] { return warp.sumOver(groups.width, term); }, [&] { return term; }));
  Value isLeader = warp.isEqual(lane, leader);
  Value adds =
      arith::SelectOp::create(b, together, isLeader, emitBool(b, true));
  emitIf(b, adds,
         [&] { add->moveBefore(b.getBlock(), b.getInsertionPoint()); });
}
