// Derives layouts from LLVM types.

#include "Layout.h"

#include "../Fortran/Descriptors.h"
#include "SourceTypes.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir {

/// An array inside an array of structs takes one run for each of its elements.
static constexpr uint64_t maxInnerArrayLength = 64;

bool holdsFloat(Type *type) {
  return type->isFloatingPointTy() || any_of(type->subtypes(), holdsFloat);
}

bool holdsPointer(Type *type) {
  return type->isPointerTy() || any_of(type->subtypes(), holdsPointer);
}

static uint64_t lengthOf(Type *type) {
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    return vector->getNumElements();
  return type->isArrayTy() ? type->getArrayNumElements() : 0;
}

static void addScalars(Type *type, uint64_t offset,
                       const DataLayout &dataLayout,
                       SmallVectorImpl<Scalar> &scalars) {
  if (auto *record = dyn_cast<StructType>(type)) {
    const StructLayout *fields = dataLayout.getStructLayout(record);
    for (auto [i, field] : enumerate(record->elements()))
      addScalars(field, offset + fields->getElementOffset(i), dataLayout,
                 scalars);
  } else if (isa<ArrayType, FixedVectorType>(type)) {
    Type *element = type->getContainedType(0);
    for (uint64_t i : seq(lengthOf(type)))
      addScalars(element, offset + i * dataLayout.getTypeAllocSize(element),
                 dataLayout, scalars);
  } else {
    scalars.push_back({type, offset});
  }
}

SmallVector<Scalar> scalarsOf(Type *type, const DataLayout &dataLayout) {
  SmallVector<Scalar> scalars;
  addScalars(type, 0, dataLayout, scalars);
  return scalars;
}

static bool isDense(const Run &run, const DataLayout &dataLayout) {
  return run.stride == dataLayout.getTypeAllocSize(run.element);
}

void Layout::append(const Layout &member, uint64_t offset,
                    const DataLayout &dataLayout) {
  for (Run run : member.runs) {
    run.offset += offset;
    Run *last = runs.empty() ? nullptr : &runs.back();
    if (last && last->element == run.element && isDense(*last, dataLayout) &&
        isDense(run, dataLayout) &&
        last->offset + last->count * last->stride == run.offset)
      last->count += run.count;
    else
      runs.push_back(run);
  }
}

void Layout::pad(uint64_t begin, uint64_t end, LLVMContext &context) {
  while (begin < end) {
    uint64_t bytes = MinAlign(end - begin, sizeof(uint64_t));
    runs.push_back({IntegerType::get(context, bytes * 8), begin, 1, bytes});
    begin += bytes;
  }
}

Layout Layout::times(uint64_t count) const {
  Layout array{{}, size * count};
  if (count <= 1)
    return count == 1 ? Layout{runs, size} : array;
  for (const Run &run : runs) {
    if (run.count * run.stride == size)
      array.runs.push_back(
          {run.element, run.offset, run.count * count, run.stride});
    else if (run.count <= maxInnerArrayLength)
      for (uint64_t i : seq(run.count))
        array.runs.push_back(
            {run.element, run.offset + i * run.stride, count, size});
  }
  return array;
}

Layout Layout::prefix(uint64_t bytes, const DataLayout &dataLayout) const {
  if (repeats && size > 0)
    return times(divideCeil(bytes, size)).prefix(bytes, dataLayout);
  Layout cut{{}, bytes};
  for (Run run : runs) {
    uint64_t firstEnd = run.offset + dataLayout.getTypeAllocSize(run.element);
    if (firstEnd > bytes)
      continue;
    run.count = std::min(run.count, (bytes - firstEnd) / run.stride + 1);
    cut.runs.push_back(run);
  }
  return cut;
}

uint64_t Layout::knownBytes(const DataLayout &dataLayout) const {
  uint64_t bytes = 0;
  for (const Run &run : runs)
    bytes += run.count * dataLayout.getTypeAllocSize(run.element);
  return bytes;
}

Type *Layout::uniformElement(const DataLayout &dataLayout) const {
  return runs.size() == 1 && knownBytes(dataLayout) == size
             ? runs.front().element
             : nullptr;
}

Layout layoutOfScalar(Type *type, const DataLayout &dataLayout) {
  uint64_t size = dataLayout.getTypeAllocSize(type);
  return {{{type, 0, 1, size}}, size};
}

/// In Fortran, each member of a derived type or a descriptor is what it seems.
static Layout layoutOfRecord(Type *type, const DataLayout &dataLayout) {
  if (fortran::isAddress(type))
    return layoutOfScalar(PointerType::getUnqual(type->getContext()),
                          dataLayout);
  if (type->isArrayTy())
    return layoutOfRecord(type->getArrayElementType(), dataLayout)
        .times(type->getArrayNumElements());
  auto *record = dyn_cast<StructType>(type);
  if (!record)
    return layoutOfScalar(type, dataLayout);
  Layout layout{{}, dataLayout.getTypeAllocSize(type)};
  uint64_t end = 0;
  for (auto [i, field] : enumerate(record->elements())) {
    uint64_t offset = dataLayout.getStructLayout(record)->getElementOffset(i);
    layout.pad(end, offset, type->getContext());
    Layout member = layoutOfRecord(field, dataLayout);
    layout.append(member, offset, dataLayout);
    end = offset + member.size;
  }
  layout.pad(end, layout.size, type->getContext());
  return layout;
}

/// Integers are trusted only next to floats or pointers, and never in an array
/// of chars: elsewhere they may be storage for anything.
static Layout layoutOfType(Type *type, bool trustIntegers,
                           const DataLayout &dataLayout) {
  Layout layout{{}, dataLayout.getTypeAllocSize(type).getKnownMinValue()};
  if (type->isFloatingPointTy() || type->isPointerTy() ||
      (type->isIntegerTy() && trustIntegers))
    return layoutOfScalar(type, dataLayout);
  if (uint64_t length = lengthOf(type)) {
    Type *element = type->getContainedType(0);
    bool isBuffer = element->isIntegerTy(8) && length >= sizeof(float);
    if (isBuffer || element->isIntegerTy(1))
      return layout;
    return layoutOfType(element, trustIntegers, dataLayout).times(length);
  }
  auto *record = dyn_cast<StructType>(type);
  if (!record || record->isScalableTy() ||
      (record->hasName() && record->getName().starts_with("union.")))
    return layout;

  if (fortran::isRecord(record))
    return layoutOfRecord(record, dataLayout);

  // Anonymous structs are the ABI's, which packs floats into integers.
  trustIntegers = record->hasName() &&
                  (trustIntegers || holdsFloat(type) || holdsPointer(type));
  const StructLayout *fields = dataLayout.getStructLayout(record);
  uint64_t end = 0;
  for (auto [i, field] : enumerate(record->elements())) {
    uint64_t offset = fields->getElementOffset(i);
    if (trustIntegers)
      layout.pad(end, offset, type->getContext());
    Layout member = layoutOfType(field, trustIntegers, dataLayout);
    layout.append(member, offset, dataLayout);
    end = offset + member.size;
  }
  if (trustIntegers)
    layout.pad(end, layout.size, type->getContext());
  return layout;
}

Layout layoutOfType(Type *type, const DataLayout &dataLayout) {
  return type->isSized() ? layoutOfType(type, false, dataLayout) : Layout();
}

Type *typeOfVariable(const Value *address) {
  if (const auto *variable = dyn_cast<AllocaInst>(address))
    return variable->getAllocatedType();
  const auto *global = dyn_cast<GlobalVariable>(address);
  return global ? global->getValueType() : nullptr;
}

/// Whether `address` lies in a struct that has floats or pointers of its own.
static bool isInMixedStruct(Value *address) {
  while (auto *step = dyn_cast<GEPOperator>(address)) {
    if (auto *record = dyn_cast<StructType>(step->getSourceElementType()))
      return record->hasName() && (holdsFloat(record) || holdsPointer(record));
    address = step->getPointerOperand();
  }
  return false;
}

/// The member that `address` selects, or the rest of the array it is in.
static Layout layoutOfElement(GEPOperator &address,
                              const DataLayout &dataLayout) {
  Type *type = address.getResultElementType();
  if (!type->isSized())
    return {};
  Layout element = layoutOfType(
      type, !type->isIntegerTy(8) && isInMixedStruct(&address), dataLayout);
  if (address.getNumIndices() <= 1) {
    element.repeats = true;
    return element;
  }
  SmallVector<Value *> outer(drop_end(address.indices()));
  auto *array = dyn_cast<ArrayType>(
      GetElementPtrInst::getIndexedType(address.getSourceElementType(), outer));
  if (!array)
    return element;
  auto *index = dyn_cast<ConstantInt>(*std::prev(address.idx_end()));
  bool isVariable = array == typeOfVariable(address.getPointerOperand());
  if (!isVariable && index && index->getValue().ult(array->getNumElements()))
    return element.times(array->getNumElements() - index->getLimitedValue());
  element.repeats = true;
  return element;
}

/// No valid access leaves a variable, so an array there may as well be endless.
/// That covers the moves whose length is only known at run time.
static Layout layoutOfVariable(Type *type, const DataLayout &dataLayout) {
  if (!type->isArrayTy())
    return layoutOfType(type, dataLayout);
  Layout element = layoutOfType(type->getArrayElementType(), dataLayout);
  element.repeats = true;
  return element;
}

Layout layoutBehind(Value *pointer, const DataLayout &dataLayout) {
  if (Type *type = typeOfVariable(pointer)) {
    Layout layout = layoutOfVariable(type, dataLayout);
    if (auto *variable = dyn_cast<AllocaInst>(pointer))
      layout.repeats |= variable->isArrayAllocation();
    return layout;
  }
  if (auto *address = dyn_cast<GEPOperator>(pointer))
    return layoutOfElement(*address, dataLayout);
  if (auto *load = dyn_cast<LoadInst>(pointer))
    return declaredPointee(*load);
  auto *parameter = dyn_cast<Argument>(pointer);
  Type *type = parameter ? parameter->getPointeeInMemoryValueType() : nullptr;
  return type ? layoutOfType(type, dataLayout) : Layout();
}

} // namespace enzyme_mlir
