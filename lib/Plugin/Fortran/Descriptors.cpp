#include "Descriptors.h"

#include "../Types/Layout.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

std::optional<DescriptorType> asDescriptor(Type *type) {
  auto *record = dyn_cast_or_null<StructType>(type);
  if (!record || !record->isLiteral() || record->getNumElements() < FieldCount)
    return std::nullopt;
  ArrayRef<Type *> fields = record->elements();
  auto isByte = [](Type *field) { return field->isIntegerTy(8); };
  if (!fields[BaseField]->isPointerTy() ||
      !fields[ElementSizeField]->isIntegerTy(64) ||
      !fields[VersionField]->isIntegerTy(32) ||
      !all_of(fields.slice(RankField, FieldCount - RankField), isByte))
    return std::nullopt;
  fields = fields.drop_front(FieldCount);
  unsigned rank = 0;
  if (!fields.empty() && fields.front()->isArrayTy())
    rank = fields.consume_front()->getArrayNumElements();
  return DescriptorType{rank, !fields.empty()};
}

static StringRef nameOf(Type *type) {
  auto *record = dyn_cast_or_null<StructType>(type);
  return record && record->hasName() ? record->getName() : "";
}

bool isRecord(Type *type) {
  return nameOf(type).starts_with("_Q") || asDescriptor(type);
}

bool isAddress(Type *type) {
  StringRef name = nameOf(type);
  return name.consume_front("_QM__fortran_builtinsT__builtin_c_") &&
         (name.starts_with("ptr") || name.starts_with("funptr"));
}

namespace {
/// An address inside a variable or a record of known type.
struct Place {
  Type *whole = nullptr;
  uint64_t offset = 0;
  const GlobalVariable *global = nullptr;
};
} // namespace

/// LLVM folds the address of a member of a global into an offset in bytes.
static Place placeOf(const Value *pointer) {
  const auto *step = dyn_cast<GEPOperator>(pointer);
  const Value *base = pointer;
  while (const auto *outer = dyn_cast<GEPOperator>(base))
    base = outer->getPointerOperand();
  const auto *global = dyn_cast<GlobalVariable>(base);
  if (global && isa<Constant>(pointer)) {
    APInt offset(64, 0);
    pointer->stripAndAccumulateConstantOffsets(global->getDataLayout(), offset,
                                               /*AllowNonInbounds=*/true);
    return {global->getValueType(), offset.getZExtValue(), global};
  }
  const auto *instruction = dyn_cast<GetElementPtrInst>(pointer);
  if (!step || !instruction)
    return {typeOfVariable(pointer)};
  SmallVector<Value *> indices(instruction->indices());
  for (auto [i, index] : enumerate(indices))
    if (i == 0 || !isa<ConstantInt>(index))
      index = Constant::getNullValue(index->getType());
  Type *whole = step->getSourceElementType();
  return {whole, static_cast<uint64_t>(
                     instruction->getDataLayout().getIndexedOffsetInType(
                         whole, indices))};
}

static const DataLayout *dataLayoutOf(const Value *pointer, Place place) {
  if (const auto *instruction = dyn_cast<Instruction>(pointer))
    return &instruction->getDataLayout();
  return place.global ? &place.global->getDataLayout() : nullptr;
}

Declared declaredAt(const Value *pointer) {
  Place place = placeOf(pointer);
  const DataLayout *dataLayout = dataLayoutOf(pointer, place);
  if (!place.whole || !dataLayout || !place.whole->isSized())
    return {};
  Declared found;
  if (place.global && place.global->hasInitializer())
    found.initial = place.global->getInitializer();
  Type *type = place.whole;
  APInt offset(64, place.offset);
  while (!asDescriptor(type)) {
    found.owner = dyn_cast<StructType>(type);
    found.offset = offset.getZExtValue();
    std::optional<APInt> index = dataLayout->getGEPIndexForOffset(type, offset);
    if (!index)
      return {};
    if (found.initial)
      found.initial = found.initial->getAggregateElement(index->getZExtValue());
  }
  found.type = cast<StructType>(type);
  return offset.isZero() ? found : Declared();
}

Type *typeOfUse(const User *user, const Value *pointer) {
  if (const auto *step = dyn_cast<GEPOperator>(user))
    return step->getSourceElementType();
  return getLoadStorePointerOperand(user) == pointer ? getLoadStoreType(user)
                                                     : nullptr;
}

const Value *copyOfDescriptor(const User *user, const Value *pointer) {
  const auto *copy = dyn_cast<MemTransferInst>(user);
  // Flang counts the bytes of a descriptor in 32 bits, and all others in 64.
  if (!copy || !copy->getLength()->getType()->isIntegerTy(32))
    return nullptr;
  return copy->getRawDest() == pointer ? copy->getRawSource()
                                       : copy->getRawDest();
}

StructType *descriptorTypeAt(const Value *pointer) {
  if (isa<ConstantData>(pointer))
    return nullptr;
  if (StructType *type = declaredAt(pointer).type)
    return type;
  for (const User *user : pointer->users()) {
    if (Type *type = typeOfUse(user, pointer); asDescriptor(type))
      return cast<StructType>(type);
    if (const Value *other = copyOfDescriptor(user, pointer))
      if (StructType *type = declaredAt(other).type)
        return type;
  }
  return nullptr;
}

} // namespace enzyme_mlir::fortran
