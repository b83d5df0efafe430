// A step is one call for each component, of a part in Models/Fortran/Derived.c.

#include "Steps.h"

#include "TypeInfo.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// Where a descriptor keeps its rank.
static constexpr uint64_t rankOffset = 20;

bool hasEffect(Step step, const GlobalVariable &type) {
  DerivedType described(type);
  if (step == InitializeStep)
    return described.needsInitialization();
  if (step == DestroyStep || step == MoldStep)
    return described.needsDestruction();
  return step < FinalizeStep || described.needsFinalization();
}

namespace {
class StepBuilder : IRBuilder<> {
public:
  StepBuilder(Function &function, TypedStep step, Forms &forms,
              const Declare &declare)
      : IRBuilder(ReturnInst::Create(
            function.getContext(),
            BasicBlock::Create(function.getContext(), "", &function))),
        function(function), own(step), type(*step.type), forms(forms),
        declare(declare), to(function.getArg(0)), from(function.getArg(1)),
        null(ConstantPointerNull::get(getPtrTy())) {}

  void run();

private:
  void part(StringRef name, ArrayRef<Value *> arguments);
  Value *at(Value *element, uint64_t offset) {
    return CreateConstInBoundsGEP1_64(getInt8Ty(), element, offset);
  }
  Value *addressOf(const Constant *object) {
    return object ? declare(*object) : null;
  }
  Value *newDescriptor();
  Value *describe(Value *base, const GlobalVariable &element,
                  ArrayRef<int64_t> extents = {});
  void stepData(Step step, const Component &component, Value *source);
  void stepWhole(Step step, const GlobalVariable &element, Value *target,
                 Value *source, std::optional<unsigned> rank = 0);
  void callSpecial(SpecialBinding special, ArrayRef<Value *> elements);
  bool leadsBack(const Component &component);
  void assign(Step step);
  void assignDefined();
  void initialize();
  void destroy();
  void mold();
  void finalizeAs(std::optional<unsigned> rank, Value *array, Value *form);
  void finalize();
  void finalizeComponents();

  Function &function;
  TypedStep own;
  DerivedType type;
  Forms &forms;
  const Declare &declare;
  Value *to, *from, *null;
};
} // namespace

void StepBuilder::part(StringRef name, ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  CreateCall(function.getParent()->getOrInsertFunction(
                 ("_FortranA." + name).str(),
                 FunctionType::get(getVoidTy(), types, /*isVarArg=*/false)),
             arguments);
}

Value *StepBuilder::newDescriptor() {
  IRBuilder<> entry(&function.front(), function.front().begin());
  return entry.CreateAlloca(ArrayType::get(getInt64Ty(), 3 + 3 * MaxRank + 2));
}

/// A descriptor of the dense elements at `base`.
Value *StepBuilder::describe(Value *base, const GlobalVariable &element,
                             ArrayRef<int64_t> extents) {
  Value *view = newDescriptor();
  Value *form = getInt64(forms.encodeExact(element, extents.size()));
  part("establish",
       {view, getInt32(IsPointer), getInt32(TypeDerived),
        getInt64(DerivedType(element).size()), declare(element), form});
  for (auto [j, extent] : enumerate(extents))
    part("setExtent", {view, getInt32(j), getInt64(extent)});
  part("point", {view, base, form});
  return view;
}

void StepBuilder::stepData(Step step, const Component &component,
                           Value *source) {
  part("stepData",
       {getInt32(step), at(to, component.offset), source,
        getInt64(component.elementSize), getInt64(component.count()),
        addressOf(component.derived), getInt64(forms.encode(component))});
}

void StepBuilder::stepWhole(Step step, const GlobalVariable &element,
                            Value *target, Value *source,
                            std::optional<unsigned> rank) {
  part("stepData",
       {getInt32(step), target, source, getInt64(0), getInt64(1),
        declare(element), getInt64(forms.encodeExact(element, rank))});
}

void StepBuilder::callSpecial(SpecialBinding special,
                              ArrayRef<Value *> elements) {
  SmallVector<Value *> arguments;
  for (auto [i, element] : enumerate(elements))
    arguments.push_back(
        special.descriptors >> i & 1 ? describe(element, *own.type) : element);
  CreateCall(FunctionType::get(getVoidTy(),
                               SmallVector<Type *>(elements.size(), getPtrTy()),
                               /*isVarArg=*/false),
             declare(*special.procedure), arguments);
}

/// Whether `component` may own a value of this very type, as a list does.
bool StepBuilder::leadsBack(const Component &component) {
  return component.isDerived() &&
         forms.withParts(forms.familyOf(forms.encode(component)))
             .contains(own.type);
}

/// Of the defined assignments, only an elemental one serves an array.
static Step stepOfComponent(Step step, const Component &component) {
  if (step != AssignComponentsStep || !component.derived)
    return step;
  bool isElemental = DerivedType(*component.derived)
                         .special(SpecialBinding::ElementalAssignment)
                         .procedure;
  return component.rank == 0 || isElemental ? AssignDefinedStep : step;
}

void StepBuilder::assign(Step step) {
  // Its integer is an address, and has a shadow.
  if (type.name() == "__builtin_c_ptr" || type.name() == "__builtin_c_funptr")
    return part("copyPointer", {to, from});
  for (ProcedurePointer pointer : type.procedurePointers())
    part("copyPointer", {at(to, pointer.offset), at(from, pointer.offset)});
  SmallVector<std::pair<Value *, Value *>> detached;
  for (const Component &component : type.components()) {
    Value *target = at(to, component.offset);
    Value *source = at(from, component.offset);
    Value *form = getInt64(forms.encode(component));
    Step inner = stepOfComponent(step, component);
    if (!component.hasDescriptor()) {
      stepData(inner, component, source);
    } else if (step == CopyStep || component.genre == Component::Pointer) {
      part("copyDescriptor", {target, source, form});
    } else {
      // In `list = list%next`, the old component holds all of `from`.
      if (leadsBack(component)) {
        detached.emplace_back(newDescriptor(), form);
        part("detach", {detached.back().first, target, form});
      }
      part("assignAllocatable", {getInt32(inner), target, source, form});
    }
  }
  for (auto [old, form] : detached)
    part("release", {old, form});
}

void StepBuilder::assignDefined() {
  for (unsigned which :
       {SpecialBinding::ScalarAssignment, SpecialBinding::ElementalAssignment})
    if (SpecialBinding special = type.special(which); special.procedure)
      return callSpecial(special, {to, from});
  stepWhole(AssignComponentsStep, *own.type, to, from);
}

void StepBuilder::initialize() {
  for (ProcedurePointer pointer : type.procedurePointers())
    CreateStore(addressOf(pointer.initial), at(to, pointer.offset));
  for (const Component &component : type.components()) {
    Value *target = at(to, component.offset);
    Value *form = getInt64(forms.encode(component));
    int attribute =
        component.genre == Component::Pointer ? IsPointer : IsAllocatable;
    if (component.hasDescriptor() && component.initial)
      part("copyDescriptor", {target, declare(*component.initial), form});
    else if (component.hasDescriptor())
      part("establish", {target, getInt32(attribute), getInt32(component.type),
                         getInt64(component.elementSize),
                         addressOf(component.derived), form});
    else if (component.initial)
      stepData(CopyStep, component, declare(*component.initial));
    else if (component.derived && hasEffect(own.step, *component.derived))
      stepData(own.step, component, null);
  }
}

void StepBuilder::destroy() {
  for (const Component &component : type.components()) {
    if (component.genre == Component::Allocatable)
      part("release",
           {at(to, component.offset), getInt64(forms.encode(component))});
    else if (!component.hasDescriptor() && component.derived &&
             hasEffect(own.step, *component.derived))
      stepData(own.step, component, null);
  }
}

void StepBuilder::mold() {
  for (const Component &component : type.components()) {
    if (component.genre == Component::Allocatable)
      part("moldAllocatable",
           {at(to, component.offset), at(from, component.offset),
            getInt64(forms.encode(component))});
    else if (!component.hasDescriptor() && component.derived &&
             hasEffect(own.step, *component.derived))
      stepData(own.step, component, at(from, component.offset));
  }
}

/// Calls the type's own final procedure for `rank`, or else one for any rank.
void StepBuilder::finalizeAs(std::optional<unsigned> rank, Value *array,
                             Value *form) {
  SpecialBinding special;
  if (rank)
    special = type.special(SpecialBinding::ScalarFinal + *rank);
  if (!special.procedure)
    special = type.special(SpecialBinding::AssumedRankFinal);
  if (special.procedure && special.descriptors)
    callSpecial({special.procedure}, array);
  else if (special.procedure)
    part("finalizeDense", {declare(*special.procedure), array, form});
  else if (type.special(SpecialBinding::ElementalFinal).procedure)
    part("stepEach", {getInt32(ElementalFinalStep), array, form});
}

void StepBuilder::finalize() {
  Value *form = getInt64(forms.encodeExact(*own.type, own.rank));
  if (own.rank) {
    finalizeAs(own.rank, to, form);
  } else {
    Instruction *end = &*GetInsertPoint();
    Value *actual = CreateLoad(getInt8Ty(), at(to, rankOffset));
    for (unsigned rank : seq<unsigned>(MaxRank)) {
      if (!type.special(SpecialBinding::ScalarFinal + rank).procedure)
        continue;
      Instruction *matches = nullptr, *differs = nullptr;
      SplitBlockAndInsertIfThenElse(CreateICmpEQ(actual, getInt8(rank)),
                                    GetInsertPoint(), &matches, &differs);
      SetInsertPoint(matches);
      finalizeAs(rank, to, form);
      SetInsertPoint(differs);
    }
    finalizeAs(std::nullopt, to, form);
    SetInsertPoint(end);
  }
  part("stepEach", {getInt32(FinalizeComponentsStep), to, form});
  if (const GlobalVariable *parent = type.parent();
      parent && hasEffect(FinalizeStep, *parent)) {
    Value *view = newDescriptor();
    part("viewParent", {view, to, declare(*parent), form});
    stepWhole(FinalizeStep, *parent, view, null, own.rank);
  }
}

void StepBuilder::finalizeComponents() {
  SmallVector<Component, 0> components = type.components();
  for (const Component &component :
       drop_begin(components, type.parent() ? 1 : 0)) {
    Value *target = at(to, component.offset);
    if (component.genre == Component::Allocatable)
      part("finalizeAllocatable", {target, getInt64(forms.encode(component))});
    else if (!component.hasDescriptor() && component.derived &&
             hasEffect(FinalizeStep, *component.derived))
      stepWhole(FinalizeStep, *component.derived,
                describe(target, *component.derived, component.extents), null,
                component.rank);
  }
}

void StepBuilder::run() {
  switch (own.step) {
  case CopyStep:
  case AssignStep:
  case AssignComponentsStep:
    return assign(own.step);
  case AssignDefinedStep:
    return assignDefined();
  case InitializeStep:
    return initialize();
  case DestroyStep:
    return destroy();
  case MoldStep:
    return mold();
  case FinalizeStep:
    return finalize();
  case ElementalFinalStep:
    return callSpecial(type.special(SpecialBinding::ElementalFinal), to);
  case FinalizeComponentsStep:
    return finalizeComponents();
  }
}

void defineStep(Function &function, TypedStep step, Forms &forms,
                const Declare &declare) {
  StepBuilder(function, step, forms, declare).run();
}

} // namespace enzyme_mlir::fortran
