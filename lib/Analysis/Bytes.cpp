#include "EnzymeMLIR/Analysis/Bytes.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::autodiff;

int64_t autodiff::sizeOf(Type type) {
  if (type.isIntOrFloat())
    return llvm::divideCeil(type.getIntOrFloatBitWidth(), 8U);
  if (isa<LLVM::LLVMPointerType, IndexType, BaseMemRefType>(type))
    return 8;
  if (auto pair = dyn_cast<ComplexType>(type))
    return 2 * strideOf(pair.getElementType());
  int64_t count = memberCount(type);
  if (count == 0)
    return 0;
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return count * strideOf(array.getElementType());
  Member last = memberAt(type, count - 1);
  int64_t end = last.offset + strideOf(last.type);
  return isa<VectorType>(type) ? end : llvm::alignTo(end, alignOf(type));
}

int64_t autodiff::alignOf(Type type) {
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return alignOf(array.getElementType());
  if (auto complex = dyn_cast<ComplexType>(type))
    return alignOf(complex.getElementType());
  auto record = dyn_cast<LLVM::LLVMStructType>(type);
  if (!record)
    return std::max<int64_t>(1, llvm::PowerOf2Ceil(sizeOf(type)));
  int64_t alignment = 1;
  if (!record.isPacked())
    for (Type member : record.getBody())
      alignment = std::max(alignment, alignOf(member));
  return alignment;
}

int64_t autodiff::strideOf(Type type) {
  return llvm::alignTo(sizeOf(type), alignOf(type));
}

int64_t autodiff::constantSize(Value size) {
  APInt value;
  if (!size || !matchPattern(size, m_ConstantInt(&value)))
    return unboundedSize;
  return value.getLimitedValue(unboundedSize);
}

int64_t autodiff::memberCount(Type type) {
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type))
    return record.getBody().size();
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return array.getNumElements();
  auto vector = dyn_cast<VectorType>(type);
  return vector && !vector.isScalable() ? vector.getNumElements() : 0;
}

Member autodiff::memberAt(Type type, int64_t index) {
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return {array.getElementType(), index * strideOf(array.getElementType())};
  if (auto vector = dyn_cast<VectorType>(type))
    return {vector.getElementType(), index * sizeOf(vector.getElementType())};
  if (auto pair = dyn_cast<ComplexType>(type))
    return {pair.getElementType(), index * strideOf(pair.getElementType())};
  auto record = cast<LLVM::LLVMStructType>(type);
  int64_t offset = 0;
  for (Type member : record.getBody()) {
    if (!record.isPacked())
      offset = llvm::alignTo(offset, alignOf(member));
    if (index-- == 0)
      return {member, offset};
    offset += strideOf(member);
  }
  return {};
}

void autodiff::forEachScalar(Type type, function_ref<void(Member)> visit,
                             int64_t offset) {
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type)) {
    int64_t next = 0;
    for (Type member : record.getBody()) {
      if (!record.isPacked())
        next = llvm::alignTo(next, alignOf(member));
      forEachScalar(member, visit, offset + next);
      next += strideOf(member);
    }
    return;
  }
  if (auto pair = dyn_cast<ComplexType>(type)) {
    visit({pair.getElementType(), offset});
    return visit({pair.getElementType(), offset + memberAt(type, 1).offset});
  }
  if (!isa<LLVM::LLVMArrayType, VectorType>(type))
    return visit({type, offset});
  for (int64_t i = 0, e = memberCount(type); i < e; ++i) {
    Member member = memberAt(type, i);
    forEachScalar(member.type, visit, offset + member.offset);
  }
}

/// Gives up on numbers so large that later sums could overflow.
static Offsets bounded(int64_t base, int64_t stride) {
  constexpr int64_t limit = int64_t(1) << 48;
  if (base < -limit || base > limit || stride > limit)
    return Offsets::any();
  return {base, stride};
}

bool Offsets::contains(Offsets other) const {
  if (isExact())
    return other.isExact() && other.base == base;
  return other.stride % stride == 0 && (other.base - base) % stride == 0;
}

Offsets Offsets::operator+(Offsets other) const {
  other = bounded(other.base, other.stride);
  return bounded(base + other.base, std::gcd(stride, other.stride));
}

Offsets Offsets::operator-(Offsets other) const {
  return *this + Offsets{-other.base, other.stride};
}

bool Offsets::join(Offsets other) {
  if (contains(other))
    return false;
  stride = std::gcd(std::gcd(stride, other.stride), base - other.base);
  base = std::min(base, other.base);
  return true;
}

int64_t Offsets::firstFrom(int64_t from) const {
  if (isExact())
    return base >= from ? base : unboundedSize;
  return from + llvm::mod(base - from, stride);
}

bool Offsets::overlaps(int64_t size, Offsets other, int64_t otherSize) const {
  return (other - *this).firstFrom(1 - otherSize) < size;
}

raw_ostream &autodiff::operator<<(raw_ostream &os, Offsets offsets) {
  os << offsets.base;
  if (!offsets.isExact())
    os << '+' << offsets.stride << 'k';
  return os;
}
