// Reads and replaces scalars inside aggregates, vectors, complex numbers and
// integers.

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The index of the member that holds all `size` bytes at `offset`.
static std::optional<int64_t> memberHolding(Type type, int64_t offset,
                                            int64_t size) {
  int64_t count = isa<ComplexType>(type) ? 2 : memberCount(type);
  int64_t index = *llvm::partition_point(llvm::seq(count + 1), [&](int64_t i) {
    return i < count && memberAt(type, i).offset <= offset;
  }) - 1;
  if (index < 0)
    return std::nullopt;
  Member member = memberAt(type, index);
  if (offset + size > member.offset + sizeOf(member.type))
    return std::nullopt;
  return index;
}

static SmallVector<int64_t> lanePosition(Type type, int64_t index) {
  ArrayRef<int64_t> shape = cast<VectorType>(type).getShape();
  if (shape.empty())
    return {};
  return delinearize(index, computeStrides(shape));
}

static Value extractMember(Emitter &b, Value value, int64_t index) {
  if (isa<VectorType>(value.getType()))
    return b.createOrFold<vector::ExtractOp>(
        value, lanePosition(value.getType(), index));
  if (isa<ComplexType>(value.getType()))
    return index == 0 ? b.createOrFold<complex::ReOp>(value)
                      : b.createOrFold<complex::ImOp>(value);
  return LLVM::ExtractValueOp::create(b, value, ArrayRef(index));
}

static Value insertMember(Emitter &b, Value value, int64_t index,
                          Value member) {
  if (isa<VectorType>(value.getType()))
    return vector::InsertOp::create(b, member, value,
                                    lanePosition(value.getType(), index));
  if (isa<ComplexType>(value.getType())) {
    Value other = extractMember(b, value, 1 - index);
    return complex::CreateOp::create(b, value.getType(),
                                     index == 0 ? member : other,
                                     index == 0 ? other : member);
  }
  return LLVM::InsertValueOp::create(b, value, member, ArrayRef(index));
}

static Value bitcast(Emitter &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    return bitcast(b, LLVM::PtrToIntOp::create(b, b.getI64Type(), value), type);
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::IntToPtrOp::create(b, type, bitcast(b, value, b.getI64Type()));
  if (value.getType().isIndex())
    return bitcast(b, castInteger(b, value, b.getI64Type()), type);
  if (type.isIndex())
    return castInteger(b, bitcast(b, value, b.getI64Type()), type);
  return LLVM::BitcastOp::create(b, type, value);
}

static Value toBits(Emitter &b, Value value) {
  // Constants stay in sight, for those who test a mask.
  DenseIntElementsAttr lanes;
  if (matchPattern(value, m_Constant(&lanes))) {
    APInt bits = APInt::getZeroWidth();
    for (const APInt &lane : lanes)
      bits = lane.concat(bits);
    return arith::ConstantIntOp::create(b, b.getIntegerType(bits.getBitWidth()),
                                        bits);
  }
  return bitcast(b, value, b.getIntegerType(sizeOf(value.getType()) * 8));
}

Value autodiff::extractBytes(Emitter &b, Value value, int64_t offset,
                             Type type) {
  if (value.getType() == type)
    return value;
  if (auto index = memberHolding(value.getType(), offset, sizeOf(type)))
    return extractBytes(b, extractMember(b, value, *index),
                        offset - memberAt(value.getType(), *index).offset,
                        type);
  Value bits = toBits(b, value);
  bits = b.createOrFold<arith::ShRUIOp>(
      bits, emitInteger(b, offset * 8, bits.getType().getIntOrFloatBitWidth()));
  return bitcast(b, castInteger(b, bits, b.getIntegerType(sizeOf(type) * 8)),
                 type);
}

Value autodiff::insertBytes(Emitter &b, Value value, int64_t offset,
                            Value scalar) {
  Type type = value.getType();
  int64_t size = sizeOf(scalar.getType());
  if (type == scalar.getType())
    return scalar;
  if (auto index = memberHolding(type, offset, size)) {
    Value member = insertBytes(b, extractMember(b, value, *index),
                               offset - memberAt(type, *index).offset, scalar);
    return insertMember(b, value, *index, member);
  }
  Value bits = toBits(b, value);
  unsigned width = bits.getType().getIntOrFloatBitWidth();
  APInt kept = ~APInt::getBitsSet(width, offset * 8, (offset + size) * 8);
  Value rest = b.createOrFold<arith::AndIOp>(
      bits, arith::ConstantIntOp::create(b, bits.getType(), kept));
  Value placed = b.createOrFold<arith::ShLIOp>(
      castInteger(b, toBits(b, scalar), bits.getType()),
      emitInteger(b, offset * 8, width));
  return bitcast(b, b.createOrFold<arith::OrIOp>(rest, placed), type);
}
