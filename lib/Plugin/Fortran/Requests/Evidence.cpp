#include "Evidence.h"

#include "../../Models/Fortran/Form.h"
#include "../../Types/Layout.h"
#include "../Descriptors.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfo.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

int scalarCodeOf(Type *type) {
  while (isa<ArrayType, FixedVectorType>(type))
    type = type->getContainedType(0);
  auto *pair = dyn_cast<StructType>(type);
  if (pair && !pair->isLiteral())
    return TypeDerived;
  if (pair && pair->getNumElements() == 2 &&
      pair->getElementType(0)->isFloatingPointTy())
    type = pair->getElementType(0);
  if (type->isIntegerTy())
    return type->getIntegerBitWidth() <= 8
               ? 0
               : TypeInteger1 +
                     static_cast<int>(Log2_32(type->getIntegerBitWidth() / 8));
  if (type->isFloatTy())
    return TypeReal4;
  if (type->isDoubleTy())
    return TypeReal8;
  if (type->isX86_FP80Ty())
    return TypeReal10;
  return type->isFP128Ty() ? TypeReal16 : 0;
}

int scalarCodeOf(int code) {
  if (code >= TypeComplex2 && code <= TypeComplex16)
    return code - TypeComplex2 + TypeReal2;
  if (code >= TypeReal2 && code <= TypeReal16)
    return code;
  if (code >= TypeLogical2 && code <= TypeLogical8)
    return code - TypeLogical2 + TypeInteger2;
  if (code >= TypeCharacter2 && code <= TypeCharacter4)
    return code - TypeCharacter2 + TypeInteger2;
  if (code >= TypeUnsigned1)
    return code - TypeUnsigned1 + TypeInteger1;
  if (code == TypeLogical1 || code == TypeCharacter1)
    return TypeInteger1;
  return code >= TypeInteger1 && code <= TypeInteger16 ? code : 0;
}

bool isIntegerCode(int code) {
  return code >= TypeInteger1 && code <= TypeInteger16;
}

/// The type code in the descriptor that `insertion` builds, or 0.
static int codeOfBuilt(const InsertValueInst &insertion) {
  auto *code = dyn_cast_or_null<ConstantInt>(FindInsertedValue(
      const_cast<InsertValueInst *>(&insertion), unsigned{TypeField}));
  return code ? scalarCodeOf(static_cast<int>(code->getSExtValue())) : 0;
}

int codeBehind(const Value *address) {
  for (const User *user : address->users()) {
    int code = 0;
    if (const auto *step = dyn_cast<GEPOperator>(user))
      code = step->getSourceElementType()->isIntegerTy(8)
                 ? codeBehind(step)
                 : scalarCodeOf(step->getSourceElementType());
    else if (getLoadStorePointerOperand(user) == address)
      code = scalarCodeOf(getLoadStoreType(user));
    else if (const auto *insertion = dyn_cast<InsertValueInst>(user);
             insertion && asDescriptor(insertion->getType()))
      code = codeOfBuilt(*insertion);
    if (code)
      return code;
  }
  return 0;
}

int64_t fieldOf(const GEPOperator &step) {
  const auto *index = step.getNumIndices() > 1
                          ? dyn_cast<ConstantInt>(step.getOperand(2))
                          : nullptr;
  return index ? index->getSExtValue() : -1;
}

bool isUsedStride(const GEPOperator &step) {
  constexpr unsigned strideIndex = 2;
  const auto *part = step.getNumIndices() == 4
                         ? dyn_cast<ConstantInt>(step.getOperand(4))
                         : nullptr;
  return part && part->equalsInt(strideIndex) &&
         any_of(step.users(),
                [](const User *load) { return !load->use_empty(); });
}

Type *typeAt(const Value *pointer) {
  if (const auto *step = dyn_cast<GetElementPtrInst>(pointer))
    return step->getResultElementType();
  return typeOfVariable(pointer);
}

int lengthOf(const Argument &parameter) {
  for (const User *first : parameter.users())
    if (isa<InsertValueInst>(first) && !asDescriptor(first->getType()))
      for (const User *second : first->users())
        if (isa<InsertValueInst>(second) &&
            isa<Argument>(second->getOperand(1)))
          return static_cast<int>(
              cast<Argument>(second->getOperand(1))->getArgNo());
  return 0;
}

int declaredCountOf(const Argument &parameter) {
  auto records = findDVRDeclares(const_cast<Argument *>(&parameter));
  auto *array = dyn_cast_or_null<DICompositeType>(
      records.empty() ? nullptr : records.front()->getVariable()->getType());
  if (!array || array->getTag() != dwarf::DW_TAG_array_type ||
      isa_and_nonnull<DIStringType>(array->getBaseType()))
    return 0;
  uint64_t count = 1;
  for (DINode *dimension : array->getElements()) {
    auto *range = dyn_cast<DISubrange>(dimension);
    auto *extent =
        range ? dyn_cast_if_present<ConstantInt *>(range->getCount()) : nullptr;
    if (!extent || extent->isNegative())
      return 0;
    count = SaturatingMultiply(count, extent->getZExtValue());
  }
  return static_cast<int>(std::min<uint64_t>(count, INT_MAX));
}

/// The name of the outermost type in the tag of `access`, if it has one.
static StringRef tagOf(const User *access) {
  MDNode *tag = cast<Instruction>(access)->getMetadata(LLVMContext::MD_tbaa);
  auto *type = tag ? dyn_cast<MDNode>(tag->getOperand(0)) : nullptr;
  auto *name = type ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  return name ? name->getString() : "";
}

bool isCDescriptor(const Argument &parameter) {
  auto isMember = [](const User *user) {
    const auto *step = dyn_cast<GEPOperator>(user);
    auto *record =
        step ? dyn_cast<StructType>(step->getSourceElementType()) : nullptr;
    return record && record->hasName() &&
           record->getName().contains("CFI_cdesc_t");
  };
  return any_of(parameter.users(), [&](const User *user) {
    // At -O0 it is kept in a variable.
    if (const auto *store = dyn_cast<StoreInst>(user))
      return any_of(store->getPointerOperand()->users(), [&](const User *load) {
        return isa<LoadInst>(load) && any_of(load->users(), isMember);
      });
    return isMember(user) || tagOf(user).contains("CFI_cdesc_t");
  });
}

StringRef tagOfElements(const Argument &descriptor) {
  // The descriptor, its copies, and the addresses of its elements.
  SetVector<const Value *> reached;
  reached.insert(&descriptor);
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (const User *user : reached[i]->users()) {
      const auto *step = dyn_cast<GEPOperator>(user);
      const auto *store = dyn_cast<StoreInst>(user);
      if (step && asDescriptor(step->getSourceElementType())) {
        if (fieldOf(*step) == BaseField)
          reached.insert_range(step->users());
      } else if (step || isa<InsertValueInst, PHINode>(user)) {
        reached.insert(user);
      } else if (store && asDescriptor(getLoadStoreType(store))) {
        reached.insert(store->getPointerOperand());
      } else if (getLoadStorePointerOperand(user) == reached[i]) {
        if (StringRef name = tagOf(user); !name.empty())
          return name;
      }
    }
  }
  return "";
}

} // namespace enzyme_mlir::fortran
