// Reads and writes of vectors in memrefs. A tangent moves by the same op on the
// shadow, and an adjoint by the opposite one.

#include "Vector.h"

#include "Structured/Structured.h"

#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

namespace {
/// How the lanes of an access lie in memory.
enum class Form : uint8_t {
  /// In a box, as for a load, a store or a transfer.
  Window,
  /// Those that the mask selects are adjacent.
  Packed,
  /// Each at its own offset.
  Scattered,
};

/// One dimension of a window.
struct Side {
  /// Which it is in the memory, and in the vector.
  unsigned ofMemory;
  int64_t ofVector;
  int64_t size;
  bool isInBounds;
};

/// The operands of any of these ops.
struct Access {
  explicit Access(Operation *op);

  VectorType type() const { return cast<VectorType>(value.getType()); }
  ShapedType memoryType() const { return cast<ShapedType>(memory.getType()); }
  /// Whether it moves one whole element of a memref of vectors.
  bool isOneElement() const {
    return !mask && type() == memoryType().getElementType();
  }
  /// Whether it moves all its lanes, and those are adjacent.
  bool isOneRow() const {
    return !mask && type().getRank() == 1 && sides.size() == 1 &&
           sides.front().isInBounds &&
           sides.front().ofMemory + 1 == indices.size() &&
           cast<MemRefType>(memory.getType()).isLastDimUnitStride();
  }

  Form form = Form::Window;
  bool isWrite;
  /// A `vector.load` or `vector.store`, whose adjoint uses those ops too.
  bool isPlain;
  Value memory, value, mask;
  /// What a read yields in the lanes that it leaves out.
  Value filler;
  Value offsets;
  SmallVector<Value> indices;
  /// In the order of the memory, which is also that of the mask.
  SmallVector<Side> sides;

private:
  void findSides(Operation *op);
};
} // namespace

Access::Access(Operation *op) {
  using namespace vector;
  llvm::TypeSwitch<Operation *>(op)
      .Case<CompressStoreOp, ExpandLoadOp, LoadOp, MaskedLoadOp, MaskedStoreOp,
            StoreOp, TransferReadOp, TransferWriteOp>([&](auto typed) {
        memory = typed.getBase();
        llvm::append_range(indices, typed.getIndices());
      })
      .Case<GatherOp, ScatterOp>([&](auto typed) {
        form = Form::Scattered;
        memory = typed.getBase();
        llvm::append_range(indices, typed.getOffsets());
        offsets = typed.getIndices();
      });
  llvm::TypeSwitch<Operation *>(op)
      .Case<CompressStoreOp, MaskedStoreOp, ScatterOp, TransferWriteOp>(
          [&](auto typed) {
            mask = typed.getMask();
            value = typed.getValueToStore();
          })
      .Case<ExpandLoadOp, GatherOp, MaskedLoadOp>([&](auto typed) {
        mask = typed.getMask();
        filler = typed.getPassThru();
      })
      .Case([&](TransferReadOp read) {
        mask = read.getMask();
        filler = read.getPadding();
      })
      .Case([&](StoreOp store) { value = store.getValueToStore(); });
  isWrite = static_cast<bool>(value);
  isPlain = isa<LoadOp, StoreOp>(op);
  if (!isWrite)
    value = op->getResult(0);
  if (isa<CompressStoreOp, ExpandLoadOp>(op))
    form = Form::Packed;
  if (form == Form::Window)
    findSides(op);
}

void Access::findSides(Operation *op) {
  auto transfer = dyn_cast<VectorTransferOpInterface>(op);
  int64_t rank =
      type().getRank() - llvm::size(shapeOf(memoryType().getElementType()));
  for (int64_t lane = 0; lane < rank; ++lane) {
    if (transfer && transfer.isBroadcastDim(lane))
      continue;
    unsigned own = transfer ? transfer.getPermutationMap().getDimPosition(lane)
                            : memoryType().getRank() - rank + lane;
    sides.push_back({own, lane, type().getDimSize(lane),
                     !transfer || transfer.isDimInBounds(lane)});
  }
  llvm::sort(sides, [](Side x, Side y) { return x.ofMemory < y.ofMemory; });
}

namespace {
/// Accesses the places of an Access in any memory of its type. The vectors that
/// it moves have a lane for each place, in the order of the memory.
class Places {
public:
  Places(Sweep &sweep, const Access &access);

  /// The lanes of the op's vector that meet `memory`; null if all do.
  Value lanesIn(Value memory) const;

  /// Adds a derivative of the op's vector to `shadow`.
  void accumulate(Value shadow, Derivative adjoint) const;

  /// The derivative of the op's vector in `shadow`, which is zero afterwards.
  Value take(Value shadow) const;

private:
  Value placesIn(Value memory) const;
  AffineMap map() const;
  ArrayAttr inBounds() const;
  Value read(Value memory) const;
  void write(Value memory, Value lanes) const;
  void addAtOnce(Value shadow, Value lanes) const {
    write(shadow, emitSum(b, read(shadow), lanes));
  }
  Places onlyLane(Value lane) const;
  Value areApart(Value memory) const;
  void addOneByOne(Value shadow, Value lanes) const;
  Value takeOneByOne(Value shadow) const;
  Value laneOf(Value vector, Value lane) const {
    return vector::ExtractOp::create(b, flattenLanes(b, vector),
                                     OpFoldResult(lane));
  }
  Value index(int64_t number) const {
    return arith::ConstantIndexOp::create(b, number);
  }

  Sweep &b;
  const Access &access;
  SmallVector<Value> indices;
  Value mask, offsets;
  VectorType type;
  /// Where each dimension of `type` is in the op's vector.
  Dimensions dimensions;
};
} // namespace

Places::Places(Sweep &sweep, const Access &access)
    : b(sweep), access(access), indices(sweep.primals(access.indices)),
      mask(access.mask ? sweep.primal(access.mask) : Value()),
      offsets(access.offsets ? sweep.primal(access.offsets) : Value()) {
  VectorType whole = access.type();
  for (Side side : access.sides)
    dimensions.push_back(side.ofVector);
  int64_t rest = access.form == Form::Window
                     ? llvm::size(shapeOf(access.memoryType().getElementType()))
                     : whole.getRank();
  dimensions.append(dimensionsFrom(whole.getRank() - rest, whole.getRank()));
  type = VectorType::get(
      llvm::map_to_vector(dimensions,
                          [&](int64_t each) { return whole.getDimSize(each); }),
      whole.getElementType());
}

/// Which lanes of `type` meet `memory`; null if all do.
Value Places::placesIn(Value memory) const {
  Value all =
      mask ? reshape(b, mask, withElement(type, b.getI1Type())) : Value();
  for (auto [number, side] : llvm::enumerate(access.sides)) {
    if (side.isInBounds)
      continue;
    Value room = b.createOrFold<arith::SubIOp>(
        b.createOrFold<memref::DimOp>(memory, side.ofMemory),
        indices[side.ofMemory]);
    Value inside = vector::CreateMaskOp::create(
        b, VectorType::get(side.size, b.getI1Type()), ValueRange(room));
    inside = spread(b, inside, static_cast<int64_t>(number), type.getShape());
    all = all ? b.createOrFold<arith::AndIOp>(all, inside) : inside;
  }
  return all;
}

Value Places::lanesIn(Value memory) const {
  Value places = placesIn(memory);
  return places ? spread(b, places, dimensions, access.type().getShape())
                : Value();
}

AffineMap Places::map() const {
  auto results = llvm::map_to_vector(access.sides, [&](Side side) {
    return b.getAffineDimExpr(side.ofMemory);
  });
  return AffineMap::get(indices.size(), 0, results, b.getContext());
}

ArrayAttr Places::inBounds() const {
  return b.getBoolArrayAttr(llvm::map_to_vector(
      access.sides, [](Side side) { return side.isInBounds; }));
}

Value Places::read(Value memory) const {
  if (access.isPlain)
    return vector::LoadOp::create(b, type, memory, indices);
  if (access.form == Form::Packed)
    return vector::ExpandLoadOp::create(b, type, memory, indices, mask,
                                        emitZero(b, type));
  if (access.form == Form::Scattered)
    return vector::GatherOp::create(b, type, memory, indices, offsets, mask,
                                    emitZero(b, type));
  return vector::TransferReadOp::create(
      b, type, memory, indices, map(),
      emitZero(b, access.memoryType().getElementType()), mask, inBounds());
}

void Places::write(Value memory, Value lanes) const {
  if (access.isPlain)
    vector::StoreOp::create(b, lanes, memory, indices);
  else if (access.form == Form::Packed)
    // The builder without this attribute swaps the mask and the lanes.
    vector::CompressStoreOp::create(b, memory, indices, mask, lanes,
                                    /*alignment=*/IntegerAttr());
  else if (access.form == Form::Scattered)
    vector::ScatterOp::create(b, Type(), memory, indices, offsets, mask, lanes);
  else
    vector::TransferWriteOp::create(
        b, lanes, memory, indices, AffineMapAttr::get(map()), mask, inBounds());
}

/// One of the scattered places.
Places Places::onlyLane(Value lane) const {
  Places one = *this;
  one.type = VectorType::get(1, type.getElementType());
  one.mask = flattenLanes(b, laneOf(mask, lane));
  one.offsets = flattenLanes(b, laneOf(offsets, lane));
  return one;
}

/// Whether no two lanes of a window are one element, as they may be in a view
/// that repeats its memory. That is so if each stride clears all smaller ones.
Value Places::areApart(Value memory) const {
  auto layout = cast<MemRefType>(memory.getType());
  Value all = emitBool(b, true);
  if (layout.getLayout().isIdentity() || !layout.isStrided())
    return all;
  auto known = layout.getStridesAndOffset().first;
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memory);
  SmallVector<std::pair<Value, int64_t>> steps;
  for (Side side : access.sides) {
    Value stride = ShapedType::isDynamic(known[side.ofMemory])
                       ? metadata.getStrides()[side.ofMemory]
                       : index(known[side.ofMemory]);
    Value negated = b.createOrFold<arith::SubIOp>(index(0), stride);
    if (side.size > 1)
      steps.emplace_back(b.createOrFold<arith::MaxSIOp>(stride, negated),
                         side.size - 1);
  }
  auto exceeds = [&](Value x, Value y) {
    return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sgt, x, y);
  };
  for (const auto &step : steps) {
    Value span = index(0);
    for (const auto &other : steps) {
      Value reach = b.createOrFold<arith::MulIOp>(
          other.first, index(&other == &step ? 0 : other.second));
      span = b.createOrFold<arith::AddIOp>(
          span, b.createOrFold<arith::SelectOp>(
                    exceeds(other.first, step.first), index(0), reach));
    }
    all = b.createOrFold<arith::AndIOp>(all, exceeds(step.first, span));
  }
  return all;
}

/// For lanes that may share a place.
void Places::addOneByOne(Value shadow, Value lanes) const {
  Value places = access.form == Form::Window ? placesIn(shadow) : Value();
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  emitLoop(b, emitInteger(b, type.getNumElements()), [&](Value counter) {
    Value lane = castInteger(b, counter, b.getIndexType());
    Value term = laneOf(lanes, lane);
    if (access.form == Form::Scattered)
      return onlyLane(lane).addAtOnce(shadow, flattenLanes(b, term));
    SmallVector<Value> place = indices;
    for (auto [side, stride] : llvm::zip(access.sides, strides)) {
      Value step = b.createOrFold<arith::RemUIOp>(
          b.createOrFold<arith::DivUIOp>(lane, index(stride)),
          index(side.size));
      place[side.ofMemory] =
          b.createOrFold<arith::AddIOp>(place[side.ofMemory], step);
    }
    emitIf(b, places ? laneOf(places, lane) : Value(),
           [&] { AccumulateOp::create(b, term, shadow, place, nullptr); });
  });
}

void Places::accumulate(Value shadow, Derivative adjoint) const {
  Value lanes = b.valueOf(sumLanes(b, adjoint, dimensions, type), type);
  if (access.form == Form::Packed)
    return addAtOnce(shadow, lanes);
  Value isApart = access.form == Form::Scattered || dimensions.empty()
                      ? emitBool(b, false)
                      : areApart(shadow);
  if (std::optional<int64_t> known = getConstantIntValue(isApart))
    return *known != 0 ? addAtOnce(shadow, lanes) : addOneByOne(shadow, lanes);
  emitIf(
      b, isApart, [&] { addAtOnce(shadow, lanes); },
      [&] { addOneByOne(shadow, lanes); });
}

/// Of the lanes that a scatter writes to one place, the last stays.
Value Places::takeOneByOne(Value shadow) const {
  Value last = index(type.getNumElements() - 1);
  auto step = [&](OpBuilder &inside, Location, Value counter,
                  ValueRange taken) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(inside.getBlock());
    Value lane = arith::SubIOp::create(b, last, counter);
    Places one = onlyLane(lane);
    Value adjoint = reshape(b, one.read(shadow), type.getElementType());
    one.write(shadow, emitZero(b, one.type));
    Value more =
        vector::InsertOp::create(b, adjoint, taken.front(), OpFoldResult(lane));
    scf::YieldOp::create(b, more);
  };
  Value zero = index(0), count = index(type.getNumElements()), one = index(1);
  Value none = flattenLanes(b, emitZero(b, type));
  auto loop = scf::ForOp::create(b, zero, count, one, none, step);
  return reshape(b, loop.getResult(0), type);
}

Value Places::take(Value shadow) const {
  if (access.form == Form::Scattered)
    return takeOneByOne(shadow);
  Value lanes = read(shadow);
  write(shadow, emitZero(b, type));
  return spread(b, lanes, dimensions, access.type().getShape());
}

/// Emits `op` on `shadow`, with `lanes` as what it writes or fills in.
static Operation *repeatOnShadow(Sweep &sweep, Operation *op,
                                 const Access &access, Value shadow,
                                 Value lanes) {
  Operation *copy = sweep.clone(*op);
  copy->setOperands(sweep.primals(op->getOperands()));
  copy->replaceUsesOfWith(sweep.primal(access.memory), shadow);
  // By position, since integers to write may also be the offsets.
  bool isFirst = isa<vector::StoreOp, vector::TransferWriteOp>(op);
  if (auto read = dyn_cast<vector::TransferReadOp>(copy))
    read.getPaddingMutable().assign(lanes);
  else if (lanes)
    copy->setOperand(isFirst ? 0 : op->getNumOperands() - 1, lanes);
  // A caller's shadow need not be as well aligned as its primal is.
  copy->removeAttr("alignment");
  return copy;
}

/// Integers in vectors have no shadow, and carry no derivative.
static LogicalResult checkLanes(Operation *op, Sweep &sweep, Value value) {
  if (holdsFloat(value.getType()) ||
      !(sweep.isActive(value) || sweep.needsShadow(value)))
    return success();
  return sweep.program().error(op)
         << "cannot differentiate this access of integers that hold active "
            "floats or addresses; access the data with its own type";
}

static Behavior describeAccess(Operation *op) {
  Access access(op);
  Behavior behavior(access.isWrite ? Kind::Store : Kind::Load);
  behavior.address = access.memory;
  behavior.value = access.value;
  behavior.isInteger = true;
  behavior.isExact = access.isOneElement();
  llvm::append_range(behavior.indices, access.indices);
  // A Store of floats would be taken to cover one known place.
  if (access.isWrite && !behavior.isExact && holdsFloat(access.type())) {
    behavior.kind = Kind::Arrays;
    behavior.isExact = access.isOneRow();
    behavior.arrays.push_back({access.memory, access.type().getElementType(),
                               /*isScalar=*/false, /*isWritten=*/true});
  }
  return behavior;
}

namespace {
template <typename Base>
struct Described : Base {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeAccess(op);
  }
};

struct ReadRule : Described<Rule> {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Access access(op);
    if (failed(checkLanes(op, sweep, access.value)))
      return failure();
    sweep.clonePrimal(op);
    if (sweep.hasTangents())
      sweep.setTangent(access.value, tangent(op, access, sweep));
    return success();
  }

  static Derivative tangent(Operation *op, const Access &access,
                            ForwardSweep &sweep) {
    Value lanes = Places(sweep, access).lanesIn(sweep.primal(access.memory));
    Derivative read;
    if (sweep.needsShadow(access.memory)) {
      ShadowMemory shadow = sweep.locate(access.memory);
      Value zero =
          access.filler ? emitZero(sweep, access.filler.getType()) : Value();
      auto repeat = [&] {
        return repeatOnShadow(sweep, op, access, shadow.pointer, zero)
            ->getResult(0);
      };
      Value value = emitChoice(sweep, shadow.exists, access.type(), repeat,
                               [&] { return emitZero(sweep, access.type()); });
      read = sweep.restrict({value, shadow.exists}, lanes);
      read.isMasked = true;
    }
    if (!lanes)
      return read;
    int64_t rank = access.type().getRank();
    Dimensions own = dimensionsFrom(
        rank - llvm::size(shapeOf(access.filler.getType())), rank);
    Derivative filled = spreadLanes(sweep, sweep.tangent(access.filler), own,
                                    access.type().getShape());
    return sweep.sum(read, outside(sweep, filled, lanes), access.value);
  }

  static Derivative outside(Sweep &sweep, Derivative derivative, Value lanes) {
    if (!derivative)
      return {};
    return sweep.restrict(derivative, sweep.createOrFold<arith::CmpIOp>(
                                          arith::CmpIPredicate::eq, lanes,
                                          emitZero(sweep, lanes.getType())));
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Access access(op);
    Derivative adjoint = sweep.take(access.value);
    if (!adjoint)
      return;
    Places places(sweep, access);
    if (access.filler && sweep.isActive(access.filler))
      if (Value lanes = places.lanesIn(sweep.primal(access.memory)))
        sweep.accumulate(access.filler,
                         undoBroadcast(sweep, outside(sweep, adjoint, lanes),
                                       access.filler.getType()));
    if (!sweep.needsShadow(access.memory))
      return;
    ShadowMemory shadow = sweep.locate(access.memory);
    emitIf(sweep, shadow.exists,
           [&] { places.accumulate(shadow.pointer, adjoint); });
  }

  unsigned cost(Operation *) const override { return 5; }
};

struct WriteRule : Described<Rule> {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Access access(op);
    if (failed(checkLanes(op, sweep, access.value)))
      return failure();
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    ShadowMemory shadow = sweep.locate(access.memory);
    emitIf(sweep, shadow.exists, [&] {
      repeatOnShadow(sweep, op, access, shadow.pointer,
                     sweep.valueOf(sweep.tangent(access.value), access.type()));
    });
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Access access(op);
    Places places(sweep, access);
    ShadowMemory shadow = sweep.locate(access.memory);
    Value value = emitChoice(
        sweep, shadow.exists, access.type(),
        [&] { return places.take(shadow.pointer); },
        [&] { return emitZero(sweep, access.type()); });
    if (!sweep.isActive(access.value))
      return;
    Derivative adjoint =
        sweep.restrict({value, shadow.exists}, places.lanesIn(shadow.pointer));
    adjoint.isMasked = true;
    sweep.accumulate(access.value, adjoint);
  }
};
} // namespace

const Rule *autodiff::findVectorAccessRule(Operation *op,
                                           SymbolTableCollection &) {
  Access access(op);
  auto memref = dyn_cast<MemRefType>(access.memory.getType());
  if (hasScalableVectors(op))
    return nullptr;
  if (!memref)
    return findTensorTransferRule(op);
  if (access.isOneElement())
    return access.isWrite ? ruleInstance<Described<StoreRule>>()
                          : ruleInstance<Described<LoadRule>>();
  // A transfer may also read the bits of the elements as another type.
  Type element = memref.getElementType();
  ArrayRef<int64_t> inner = shapeOf(element);
  if (getElementTypeOrSelf(element) != access.type().getElementType() ||
      access.type().getShape().take_back(inner.size()) != inner ||
      (isa<VectorType>(element) && !memref.getLayout().isIdentity()))
    return nullptr;
  return access.isWrite ? ruleInstance<WriteRule>() : ruleInstance<ReadRule>();
}
