#include "TypeInfo.h"

#include "../Models/Fortran/Form.h"
#include "Descriptors.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

namespace {
// The members of the records, by position.
enum TypeMember : uint8_t {
  Bindings = 0,
  Name,
  SizeInBytes,
  Components = 6,
  ProcedurePointers,
  Specials,
  HasParent = 10,
  NoInitialization,
  NoDestruction,
  NoFinalization,
  TypeMemberCount = 16
};

enum ComponentMember : uint8_t {
  GenreOf = 1,
  CategoryOf,
  KindOf,
  RankOf,
  OffsetOf = 6,
  LengthOf,
  DerivedOf,
  BoundsOf = 10,
  InitialOf
};
} // namespace

static int64_t integerAt(const Constant *record, unsigned member) {
  auto *value = dyn_cast<ConstantInt>(record->getAggregateElement(member));
  return value ? value->getSExtValue() : 0;
}

/// The address in a descriptor, a `c_ptr` or a `c_funptr`; null for none.
static const Constant *addressAt(const Constant *record, unsigned member) {
  const Constant *address =
      record->getAggregateElement(member)->getAggregateElement(0U);
  if (const auto *cast = dyn_cast<PtrToIntOperator>(address))
    address = llvm::cast<Constant>(cast->getPointerOperand());
  return isa<ConstantData>(address) ? nullptr : address;
}

static const Constant *contentsAt(const Constant *record, unsigned member) {
  const auto *global =
      dyn_cast_or_null<GlobalVariable>(addressAt(record, member));
  return global && global->hasInitializer() ? global->getInitializer()
                                            : nullptr;
}

static SmallVector<const Constant *> elementsOf(const Constant *array) {
  SmallVector<const Constant *> elements;
  if (array && array->getType()->isArrayTy())
    for (unsigned i : seq<unsigned>(array->getType()->getArrayNumElements()))
      elements.push_back(array->getAggregateElement(i));
  return elements;
}

/// A bound or a length. It is zero if it is deferred.
static int64_t valueOf(const Constant *value) { return integerAt(value, 2); }

static int typeOf(const Constant *component) {
  auto category = static_cast<int>(integerAt(component, CategoryOf));
  return category == DerivedCategory
             ? TypeDerived
             : codeOfKind(category,
                          static_cast<int>(integerAt(component, KindOf)));
}

static uint64_t elementSizeOf(const Constant *component) {
  int64_t category = integerAt(component, CategoryOf);
  int64_t kind = integerAt(component, KindOf);
  if (category == CharacterCategory)
    return kind * valueOf(component->getAggregateElement(LengthOf));
  if (category == DerivedCategory) {
    const Constant *type = contentsAt(component, DerivedOf);
    return type ? integerAt(type, SizeInBytes) : 0;
  }
  return sizeOfKind(static_cast<int>(category), static_cast<int>(kind));
}

static Component readComponent(const Constant *record) {
  Component component{
      static_cast<Component::Genre>(integerAt(record, GenreOf)),
      typeOf(record),
      static_cast<unsigned>(integerAt(record, RankOf)),
      static_cast<uint64_t>(integerAt(record, OffsetOf)),
      elementSizeOf(record),
      {},
      dyn_cast_or_null<GlobalVariable>(addressAt(record, DerivedOf)),
      addressAt(record, InitialOf)};
  if (component.type == TypeDerived && !component.derived)
    component.type = TypeOther;
  for (const Constant *bounds : elementsOf(contentsAt(record, BoundsOf)))
    component.extents.push_back(
        std::max<int64_t>(valueOf(bounds->getAggregateElement(1)) -
                              valueOf(bounds->getAggregateElement(0U)) + 1,
                          0));
  return component;
}

bool Component::isDerived() const { return derived || type == TypeOther; }

uint64_t Component::count() const { return product_of(extents, int64_t{1}); }

StringRef DerivedType::name() const {
  const auto *text = dyn_cast_or_null<ConstantDataArray>(
      contentsAt(description.getInitializer(), Name));
  return text ? text->getRawDataValues() : description.getName();
}

uint64_t DerivedType::size() const {
  return integerAt(description.getInitializer(), SizeInBytes);
}

SmallVector<Component, 0> DerivedType::components() const {
  return map_to_vector<0>(
      elementsOf(contentsAt(description.getInitializer(), Components)),
      readComponent);
}

SmallVector<ProcedurePointer> DerivedType::procedurePointers() const {
  return map_to_vector(
      elementsOf(contentsAt(description.getInitializer(), ProcedurePointers)),
      [](const Constant *record) {
        return ProcedurePointer{
            static_cast<uint64_t>(integerAt(record, 1)),
            dyn_cast_or_null<Function>(addressAt(record, 2))};
      });
}

SmallVector<const Function *> DerivedType::bindings() const {
  return map_to_vector(
      elementsOf(contentsAt(description.getInitializer(), Bindings)),
      [](const Constant *record) {
        return dyn_cast_or_null<Function>(addressAt(record, 0));
      });
}

SpecialBinding DerivedType::special(unsigned which) const {
  for (const Constant *record :
       elementsOf(contentsAt(description.getInitializer(), Specials))) {
    if (integerAt(record, 0) != which)
      continue;
    // One more than the slot of a type-bound procedure, which may be
    // overridden.
    size_t slot = integerAt(record, 2);
    SmallVector<const Function *> bound = bindings();
    return {slot > 0 && slot <= bound.size()
                ? bound[slot - 1]
                : dyn_cast_or_null<Function>(addressAt(record, 5)),
            static_cast<unsigned>(integerAt(record, 1))};
  }
  return {};
}

const GlobalVariable *DerivedType::parent() const {
  if (!integerAt(description.getInitializer(), HasParent))
    return nullptr;
  return components().front().derived;
}

bool DerivedType::needsInitialization() const {
  return !integerAt(description.getInitializer(), NoInitialization);
}

bool DerivedType::needsDestruction() const {
  return !integerAt(description.getInitializer(), NoDestruction);
}

bool DerivedType::needsFinalization() const {
  return !integerAt(description.getInitializer(), NoFinalization);
}

bool isDescription(const GlobalVariable &global) {
  // The linker may have renamed the struct, so its shape decides.
  auto *record = dyn_cast<StructType>(global.getValueType());
  return record && global.hasInitializer() && global.isConstant() &&
         record->getNumElements() == TypeMemberCount &&
         global.getName().contains("EXdtX") &&
         asDescriptor(record->getElementType(Bindings));
}

const GlobalVariable *descriptionOf(const StructType &record,
                                    const Module &module) {
  // `_QMmTpointK8` is described by `_QMmEXdtXpointX8`. Scopes and markers are
  // capitals, and the user's names are not.
  StringRef name = record.hasName() ? record.getName().split('.').first : "";
  auto [scope, type] = name.rsplit('T');
  if (!name.starts_with("_Q") || type.empty())
    return nullptr;
  std::string symbol = type.str();
  replace(symbol, 'K', 'X');
  const GlobalVariable *global =
      module.getNamedGlobal((scope + "EXdtX" + symbol).str());
  return global && isDescription(*global) ? global : nullptr;
}

} // namespace enzyme_mlir::fortran
