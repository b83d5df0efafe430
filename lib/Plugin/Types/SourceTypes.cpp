// Derives layouts from TBAA tags and debug types.

#include "SourceTypes.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace enzyme_mlir {

/// With `-new-struct-path-tbaa`, a type is (parent, size, name, members...).
static bool isNewFormat(const MDNode &type) {
  return type.getNumOperands() >= 3 &&
         isa_and_nonnull<MDNode>(type.getOperand(0));
}

StringRef accessedTypeName(const MDNode *tag) {
  if (!tag || tag->getNumOperands() < 2)
    return "";
  const auto *type = dyn_cast_or_null<MDNode>(tag->getOperand(1));
  if (!type || type->getNumOperands() == 0)
    return "";
  if (isNewFormat(*type) && type->getNumOperands() > 3)
    return "";
  const auto *name =
      dyn_cast_or_null<MDString>(type->getOperand(isNewFormat(*type) ? 2 : 0));
  return name ? name->getString() : "";
}

void tagAccess(Instruction &access, StringRef typeName) {
  MDBuilder builder(access.getContext());
  MDNode *root = builder.createTBAARoot(("EnzymeMLIR " + typeName).str());
  MDNode *type = builder.createTBAAScalarTypeNode(typeName, root);
  access.setMetadata(LLVMContext::MD_tbaa,
                     builder.createTBAAStructTagNode(type, type, 0));
}

void useOldTagFormat(Function &function) {
  for (Instruction &access : instructions(function)) {
    MDNode *tag = access.getMetadata(LLVMContext::MD_tbaa);
    auto *type = tag ? dyn_cast<MDNode>(tag->getOperand(1)) : nullptr;
    if (!type || !isNewFormat(*type))
      continue;
    if (StringRef name = accessedTypeName(tag); name.empty())
      access.setMetadata(LLVMContext::MD_tbaa, nullptr);
    else
      tagAccess(access, name);
  }
}

bool namesInteger(StringRef name) {
  // The only scalar with a mangled name is a C++ enumeration.
  return is_contained({"bool", "_Bool", "short", "int", "long", "long long",
                       "__int128", "wchar_t", "char16_t", "char32_t"},
                      name) ||
         name.starts_with("_ZTS");
}

Type *typeNamed(StringRef name, LLVMContext &context) {
  if (name == "double")
    return Type::getDoubleTy(context);
  if (name == "float")
    return Type::getFloatTy(context);
  // "p2 double" is `double **`.
  bool hasDepth = name.size() > 1 && name[0] == 'p' && isDigit(name[1]);
  if (hasDepth || name.ends_with(" pointer"))
    return PointerType::getUnqual(context);
  return nullptr;
}

Layout layoutOfFields(const Instruction &copy) {
  const MDNode *fields = copy.getMetadata(LLVMContext::MD_tbaa_struct);
  const DataLayout &dataLayout = copy.getDataLayout();
  LLVMContext &context = copy.getContext();
  Layout layout;
  for (unsigned i = 0; fields && i + 2 < fields->getNumOperands(); i += 3) {
    using mdconst::dyn_extract_or_null;
    auto *offset = dyn_extract_or_null<ConstantInt>(fields->getOperand(i));
    auto *size = dyn_extract_or_null<ConstantInt>(fields->getOperand(i + 1));
    if (!offset || !size || offset->getZExtValue() < layout.size)
      return {};
    uint64_t begin = offset->getZExtValue(), bytes = size->getZExtValue();
    layout.pad(layout.size, begin, context);
    layout.size = begin + bytes;

    StringRef name =
        accessedTypeName(dyn_cast_or_null<MDNode>(fields->getOperand(i + 2)));
    Type *type = typeNamed(name, context);
    if (type && dataLayout.getTypeAllocSize(type) == bytes)
      layout.append(layoutOfScalar(type, dataLayout), begin, dataLayout);
    else if (namesInteger(name) || bytes == 1)
      layout.pad(begin, layout.size, context);
  }
  return layout;
}

/// `type` without its typedefs and qualifiers.
static const DIType *canonical(const DIType *type) {
  while (const auto *derived = dyn_cast_or_null<DIDerivedType>(type)) {
    if (!is_contained({dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type,
                       dwarf::DW_TAG_volatile_type,
                       dwarf::DW_TAG_restrict_type},
                      derived->getTag()))
      break;
    type = derived->getBaseType();
  }
  return type;
}

static bool isPointer(const DIType *type) {
  return type &&
         is_contained({dwarf::DW_TAG_pointer_type, dwarf::DW_TAG_reference_type,
                       dwarf::DW_TAG_rvalue_reference_type},
                      type->getTag());
}

static Layout layoutOfDebugType(const DIType *type,
                                const DataLayout &dataLayout);

static Layout layoutOfBasicType(const DIBasicType &type,
                                const DataLayout &dataLayout) {
  LLVMContext &context = type.getContext();
  Layout layout{{}, type.getSizeInBits() / 8};
  unsigned encoding = type.getEncoding();
  uint64_t parts = encoding == dwarf::DW_ATE_complex_float ? 2 : 1;
  if (parts == 2 || encoding == dwarf::DW_ATE_float) {
    if (layout.size == parts * sizeof(double))
      return layoutOfScalar(Type::getDoubleTy(context), dataLayout)
          .times(parts);
    if (layout.size == parts * sizeof(float))
      return layoutOfScalar(Type::getFloatTy(context), dataLayout).times(parts);
  } else if (is_contained({dwarf::DW_ATE_signed, dwarf::DW_ATE_unsigned,
                           dwarf::DW_ATE_boolean},
                          encoding)) {
    layout.pad(0, layout.size, context);
  }
  return layout;
}

static Layout layoutOfComposite(const DICompositeType &type,
                                const DataLayout &dataLayout) {
  Layout layout{{}, type.getSizeInBits() / 8};
  if (type.getTag() == dwarf::DW_TAG_array_type) {
    Layout element = layoutOfDebugType(type.getBaseType(), dataLayout);
    return element.size ? element.times(layout.size / element.size) : layout;
  }
  if (type.getTag() == dwarf::DW_TAG_enumeration_type)
    layout.pad(0, layout.size, type.getContext());
  if (type.getTag() != dwarf::DW_TAG_structure_type &&
      type.getTag() != dwarf::DW_TAG_class_type)
    return layout;
  for (const DINode *node : type.getElements()) {
    const auto *member = dyn_cast_or_null<DIDerivedType>(node);
    if (member && !member->isStaticMember() && !member->isBitField() &&
        !member->isVirtual() &&
        (member->getTag() == dwarf::DW_TAG_member ||
         member->getTag() == dwarf::DW_TAG_inheritance))
      layout.append(layoutOfDebugType(member->getBaseType(), dataLayout),
                    member->getOffsetInBits() / 8, dataLayout);
  }
  return layout;
}

static Layout layoutOfDebugType(const DIType *type,
                                const DataLayout &dataLayout) {
  type = canonical(type);
  if (isPointer(type))
    return layoutOfScalar(PointerType::getUnqual(type->getContext()),
                          dataLayout);
  if (const auto *basic = dyn_cast_or_null<DIBasicType>(type))
    return layoutOfBasicType(*basic, dataLayout);
  if (const auto *composite = dyn_cast_or_null<DICompositeType>(type))
    return layoutOfComposite(*composite, dataLayout);
  return {};
}

Layout declaredPointee(AllocaInst &variable) {
  SmallVector<DbgVariableRecord *> records =
      at::getDVRAssignmentMarkers(&variable);
  append_range(records, findDVRDeclares(&variable));
  if (records.empty() || records.front()->getExpression()->getNumElements() > 0)
    return {};
  const auto *pointer = dyn_cast_or_null<DIDerivedType>(
      canonical(records.front()->getVariable()->getType()));
  if (!isPointer(pointer))
    return {};
  const DIType *pointee = canonical(pointer->getBaseType());
  Layout layout = layoutOfDebugType(pointee, variable.getDataLayout());
  if (all_of(layout.runs, [](Run run) { return run.element->isIntegerTy(); }))
    return {};
  // A struct may be followed by the rest of a class derived from it.
  layout.repeats = pointer->getTag() == dwarf::DW_TAG_pointer_type &&
                   isa<DIBasicType>(pointee);
  return layout;
}

Layout declaredPointee(LoadInst &load) {
  StringRef name = accessedTypeName(load.getMetadata(LLVMContext::MD_tbaa));
  if (name.consume_front("p1 ")) {
    if (Type *element = typeNamed(name, load.getContext())) {
      Layout layout = layoutOfScalar(element, load.getDataLayout());
      layout.repeats = true;
      return layout;
    }
  }
  auto *variable = dyn_cast<AllocaInst>(load.getPointerOperand());
  return variable ? declaredPointee(*variable) : Layout();
}

} // namespace enzyme_mlir
