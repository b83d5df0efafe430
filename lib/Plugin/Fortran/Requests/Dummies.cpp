#include "Dummies.h"

#include "../../Models/Fortran/Form.h"
#include "../Descriptors.h"
#include "Evidence.h"
#include "Wording.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// On a parameter: its description.
static constexpr StringLiteral recordKey = "enzyme.dummy";

Dummy::Passing passingOf(const Value *pointer) {
  if (Type *type = typeAt(pointer))
    return asDescriptor(type) ? Dummy::Descriptor : Dummy::Address;
  if (const auto *parameter = dyn_cast<Argument>(pointer))
    return std::max(describeDummy(*parameter).passing, Dummy::Unknown);
  if (const auto *choice = dyn_cast<PHINode>(pointer)) {
    for (const Value *incoming : choice->incoming_values())
      if (typeAt(incoming))
        return passingOf(incoming);
    return Dummy::Unknown;
  }
  if (descriptorTypeAt(pointer))
    return Dummy::Descriptor;
  const auto *base = dyn_cast_or_null<GEPOperator>(
      isa<LoadInst>(pointer) ? getLoadStorePointerOperand(pointer) : nullptr);
  bool isData = isa<CallBase>(pointer) ||
                (base && asDescriptor(base->getSourceElementType()));
  return isData ? Dummy::Address : Dummy::Unknown;
}

static void merge(Dummy &dummy, const Dummy &other) {
  dummy.passing = std::max(dummy.passing, other.passing);
  dummy.rank = std::max(dummy.rank, other.rank);
  dummy.type = dummy.type ? dummy.type : other.type;
  dummy.hasAddendum |= other.hasAddendum;
  dummy.mayBeOptional |= other.mayBeOptional;
  dummy.isPlain |= other.isPlain;
  dummy.usesStrides |= other.usesStrides;
  dummy.isRedefined |= other.isRedefined;
}

static std::string encode(const Dummy &dummy) {
  std::string text;
  for (int number : std::initializer_list<int>{
           dummy.passing, dummy.rank, dummy.type, dummy.length, dummy.count,
           dummy.hasAddendum, dummy.mayBeOptional, dummy.isPlain,
           dummy.usesStrides, dummy.isRedefined, dummy.isTarget,
           dummy.isNoTarget})
    text += itostr(number) + " ";
  for (const auto &[symbol, index] : dummy.destinations)
    text += symbol + " " + utostr(index) + " ";
  return text;
}

static Dummy decode(StringRef text) {
  auto word = [&] {
    StringRef first;
    std::tie(first, text) = text.split(' ');
    return first;
  };
  auto number = [&] {
    int value = 0;
    return word().getAsInteger(10, value) ? 0 : value;
  };
  Dummy dummy;
  dummy.passing = static_cast<Dummy::Passing>(number());
  for (int *field : {&dummy.rank, &dummy.type, &dummy.length, &dummy.count})
    *field = number();
  for (bool *flag : {&dummy.hasAddendum, &dummy.mayBeOptional, &dummy.isPlain,
                     &dummy.usesStrides, &dummy.isRedefined, &dummy.isTarget,
                     &dummy.isNoTarget})
    *flag = number() != 0;
  while (!text.empty()) {
    std::string symbol = word().str();
    dummy.destinations.emplace_back(symbol, number());
  }
  return dummy;
}

namespace {
/// Follows one dummy argument through its procedure and those that get it.
class Survey {
public:
  explicit Survey(const Argument &parameter) : start(parameter) {}

  Dummy run();

private:
  void enter(const Function &callee, unsigned index);
  void visit(const Use &use);
  void seeDescriptor(Type *type);
  void seeAddress(const Value *address);
  void seeField(const GEPOperator &step);
  void seeCopy(const MemTransferInst &copy, const Use &use);
  void seeRuntimeCall(StringRef name, unsigned index);
  void seeCall(const CallBase &call, const Use &use);
  void followIntoTuple(const StoreInst &store);
  void askCallers(const Function &callee, unsigned index);
  void see(Dummy::Passing passing) {
    dummy.passing = std::max(dummy.passing, passing);
  }

  const Argument &start;
  Dummy dummy;
  /// The values that are the dummy argument.
  SetVector<const Value *> names;
  SmallPtrSet<const Argument *, 4> recorded;
  /// Most functions of the runtime take descriptors, but for characters.
  bool reachesRuntime = false;
  /// It is accessed before any test, so it is not optional.
  bool isRequired = false;
};
} // namespace

void Survey::seeDescriptor(Type *type) {
  see(Dummy::Descriptor);
  std::optional<DescriptorType> known = asDescriptor(type);
  if (!known || known->rank == MaxRank || dummy.rank >= 0)
    return;
  dummy.rank = static_cast<int>(known->rank);
  dummy.hasAddendum = known->hasAddendum;
}

void Survey::seeAddress(const Value *address) {
  see(Dummy::Address);
  if (!dummy.type && address == &start)
    dummy.type = codeBehind(address);
}

/// `step` leads into the descriptor, or into a copy of it.
void Survey::seeField(const GEPOperator &step) {
  dummy.usesStrides |= isUsedStride(step);
  if (fieldOf(step) == BaseField)
    for (const User *base : step.users())
      dummy.type = dummy.type ? dummy.type : codeBehind(base);
}

void Survey::seeCopy(const MemTransferInst &copy, const Use &use) {
  bool isWritten = use.getOperandNo() == 0;
  const Value *other = isWritten ? copy.getRawSource() : copy.getRawDest();
  // Flang counts the bytes of descriptors, and of nothing else, in 32 bits.
  if (!copy.getLength()->getType()->isIntegerTy(32))
    return seeAddress(use.get());
  seeDescriptor(typeAt(other));
  dummy.isRedefined |= isWritten;
  for (const User *user : other->users())
    if (const auto *step = dyn_cast<GEPOperator>(user); step && !isWritten)
      seeField(*step);
}

void Survey::seeRuntimeCall(StringRef name, unsigned index) {
  auto hasAny = [&](ArrayRef<StringRef> parts) {
    return any_of(parts, [&](StringRef part) { return name.contains(part); });
  };
  if (hasAny({"Allocatable", "Pointer", "MoveAlloc"})) {
    see(Dummy::Descriptor);
    dummy.isRedefined |= name.contains("MoveAlloc") ||
                         (index == 0 && !name.contains("IsAssociated"));
  } else if (name.starts_with("Assign")) {
    see(Dummy::Descriptor);
    dummy.isRedefined |= index == 0;
  } else if (name.starts_with("io")) {
    see(hasAny({"Descriptor", "DerivedType"}) ? Dummy::Descriptor
                                              : Dummy::Address);
  } else {
    reachesRuntime = true;
  }
}

/// What a call elsewhere passes is as good as what the body does.
void Survey::askCallers(const Function &callee, unsigned index) {
  if (!isUnoptimizedFortran(*callee.getParent()))
    return;
  for (const User *user : callee.users()) {
    const auto *call = dyn_cast<CallBase>(user);
    if (!call || call->getCalledOperand() != &callee ||
        index >= call->arg_size() || isa<Argument>(call->getArgOperand(index)))
      continue;
    see(passingOf(call->getArgOperand(index)));
  }
}

void Survey::enter(const Function &callee, unsigned index) {
  if (callee.isDeclaration() || index >= callee.arg_size()) {
    see(Dummy::Unknown);
    dummy.mayBeOptional |= isInternalName(callee.getName());
    dummy.destinations.emplace_back(callee.getName().str(), index);
    return askCallers(callee, index);
  }
  const Argument *parameter = callee.getArg(index);
  Attribute record = callee.getAttributes().getParamAttr(index, recordKey);
  if (record.isValid()) {
    if (!recorded.insert(parameter).second)
      return;
    Dummy known = decode(record.getValueAsString());
    merge(dummy, known);
    if (parameter == &start)
      std::tie(dummy.length, dummy.count, dummy.isTarget, dummy.isNoTarget) =
          std::tie(known.length, known.count, known.isTarget, known.isNoTarget);
    for (const auto &[symbol, next] : known.destinations) {
      if (const Function *function = callee.getParent()->getFunction(symbol))
        enter(*function, next);
    }
    return;
  }
  if (isUnoptimizedFortran(*callee.getParent())) {
    names.insert(parameter);
    return;
  }
  dummy.isOptimized |= isFortranName(callee.getName());
  see(dummy.isOptimized ? Dummy::Unknown : Dummy::Address);
}

void Survey::seeCall(const CallBase &call, const Use &use) {
  if (call.isCallee(&use))
    return see(Dummy::Procedure);
  if (const auto *copy = dyn_cast<MemTransferInst>(&call))
    return seeCopy(*copy, use);
  if (isa<IntrinsicInst>(call))
    return seeAddress(use.get());
  const auto *callee = dyn_cast<Function>(call.getCalledOperand());
  StringRef name = callee ? callee->getName() : "";
  if (name.consume_front("_FortranA"))
    return seeRuntimeCall(name, call.getArgOperandNo(&use));
  if (callee && !name.contains("__enzyme_"))
    return enter(*callee, call.getArgOperandNo(&use));
  see(Dummy::Unknown);
  dummy.mayBeOptional = true;
}

/// Internal procedures find their host's variables in a tuple.
void Survey::followIntoTuple(const StoreInst &store) {
  see(Dummy::Unknown);
  const auto *slot = dyn_cast<GEPOperator>(store.getPointerOperand());
  if (!slot)
    return;
  for (const Function &function : *store.getModule()) {
    if (function.arg_empty() || !function.hasLocalLinkage())
      continue;
    const Argument *tuple = function.getArg(function.arg_size() - 1);
    if (!tuple->hasNestAttr() || hostNameOf(function.getName()) !=
                                     sourceName(store.getFunction()->getName()))
      continue;
    for (const User *user : tuple->users())
      if (const auto *step = dyn_cast<GEPOperator>(user);
          step && fieldOf(*step) == fieldOf(*slot) &&
          step->getSourceElementType() == slot->getSourceElementType())
        names.insert_range(step->users());
  }
}

void Survey::visit(const Use &use) {
  const User *user = use.getUser();
  isRequired |= use.get() == &start &&
                isa<GetElementPtrInst, LoadInst, MemTransferInst>(user) &&
                cast<Instruction>(user)->getParent()->isEntryBlock();
  if (const auto *step = dyn_cast<GEPOperator>(user)) {
    if (!asDescriptor(step->getSourceElementType()))
      return seeAddress(use.get());
    seeDescriptor(step->getSourceElementType());
    // An assumed rank is read in place, whatever its attributes.
    dummy.isPlain |= asDescriptor(step->getSourceElementType())->rank < MaxRank;
    seeField(*step);
  } else if (const auto *call = dyn_cast<CallBase>(user)) {
    seeCall(*call, use);
  } else if (isa<PHINode, SelectInst>(user)) {
    names.insert(user);
  } else if (isa<PtrToIntInst, ICmpInst>(user)) {
    bool isTest =
        isa<ICmpInst>(user) || all_of(user->users(), IsaPred<ICmpInst>);
    dummy.mayBeOptional |= isTest;
    see(isTest ? Dummy::Unused : Dummy::Unknown);
  } else if (const auto *store = dyn_cast<StoreInst>(user);
             store && store->getValueOperand() == use.get()) {
    followIntoTuple(*store);
  } else if (isa<LoadInst, StoreInst>(user) &&
             asDescriptor(getLoadStoreType(user))) {
    seeDescriptor(getLoadStoreType(user));
    dummy.isRedefined |= isa<StoreInst>(user);
  } else {
    seeAddress(use.get());
  }
}

Dummy Survey::run() {
  dummy.length = lengthOf(start);
  dummy.count = declaredCountOf(start);
  enter(*start.getParent(), start.getArgNo());
  for (unsigned i = 0; i < names.size(); ++i)
    for (const Use &use : names[i]->uses())
      visit(use);
  if (dummy.passing == Dummy::Descriptor && !names.empty()) {
    StringRef tag = tagOfElements(start);
    dummy.isTarget = tag.starts_with("target data");
    dummy.isNoTarget = tag.starts_with("dummy arg data");
  }
  dummy.mayBeOptional &= !isRequired;
  if (reachesRuntime && dummy.passing < Dummy::Address)
    see(dummy.length ? Dummy::Address : Dummy::Descriptor);
  if (dummy.passing == Dummy::Unknown && !names.empty())
    askCallers(*start.getParent(), start.getArgNo());
  return dummy;
}

Dummy describeDummy(const Argument &parameter) {
  return Survey(parameter).run();
}

void recordDummies(Module &module) {
  SmallVector<std::pair<Argument *, std::string>, 0> records;
  for (Function &function : module)
    for (Argument &parameter : function.args())
      if (!function.isDeclaration() && parameter.getType()->isPointerTy())
        records.emplace_back(&parameter, encode(describeDummy(parameter)));
  for (auto &[parameter, text] : records)
    parameter->addAttr(Attribute::get(module.getContext(), recordKey, text));
}

} // namespace enzyme_mlir::fortran
