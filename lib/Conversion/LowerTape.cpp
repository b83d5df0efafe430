// Lowers the ops on tapes. A tape becomes a pointer to its fields.

#include "Lowering.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8;

/// The fields of a wider record would not fit in registers all at once, so each
/// is stored where it is made, and loaded where it is needed.
static constexpr size_t maxFieldsAtOnce = 8;

namespace {
/// Where the fields of a record lie: the best aligned ones first, so that none
/// needs padding.
class RecordLayout {
public:
  RecordLayout(TypeRange fields, const AliasScopes *scopes,
               TapeStorage storage);

  int64_t bytes() const { return total; }

  /// The bytes of the tape of a loop nest, or too many if that overflows.
  Value tapeBytes(Emitter &b, ValueRange sizes, bool mayOverflow) const;

  /// `address(offset, size)` says where a field of that offset and size is.
  using Address = function_ref<Value(int64_t, int64_t)>;
  /// Each access goes before its entry of `places`.
  void write(Emitter &b, ValueRange values, ArrayRef<Operation *> places,
             Address address) const;
  void read(Emitter &b, ValueRange results, ArrayRef<Operation *> places,
            Address address) const;

private:
  SmallVector<Member> members;
  int64_t total = 0;
  const AliasScopes *scopes;
};
} // namespace

/// A vector of any rank is saved as one row, which needs no padding.
static Type flatten(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  if (!vector || vector.isScalable())
    return type;
  return VectorType::get(vector.getNumElements(), vector.getElementType());
}

Type autodiff::storageType(Type type) {
  type = flatten(type);
  if (isa<TapeType, ArenaType>(type))
    return LLVM::LLVMPointerType::get(type.getContext());
  if (auto memref = dyn_cast<MemRefType>(type);
      memref && spaceOf(type) != Space::Generic)
    type = MemRefType(MemRefType::Builder(memref).setMemorySpace(
        Builder(type.getContext())
            .getI64IntegerAttr(static_cast<int64_t>(spaceOf(type)))));
  // LLVM does not vectorize accesses to single bits.
  if (type.isInteger(1))
    return IntegerType::get(type.getContext(), 8);
  Type converted = LLVM::isCompatibleType(type)
                       ? type
                       : LLVMTypeConverter(type.getContext()).convertType(type);
  return converted && sizeOf(converted) != 0 && !isa<UnrankedMemRefType>(type)
             ? converted
             : Type();
}

static Value convert(Emitter &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().isSignlessIntOrIndex() && type.isSignlessIntOrIndex())
    return castInteger(b, value, type);
  // An outer request can differentiate these ops, unlike a cast.
  if (isa<ComplexType>(value.getType()) || isa<ComplexType>(type)) {
    Value pair = emitZero(b, type);
    forEachScalar(type, [&](Member part) {
      pair = insertBytes(b, pair, part.offset,
                         extractBytes(b, value, part.offset, part.type));
    });
    return pair;
  }
  if (Type row = flatten(value.getType()); row != value.getType())
    return convert(b, vector::ShapeCastOp::create(b, row, value), type);
  if (Type row = flatten(type); row != type)
    return vector::ShapeCastOp::create(b, type, convert(b, value, row));
  return castHandle(b, value, type);
}

Value autodiff::toStorage(Emitter &b, Value value) {
  return convert(b, value, storageType(value.getType()));
}

Value autodiff::fromStorage(Emitter &b, Value value, Type type) {
  return convert(b, value, type);
}

static unsigned alignmentOf(Type type) { return std::min(alignOf(type), word); }

RecordLayout::RecordLayout(TypeRange fields, const AliasScopes *scopes,
                           TapeStorage storage)
    : scopes(scopes) {
  for (Type field : fields)
    members.push_back({storageType(field), 0});
  for (unsigned alignment = word; alignment > 0; alignment /= 2)
    for (Member &member : members)
      if (alignmentOf(member.type) == alignment)
        member.offset = std::exchange(total, total + strideOf(member.type));
  if (storage == TapeStorage::Plain)
    total = static_cast<int64_t>(llvm::alignTo(total, word));
}

static Value multiply(Emitter &b, Value x, Value y, bool mayOverflow) {
  bool isSmall = constantSize(x) < (1 << 30) && constantSize(y) < (1 << 30);
  if (!mayOverflow || isSmall)
    return b.createOrFold<arith::MulIOp>(x, y);
  auto product = arith::MulUIExtendedOp::create(b, x, y);
  Value limit = emitInteger(b, unboundedSize);
  Value fits = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                     product.getHigh(), emitInteger(b, 0));
  return arith::SelectOp::create(
      b, fits, arith::MinUIOp::create(b, product.getLow(), limit), limit);
}

Value RecordLayout::tapeBytes(Emitter &b, ValueRange sizes,
                              bool mayOverflow) const {
  Value bytes = emitInteger(b, total);
  for (auto [index, size] : llvm::enumerate(llvm::reverse(sizes))) {
    Value count = b.createOrFold<arith::MaxSIOp>(size, emitInteger(b, 0));
    bytes = multiply(b, count, bytes, mayOverflow);
    if (index != 0 || total % word == 0)
      continue;
    bytes = b.createOrFold<arith::AddIOp>(bytes, emitInteger(b, word - 1));
    bytes = b.createOrFold<arith::AndIOp>(bytes, emitInteger(b, -word));
  }
  return bytes;
}

void RecordLayout::write(Emitter &b, ValueRange values,
                         ArrayRef<Operation *> places, Address address) const {
  for (auto [index, value, member] : llvm::enumerate(values, members)) {
    b.setInsertionPoint(places[index]);
    Value place = address(member.offset, strideOf(member.type));
    auto store = LLVM::StoreOp::create(b, toStorage(b, value), place,
                                       alignmentOf(member.type));
    if (scopes)
      scopes->markTape(store, index);
  }
}

void RecordLayout::read(Emitter &b, ValueRange results,
                        ArrayRef<Operation *> places, Address address) const {
  for (auto [index, result, member] : llvm::enumerate(results, members)) {
    b.setInsertionPoint(places[index]);
    auto load = LLVM::LoadOp::create(
        b, member.type, address(member.offset, strideOf(member.type)),
        alignmentOf(member.type));
    if (scopes)
      scopes->markTape(load, index);
    Value(result).replaceAllUsesWith(convert(b, load, result.getType()));
  }
}

/// One array for each field, for vector accesses. A plain tape is an array of
/// records instead, whose fields the analyses can tell apart.
template <typename AccessOp>
static auto fieldAddresses(Emitter &b, AccessOp op, const RecordLayout &layout,
                           TapeStorage storage) {
  return [&b, op, &layout, storage](int64_t offset, int64_t size) mutable {
    auto at = [&](Value base, int64_t stride, Value index) -> Value {
      return LLVM::GEPOp::create(
          b, base.getType(), LLVM::LLVMArrayType::get(b.getI8Type(), stride),
          base, ValueRange(index), LLVM::GEPNoWrapFlags::inbounds);
    };
    Value tape = castHandle(b, op.getTape());
    if (storage == TapeStorage::Plain)
      return offsetPointer(b, at(tape, layout.bytes(), op.getIndex()), offset);
    return at(offset == 0 ? tape : at(tape, offset, op.getSize()), size,
              op.getIndex());
  };
}

static bool isEarlier(Operation *a, Operation *b) {
  return a->isBeforeInBlock(b);
}

/// The first op of the block of `writer` before which it can store `value`.
static Operation *earliestStore(Operation *writer, Value value,
                                ValueRange address) {
  Operation *made = value.getDefiningOp();
  if (!holdsFloat(value.getType()) || !made ||
      made->getBlock() != writer->getBlock())
    return writer;
  for (Value operand : address)
    if (Operation *op = operand.getDefiningOp();
        op && op->getBlock() == writer->getBlock())
      made = std::max(made, op, isEarlier);
  return made->getNextNode();
}

/// The last op before which `value` can be loaded. A tape lasts until `end`.
static Operation *latestLoad(Value value, Operation *end) {
  for (Operation *user : value.getUsers())
    if (Operation *op = end->getBlock()->findAncestorOpInBlock(*user))
      end = std::min(end, op, isEarlier);
  return end;
}

namespace {
struct TapeLowering {
  /// Hand-written tape ops, which have no scopes, may reuse a record.
  bool isSpread(ValueRange fields) const {
    return scopes && fields.size() > maxFieldsAtOnce;
  }

  SmallVector<Operation *> storePlaces(Operation *writer, ValueRange values,
                                       ValueRange address) const {
    return llvm::map_to_vector(values, [&](Value value) {
      return isSpread(values) ? earliestStore(writer, value, address) : writer;
    });
  }

  SmallVector<Operation *> loadPlaces(Operation *reader) const {
    Operation *end = reader;
    if (isSpread(reader->getResults()))
      while (end->getNextNode() && !isa<ArenaFreeOp>(end))
        end = end->getNextNode();
    return llvm::map_to_vector(reader->getResults(), [&](Value value) {
      return value.use_empty() ? reader : latestLoad(value, end);
    });
  }

  RecordLayout layoutOf(TypeRange fields) const {
    return {fields, scopes, arenas.storage};
  }
  RecordLayout layoutOf(ArrayAttr fields) const {
    return layoutOf(llvm::to_vector(fields.getAsValueRange<TypeAttr>()));
  }
  void replace(Value tape, Value pointer) const {
    tape.replaceAllUsesWith(castHandle(b, pointer, tape.getType()));
  }

  void lower(PackOp op) const {
    RecordLayout layout = layoutOf(op.getValues().getTypes());
    SmallVector<Operation *> places =
        storePlaces(op, op.getValues(), op.getArena());
    if (!places.empty())
      b.setInsertionPoint(*llvm::min_element(places, isEarlier));
    Value memory =
        arenas.allocate(b, op.getArena(), emitInteger(b, layout.bytes()), word);
    layout.write(b, op.getValues(), places, [&](int64_t offset, int64_t) {
      return offsetPointer(b, memory, offset);
    });
    b.setInsertionPoint(op);
    replace(op.getTape(), memory);
  }

  void lower(UnpackOp op) const {
    layoutOf(op.getValues().getTypes())
        .read(b, op.getValues(), loadPlaces(op), [&](int64_t offset, int64_t) {
          return offsetPointer(b, castHandle(b, op.getTape()), offset);
        });
  }

  void lower(TapeNewOp op) const {
    Value bytes = layoutOf(op.getFields())
                      .tapeBytes(b, op.getSizes(), /*mayOverflow=*/true);
    replace(op.getTape(), arenas.allocate(b, op.getArena(), bytes, word));
  }

  void lower(TapeSliceOp op) const {
    RecordLayout layout = layoutOf(op.getFields());
    Value bytes = layout.tapeBytes(b, op.getSizes(), /*mayOverflow=*/false);
    Value offset = arith::MulIOp::create(b, op.getIndex(), bytes);
    Type step = b.getI8Type();
    // In whole records, which keeps the fields of a plain tape apart.
    if (arenas.storage == TapeStorage::Plain && layout.bytes() != 0) {
      step = LLVM::LLVMArrayType::get(step, layout.bytes());
      offset =
          arith::DivUIOp::create(b, offset, emitInteger(b, layout.bytes()));
    }
    Value tape = castHandle(b, op.getTape());
    replace(op.getSlice(), LLVM::GEPOp::create(b, tape.getType(), step, tape,
                                               ValueRange(offset)));
  }

  void lower(TapeWriteOp op) const {
    RecordLayout layout = layoutOf(op.getValues().getTypes());
    layout.write(b, op.getValues(),
                 storePlaces(op, op.getValues(),
                             {op.getTape(), op.getIndex(), op.getSize()}),
                 fieldAddresses(b, op, layout, arenas.storage));
  }

  void lower(TapeReadOp op) const {
    RecordLayout layout = layoutOf(op.getValues().getTypes());
    layout.read(b, op.getValues(), loadPlaces(op),
                fieldAddresses(b, op, layout, arenas.storage));
  }

  void lower(DeferFreeOp op) const {
    Value pointer = toStorage(b, op.getMemory());
    // A memref's descriptor starts with the pointer that was allocated.
    if (isa<MemRefType>(op.getMemory().getType()))
      pointer = LLVM::ExtractValueOp::create(b, pointer, ArrayRef<int64_t>{0});
    arenas.defer(b, op.getArena(), pointer, op.getDeallocator());
  }

  Emitter &b;
  const Arenas &arenas;
  const AliasScopes *scopes;
};
} // namespace

bool autodiff::lowerTapeOp(Emitter &b, Operation *op, const Arenas &arenas,
                           const AliasScopes *scopes) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<PackOp, UnpackOp, TapeNewOp, TapeSliceOp, TapeWriteOp, TapeReadOp,
            DeferFreeOp>([&](auto typed) {
        TapeLowering{b, arenas, scopes}.lower(typed);
        return true;
      })
      .Default(false);
}
