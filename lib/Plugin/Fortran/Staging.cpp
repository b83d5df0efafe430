// A staged operand is a copy that the runtime writes to, and from which the
// models of Models/Fortran/Staging.c then take what has been assigned. What the
// descriptors hold shows best in the host's IR, so it is planned there.

#include "Intrinsics.h"

#include "../../Rules/FortranRuntime.h"
#include "../Models/Fortran/Form.h"
#include "Descriptors.h"
#include "TypeInfo.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

namespace {
/// Bytes of one intrinsic type in each element; all of them if `size` is -1.
struct Part {
  int64_t offset, size, type;
};

/// What one descriptor holds.
struct Elements {
  Form form;
  SmallVector<Part> parts;
};

/// For each descriptor that is written and not null, in order.
using InputPlan = SmallVector<Elements, 0>;
} // namespace

// A namelist is {name, count, items, table}, and an item {name, descriptor}.
static constexpr unsigned itemsField = 2, tableField = 3, descriptorField = 1;

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

/// For each descriptor an array of words: the form, and then the parts.
static constexpr StringLiteral planKind = "autodiff.input";

/// One letter for each operand: `d` is a descriptor and `n` a namelist, `t` is
/// text or an integer whose size comes next, `b` a `bool`, and `fFcC` are real
/// and complex numbers of kinds 4 and 8.
static StringRef writtenOperands(const CallInst &call) {
  StringRef name = call.getCalledOperand()->getName();
  name.consume_front("_FortranA");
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
  if (!facts.rank || !isExchangeable(facts.type))
    return std::nullopt;
  Elements elements{(*facts.rank + 1) | facts.type << FormTypeShift, {}};
  if (facts.type != TypeDerived)
    elements.parts.push_back({0, -1, facts.type});
  else if (facts.derived.size() != 1 ||
           !addParts(facts.derived.front(), 0, elements.parts))
    return std::nullopt;
  return elements;
}

/// The descriptors that `call` writes, with null for one that is not found.
/// Sets `table` to its generic interfaces for defined input, if it has any.
static SmallVector<Value *> findDescriptors(const CallInst &call,
                                            Value *&table) {
  StringRef letters = writtenOperands(call);
  SmallVector<Value *> descriptors;
  if (letters != "-n") {
    if (call.getCalledOperand()->getName().ends_with("DerivedType"))
      table = call.getArgOperand(2);
    for (auto [letter, operand] : zip(letters, call.args()))
      if (letter == 'd' && !isa<ConstantPointerNull>(operand))
        descriptors.push_back(operand);
    return descriptors;
  }
  Value *group = contentsOf(call.getArgOperand(1));
  Value *list =
      group ? contentsOf(FindInsertedValue(group, itemsField)) : nullptr;
  if (!list || !list->getType()->isArrayTy())
    return {nullptr};
  table = FindInsertedValue(group, tableField);
  for (unsigned i : seq(list->getType()->getArrayNumElements()))
    descriptors.push_back(FindInsertedValue(list, {i, descriptorField}));
  return descriptors;
}

void planInput(const CallInst &original, CallInst &copy) {
  if (mlir::autodiff::roleInRuntime(original.getCalledOperand()->getName()) !=
          mlir::autodiff::RuntimeRole::Receives ||
      writtenOperands(original).empty())
    return;
  Value *table = nullptr;
  SmallVector<Metadata *> plan;
  for (Value *descriptor : findDescriptors(original, table)) {
    std::optional<Elements> elements =
        elementsOf(descriptor, *original.getModule());
    if (!elements || (elements->form >> FormTypeShift == TypeDerived &&
                      !isEmptyTable(table)))
      return;
    SmallVector<int64_t> words{elements->form};
    for (Part part : elements->parts)
      words.append({part.offset, part.size, part.type});
    plan.push_back(ConstantAsMetadata::get(
        ConstantDataArray::get(copy.getContext(), words)));
  }
  copy.setMetadata(planKind, MDNode::get(copy.getContext(), plan));
}

static std::optional<InputPlan> takePlan(CallInst &copy) {
  MDNode *noted = copy.getMetadata(planKind);
  if (!noted)
    return std::nullopt;
  copy.setMetadata(planKind, nullptr);
  InputPlan plan;
  for (const MDOperand &operand : noted->operands()) {
    auto *words = mdconst::extract<ConstantDataArray>(operand);
    auto word = [&](unsigned i) {
      return static_cast<int64_t>(words->getElementAsInteger(i));
    };
    plan.push_back({word(0), {}});
    for (unsigned i = 1; i < words->getNumElements(); i += 3)
      plan.back().parts.push_back({word(i), word(i + 1), word(i + 2)});
  }
  return plan;
}

//===----------------------------------------------------------------------===//
// Staging
//===----------------------------------------------------------------------===//

namespace {
class Stager {
public:
  /// The copies are taken back after `last`.
  Stager(CallInst &call, Instruction &last)
      : before(&call), after(last.getNextNode()) {
    after.SetCurrentDebugLocation(call.getDebugLoc());
  }

  Value *stageBytes(Value *own, Value *size, int type);
  Value *stageElements(Value *own, const Elements &elements);
  Value *stageNamelist(Value *namelist, ArrayRef<Elements> items);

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

Value *Stager::stageElements(Value *own, const Elements &elements) {
  Value *form = before.getInt64(elements.form);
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

Value *Stager::stageNamelist(Value *namelist, ArrayRef<Elements> items) {
  Value *group = contentsOf(namelist);
  Value *list = contentsOf(FindInsertedValue(group, itemsField));
  auto store = [&](Value *contents) {
    Value *variable = newVariable(contents->getType());
    before.CreateStore(contents, variable);
    return variable;
  };
  for (unsigned i : seq(items.size()))
    list = before.CreateInsertValue(
        list,
        stageElements(FindInsertedValue(list, {i, descriptorField}), items[i]),
        {i, descriptorField});
  return store(before.CreateInsertValue(group, store(list), itemsField));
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
  std::optional<InputPlan> plan = takePlan(call);
  // An internal file is written until its statement ends.
  CallInst *last = call.getType()->isPointerTy() ? endOfStatement(call) : &call;
  if (!plan || !last)
    return;
  Stager stager(call, *last);
  ArrayRef<Elements> rest = *plan;
  for (auto [letter, operand] : zip(writtenOperands(call), call.args())) {
    if (letter == '-' || isa<ConstantPointerNull>(operand))
      continue;
    if (letter == 'n')
      operand.set(stager.stageNamelist(operand, rest));
    else if (letter == 'd')
      operand.set(stager.stageElements(operand, rest.consume_front()));
    else
      operand.set(stageBytes(stager, call, operand.getOperandNo(), letter));
  }
  respell(call);
}

} // namespace enzyme_mlir::fortran
