// Flang builds a descriptor on the stack for each argument, in one store. For
// an allocatable or a pointer it does so in a branch, from a copy of the
// original, and passes null if that has no memory.

#include "Actuals.h"

#include "../../Models/Fortran/Form.h"
#include "../../Names.h"
#include "../Descriptors.h"
#include "Dummies.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// On a request: the constants of each actual, in words.
static constexpr StringLiteral actualsKey = "enzyme.actuals";
static constexpr unsigned keywordCount = 4;

bool Actual::isCAddress() const {
  return derived && derived->getName().contains("__builtin_c_");
}

bool Actual::isCharacter() const {
  return type == TypeCharacter1 || type == TypeCharacter2 ||
         type == TypeCharacter4;
}

bool Actual::isDiscrete() const {
  return isIntegerCode(scalarCodeOf(static_cast<int>(type)));
}

bool Actual::isFloat() const {
  return type >= TypeReal2 && type <= TypeComplex16;
}

/// What is stored in the temporary at `pointer`, if there is only one store.
static Value *contentsOf(Value *pointer) {
  if (!isa<AllocaInst>(pointer))
    return nullptr;
  SmallVector<User *> users(pointer->users());
  Value *stored = nullptr;
  for (unsigned i = 0; i < users.size(); ++i) {
    User *user = users[i];
    auto *store = dyn_cast<StoreInst>(user);
    auto *copy = dyn_cast<MemTransferInst>(user);
    if (isa<GetElementPtrInst>(user))
      append_range(users, user->users());
    else if ((copy && copy->getDest() == pointer) || (store && stored))
      return nullptr;
    else if (store)
      stored = store->getValueOperand();
  }
  return stored;
}

/// Looks through the choices between a descriptor and null.
static Value *presentCase(Value *pointer) {
  while (isa<PHINode, SelectInst>(pointer)) {
    User *choice = cast<User>(pointer);
    auto cases = drop_begin(choice->operand_values(), isa<SelectInst>(choice));
    if (count_if(cases, std::not_fn(IsaPred<ConstantPointerNull>)) != 1)
      break;
    pointer = *find_if_not(cases, IsaPred<ConstantPointerNull>);
  }
  return pointer;
}

/// The descriptor of which `base` is the address, loaded through a copy.
static Value *originalOf(Value *base, CallBase &call) {
  auto *field = dyn_cast_or_null<GetElementPtrInst>(
      isa<LoadInst>(base) ? getLoadStorePointerOperand(base) : nullptr);
  if (!field || !asDescriptor(field->getSourceElementType()) ||
      !isa<AllocaInst>(field->getPointerOperand()))
    return nullptr;
  for (User *user : field->getPointerOperand()->users()) {
    auto *copy = dyn_cast<MemCpyInst>(user);
    if (copy && copy->getRawDest() == field->getPointerOperand() &&
        DominatorTree(*call.getFunction())
            .dominates(copy->getRawSource(), &call))
      return copy->getRawSource();
  }
  return nullptr;
}

/// A literal is in a temporary that nothing but its descriptors refer to.
static int64_t literalAt(Value *base) {
  auto *global = dyn_cast<GlobalVariable>(base);
  Value *value = contentsOf(base);
  if (global && global->isConstant() && global->hasInitializer())
    value = global->getInitializer();
  else if (base->getNumUses() != 2)
    return 0;
  auto *literal = dyn_cast_or_null<ConstantInt>(value);
  return literal ? literal->getValue().trySExtValue().value_or(0) : 0;
}

static void readBase(Value *base, CallBase &call, Actual &actual) {
  if (isa<GlobalVariable>(base) && base->getName().starts_with(markerPrefix) &&
      actual.isDiscrete()) {
    actual.marker = base->getName();
    return;
  }
  if (isa<Constant>(base))
    actual.address = base;
  if (auto *held = dyn_cast_or_null<PtrToIntOperator>(contentsOf(base));
      held && actual.isCAddress() && base->getNumUses() == 2)
    actual.address = held->getPointerOperand();
  else if (actual.isCAddress())
    actual.address = nullptr;
  if (actual.mayBeAbsent)
    actual.original = originalOf(base, call);
  actual.literal = literalAt(base);
}

static bool isContiguous(Value *built, const Actual &actual) {
  constexpr unsigned extent = 1, stride = 2;
  auto constant = [&](unsigned dimension, unsigned member) -> int64_t {
    auto *value = dyn_cast_or_null<ConstantInt>(
        FindInsertedValue(built, {FieldCount, dimension, member}));
    return value ? value->getSExtValue() : 0;
  };
  int64_t step = actual.elementSize;
  for (unsigned j : seq<unsigned>(actual.rank)) {
    if (step <= 0 || constant(j, stride) != step)
      return false;
    step *= constant(j, extent);
  }
  return true;
}

/// Whether a dummy array may go on behind the end of what `built` describes.
static bool mayHaveMore(Value *built, const Actual &actual) {
  if (actual.rank != 0) {
    constexpr unsigned extent = 1;
    auto last = static_cast<unsigned>(actual.rank - 1);
    auto *count = actual.rank < 0
                      ? nullptr
                      : dyn_cast_or_null<ConstantInt>(FindInsertedValue(
                            built, {FieldCount, last, extent}));
    return actual.rank < 0 || (count && count->isNegative());
  }
  Value *base = FindInsertedValue(built, unsigned{BaseField});
  if (auto *step = dyn_cast_or_null<GetElementPtrInst>(base))
    return step->getNumIndices() != 2 ||
           !isRecord(step->getSourceElementType());
  auto *global = dyn_cast_or_null<GlobalVariable>(base);
  return !base ||
         (isa<Constant>(base) && !(global && isRecord(global->getValueType())));
}

static Value *declaredTypeOf(Value *descriptor, const Module &module) {
  StaticFacts facts = factsOfDescriptor(descriptor, module);
  return facts.isUnlimited || facts.derived.empty()
             ? nullptr
             : const_cast<GlobalVariable *>(facts.derived.front());
}

Actual readActual(CallBase &call, unsigned index) {
  Actual actual;
  Value *operand = call.getArgOperand(index);
  if (isa<ConstantPointerNull>(operand))
    return actual;
  actual.descriptor = operand;
  Value *present = presentCase(operand);
  actual.mayBeAbsent = present != operand || !isa<AllocaInst>(operand);
  std::optional<DescriptorType> type = asDescriptor(descriptorTypeAt(present));
  if (type && type->rank < MaxRank)
    actual.rank = type->rank;
  Value *built = contentsOf(present);
  if (!built || !type || !asDescriptor(built->getType()))
    return actual;
  auto constant = [&](unsigned field, int64_t otherwise) {
    auto *value =
        dyn_cast_or_null<ConstantInt>(FindInsertedValue(built, field));
    return value ? value->getSExtValue() : otherwise;
  };
  actual.elementSize = constant(ElementSizeField, -1);
  actual.type = constant(TypeField, 0);
  actual.isContiguous = actual.rank > 0 && isContiguous(built, actual);
  if (type->hasAddendum)
    actual.derived = dyn_cast_or_null<GlobalVariable>(
        FindInsertedValue(built, FieldCount + unsigned{type->rank > 0}));
  if (Value *base = FindInsertedValue(built, unsigned{BaseField}))
    readBase(base, call, actual);
  if (type->hasAddendum && !mayHaveMore(built, actual))
    actual.wholeRecords = actual.derived
                              ? actual.derived
                              : declaredTypeOf(present, *call.getModule());
  return actual;
}

/// The descriptor of a marker would keep the marker's symbol alive.
static void eraseTemporary(Value *descriptor) {
  auto *variable = dyn_cast<AllocaInst>(descriptor);
  if (!variable || !variable->hasOneUser() ||
      !isa<StoreInst>(variable->user_back()))
    return;
  cast<StoreInst>(variable->user_back())->eraseFromParent();
  variable->eraseFromParent();
}

CallBase &preserveActuals(CallBase &request) {
  std::vector<Actual> all;
  for (unsigned index : seq(1U, request.arg_size()))
    all.push_back(readActual(request, index));
  std::rotate(all.begin(), all.end() - keywordCount, all.end());
  while (all.size() > keywordCount && !all.back().isGiven())
    all.pop_back();

  IRBuilder<> builder(&request);
  SmallVector<Value *> operands{request.getArgOperand(0)}, unused;
  std::string text;
  for (Actual &actual : all) {
    if (!actual.marker.empty())
      unused.push_back(std::exchange(actual.descriptor, nullptr));
    for (Value *value : {actual.descriptor, actual.original, actual.address,
                         actual.derived, actual.wholeRecords})
      operands.push_back(value ? value
                               : Constant::getNullValue(builder.getPtrTy()));
    text += actual.marker + " ";
    for (int64_t number :
         {actual.rank, actual.elementSize, actual.type, actual.literal,
          int64_t{actual.mayBeAbsent}, int64_t{actual.isContiguous},
          int64_t{actual.descriptor != nullptr}})
      text += itostr(number) + " ";
  }
  StringRef name = entryPointName(*cast<Function>(request.getCalledOperand()));
  CallInst *preserved = builder.CreateCall(
      request.getModule()->getOrInsertFunction(
          ("fortran" + name).str(),
          FunctionType::get(builder.getVoidTy(), /*isVarArg=*/true)),
      operands);
  preserved->addFnAttr(Attribute::get(request.getContext(), actualsKey, text));
  preserved->addFnAttr(Attribute::NoMerge);
  request.eraseFromParent();
  for (Value *descriptor : SetVector<Value *>(from_range, unused))
    eraseTemporary(descriptor);
  return *preserved;
}

std::optional<Actuals> actualsOf(const CallBase &request) {
  if (!request.hasFnAttr(actualsKey))
    return std::nullopt;
  StringRef text = request.getFnAttr(actualsKey).getValueAsString();
  auto word = [&] {
    StringRef first;
    std::tie(first, text) = text.split(' ');
    return first;
  };
  auto number = [&] {
    int64_t value = 0;
    return word().getAsInteger(10, value) ? 0 : value;
  };
  std::vector<Actual> all;
  for (unsigned next = 1; next < request.arg_size();) {
    Actual &actual = all.emplace_back();
    Value *descriptor = request.getArgOperand(next++);
    for (Value **value : {&actual.original, &actual.address, &actual.derived,
                          &actual.wholeRecords})
      if (Value *operand = request.getArgOperand(next++);
          !isa<ConstantPointerNull>(operand))
        *value = operand;
    actual.marker = word();
    for (int64_t *field :
         {&actual.rank, &actual.elementSize, &actual.type, &actual.literal})
      *field = number();
    actual.mayBeAbsent = number() != 0;
    actual.isContiguous = number() != 0;
    actual.descriptor = number() ? descriptor : nullptr;
  }
  return Actuals{
      all[0], all[1], all[2], all[3], {all.begin() + keywordCount, all.end()}};
}

} // namespace enzyme_mlir::fortran
