// A staged operand is a copy that the runtime writes to, and from which the
// models of Models/Fortran/Staging.c then take what has been assigned.

#include "Intrinsics.h"

#include "../Models/Fortran/Form.h"
#include "TypeInfo.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// One letter for each operand: `d` is a descriptor and `n` a namelist, `t` is
/// text or an integer whose size comes next, `b` a `bool`, and `fFcC` are real
/// and complex numbers of kinds 4 and 8.
static StringRef writtenOperands(StringRef name) {
  return StringSwitch<StringRef>(name)
      .Cases({"ioInputAscii", "ioInputInteger", "ioGetNewUnit", "ioGetIoMsg"},
             "-t")
      .Case("ioInputLogical", "-b")
      .Case("ioInputReal32", "-f")
      .Case("ioInputReal64", "-F")
      .Case("ioInputComplex32", "-c")
      .Case("ioInputComplex64", "-C")
      .Cases({"ioInputDescriptor", "ioInputDerivedType"}, "-d")
      .Case("ioInputNamelist", "-n")
      .Cases({"ioInquireCharacter", "ioInquireInteger64"}, "--t")
      .Cases({"ioInquireLogical", "ioInquirePendingId"}, "--b")
      .StartsWith("ioCheckUnitNumberInRange", "--t")
      .StartsWith("ioBeginInternalArray", "d")
      .StartsWith("ioBeginInternal", "t")
      .Cases({"RandomNumber", "RandomSeedSize", "RandomSeedGet", "GetCwd",
              "Hostnm"},
             "d")
      .Case("RandomSeed", "d-d")
      .Case("Etime", "dd")
      .Case("GetCommand", "ddd")
      .Case("GetCommandArgument", "-ddd")
      .Case("GetEnvVariable", "-dd-d")
      .Case("ExecuteCommandLine", "--ddd")
      .Case("Rename", "--d")
      .Case("DateAndTime", "t-t-t---d")
      .Default("");
}

namespace {
/// Bytes of one intrinsic type in each element; all of them if `size` is -1.
struct Part {
  int64_t offset, size;
  int type;
};

struct Elements {
  Value *descriptor;
  Form form;
  SmallVector<Part> parts;
};

class Stager {
public:
  /// The copies are taken back after `last`.
  Stager(CallInst &call, Instruction &last)
      : before(&call), after(last.getNextNode()) {
    after.SetCurrentDebugLocation(call.getDebugLoc());
  }

  Value *stageBytes(Value *own, Value *size, int type);
  Value *stageElements(const Elements &elements);
  /// `values` are the contents of a group and of its list of items.
  Value *stageNamelist(Value *group, Value *list, ArrayRef<Elements> items);

private:
  Value *newVariable(Type *type);

  IRBuilder<> before, after;
};
} // namespace

Value *Stager::newVariable(Type *type) {
  BasicBlock &entry = before.GetInsertBlock()->getParent()->front();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

Value *Stager::stageBytes(Value *own, Value *size, int type) {
  size = before.CreateSExt(size, before.getInt64Ty());
  Value *code = before.getInt64(type);
  Value *staged =
      callStep(before, "stageBytes", own->getType(), {own, size, code});
  callStep(after, "takeBytes", after.getVoidTy(), {own, staged, size, code});
  return staged;
}

Value *Stager::stageElements(const Elements &elements) {
  Value *own = elements.descriptor, *form = before.getInt64(elements.form);
  // Three words of a header and of each dimension, and two of an addendum.
  Value *room = newVariable(ArrayType::get(
      before.getInt64Ty(), 3 * (elements.form & FormRankMask) + 2));
  Value *staged = callStep(before, "stage", own->getType(), {own, room, form});
  auto exchange = [&](IRBuilder<> &builder, bool isBack) {
    for (Part part : elements.parts)
      callStep(builder, "exchange", builder.getVoidTy(),
               {own, room, form, builder.getInt64(part.offset),
                builder.getInt64(part.size), builder.getInt64(part.type),
                builder.getInt64(isBack)});
  };
  exchange(before, /*isBack=*/false);
  callStep(after, "receive", after.getVoidTy(), {own, room, form});
  exchange(after, /*isBack=*/true);
  callStep(after, "unstage", after.getVoidTy(), {own, room});
  return staged;
}

// A group is {name, count, items, table}, and an item {name, descriptor}.
enum : uint8_t { ItemsField = 2, TableField = 3, DescriptorField = 1 };

Value *Stager::stageNamelist(Value *group, Value *list,
                             ArrayRef<Elements> items) {
  auto store = [&](Value *contents) {
    Value *variable = newVariable(contents->getType());
    before.CreateStore(contents, variable);
    return variable;
  };
  for (unsigned i : seq(items.size()))
    list = before.CreateInsertValue(list, stageElements(items[i]),
                                    {i, DescriptorField});
  return store(before.CreateInsertValue(group, store(list), ItemsField));
}

/// What a constant holds, or a variable that Flang sets in one store; or null.
static Value *contentsOf(Value *pointer) {
  if (auto *global = dyn_cast_or_null<GlobalVariable>(pointer))
    return global->hasInitializer() ? global->getInitializer() : nullptr;
  if (isa_and_nonnull<AllocaInst>(pointer))
    for (User *user : pointer->users())
      if (auto *store = dyn_cast<StoreInst>(user);
          store && store->getPointerOperand() == pointer)
        return store->getValueOperand();
  return nullptr;
}

/// Whether a table of generic interfaces for defined input is surely empty.
static bool isEmptyTable(Value *table) {
  auto *contents = dyn_cast_or_null<Constant>(contentsOf(table));
  return isa_and_nonnull<ConstantPointerNull>(table) ||
         (contents && contents->getAggregateElement(0U)->isNullValue());
}

/// Whether the models can tell if a value of `type` has been assigned.
static bool isExchangeable(int type) {
  return type > 0 && !is_contained({TypeReal2, TypeReal3, TypeReal16,
                                    TypeComplex2, TypeComplex3, TypeComplex16},
                                   type);
}

/// Fails for a type that a procedure of the program reads, or one of very many
/// components.
static bool addParts(const GlobalVariable *description, int64_t offset,
                     SmallVectorImpl<Part> &parts) {
  constexpr unsigned readFormatted = 3, readUnformatted = 4, maxParts = 256;
  if (!description || !isDescription(*description))
    return false;
  DerivedType type(*description);
  if (type.special(readFormatted).procedure ||
      type.special(readUnformatted).procedure)
    return false;
  for (const Component &component : type.components()) {
    int64_t start = offset + static_cast<int64_t>(component.offset);
    auto size = static_cast<int64_t>(component.elementSize);
    auto count = static_cast<int64_t>(component.count());
    if (component.hasDescriptor() || !isExchangeable(component.type) ||
        parts.size() > maxParts)
      return false;
    if (component.type != TypeDerived)
      parts.push_back({start, size * count, component.type});
    else if (!all_of(seq(count), [&](int64_t i) {
               return addParts(component.derived, start + i * size, parts);
             }))
      return false;
  }
  return true;
}

static std::optional<Elements> elementsOf(Value *descriptor,
                                          const Module &module) {
  if (!descriptor)
    return std::nullopt;
  StaticFacts facts = factsOfDescriptor(descriptor, module);
  Elements elements{descriptor, plainFormOf(facts), {}};
  if (!facts.rank || !isExchangeable(facts.type))
    return std::nullopt;
  if (facts.type != TypeDerived)
    elements.parts.push_back({0, -1, facts.type});
  else if (facts.derived.size() != 1 ||
           !addParts(facts.derived.front(), 0, elements.parts))
    return std::nullopt;
  return elements;
}

static bool stageNamelist(CallInst &call) {
  Value *group = contentsOf(call.getArgOperand(1));
  Value *list =
      group ? contentsOf(FindInsertedValue(group, ItemsField)) : nullptr;
  if (!list || !list->getType()->isArrayTy())
    return false;
  bool isPlain = isEmptyTable(FindInsertedValue(group, TableField));
  SmallVector<Elements, 0> items;
  for (unsigned i : seq(list->getType()->getArrayNumElements())) {
    std::optional<Elements> item = elementsOf(
        FindInsertedValue(list, {i, DescriptorField}), *call.getModule());
    if (!item || (!isPlain && item->form >> FormTypeShift == TypeDerived))
      return false;
    items.push_back(std::move(*item));
  }
  call.setArgOperand(1, Stager(call, call).stageNamelist(group, list, items));
  return true;
}

static Value *stageBytes(Stager &stager, CallInst &call, unsigned operand,
                         char letter) {
  auto stage = [&](uint64_t size, int type) {
    return stager.stageBytes(
        call.getArgOperand(operand),
        ConstantInt::get(Type::getInt64Ty(call.getContext()), size), type);
  };
  switch (letter) {
  case 't':
    return stager.stageBytes(call.getArgOperand(operand),
                             call.getArgOperand(operand + 1), TypeCharacter1);
  case 'b':
    return stage(1, TypeLogical1);
  case 'f':
  case 'c':
    return stage(letter == 'f' ? 4 : 8, TypeReal4);
  default:
    return stage(letter == 'F' ? 8 : 16, TypeReal8);
  }
}

/// Stages all of `letters`, or none.
static bool stageOperands(CallInst &call, StringRef letters,
                          Instruction &last) {
  SmallVector<Use *> operands;
  SmallDenseMap<Use *, Elements, 2> described;
  for (auto [letter, operand] : zip(letters, call.args())) {
    if (letter == '-' || isa<ConstantPointerNull>(operand))
      continue;
    if (!operand->getType()->isPointerTy())
      return false;
    operands.push_back(&operand);
    if (letter != 'd')
      continue;
    std::optional<Elements> elements = elementsOf(operand, *call.getModule());
    if (!elements)
      return false;
    described[&operand] = std::move(*elements);
  }
  Stager stager(call, last);
  for (Use *operand : operands) {
    unsigned index = operand->getOperandNo();
    operand->set(letters[index] == 'd'
                     ? stager.stageElements(described[operand])
                     : stageBytes(stager, call, index, letters[index]));
  }
  return true;
}

/// The call that ends the statement which `begin` starts, or null.
static CallInst *endOfStatement(CallInst &begin) {
  return find_singleton<CallInst>(begin.users(), [](User *user, bool) {
    auto *call = dyn_cast<CallInst>(user);
    return call && call->getCalledOperand()->getName() ==
                       "_FortranAioEndIoStatement"
               ? call
               : nullptr;
  });
}

void stageInput(CallInst &call) {
  StringRef name = call.getCalledOperand()->getName();
  name.consume_front("_FortranA");
  StringRef letters = writtenOperands(name);
  // An internal file is written until its statement ends.
  CallInst *last = name.starts_with("ioBegin") ? endOfStatement(call) : &call;
  if (letters.empty() || !last ||
      (name == "ioInputDerivedType" && !isEmptyTable(call.getArgOperand(2))))
    return;
  if (letters == "-n" ? stageNamelist(call)
                      : stageOperands(call, letters, *last))
    respell(call);
}

} // namespace enzyme_mlir::fortran
