// Reads registration globals and `annotate` attributes. Those for `nofree`,
// `shouldrecompute` and split mode change no derivative here.

#include "Registrations.h"

#include "../Names.h"
#include "../Types/Layout.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace enzyme_mlir {

static constexpr StringLiteral byReferenceKey = "enzyme_byref";

template <typename T>
static T *objectOf(Constant *constant) {
  auto *global = dyn_cast_or_null<GlobalValue>(
      constant ? constant->stripPointerCasts() : nullptr);
  return global ? dyn_cast_or_null<T>(global->getAliaseeObject()) : nullptr;
}

template <typename T>
static T *referenceOf(const GlobalObject &object, StringRef key) {
  MDNode *node = object.hasMetadata() ? object.getMetadata(key) : nullptr;
  if (!node || node->getNumOperands() == 0)
    return nullptr;
  return objectOf<T>(
      mdconst::dyn_extract_or_null<Constant>(node->getOperand(0)));
}

static void setReference(GlobalObject &object, StringRef key, Constant *to) {
  object.setMetadata(
      key, MDNode::get(object.getContext(), ConstantAsMetadata::get(to)));
}

bool isInactive(const GlobalObject &object) {
  const auto *function = dyn_cast<Function>(&object);
  return (object.hasMetadata() && object.hasMetadata(inactiveKey)) ||
         (function && function->hasFnAttribute(inactiveKey));
}

bool isInactive(const CallBase &call) {
  return call.hasMetadata(inactiveKey) ||
         call.getAttributes().hasFnAttr(inactiveKey);
}

StringRef mathNameOf(const Function &function) {
  return function.getFnAttribute(mathKey).getValueAsString();
}

Function *ruleOf(const Function &function, StringRef key) {
  return referenceOf<Function>(function, key);
}

bool isByReference(const Function &function, unsigned index) {
  MDNode *node = function.getMetadata(byReferenceKey);
  return node && any_of(node->operands(), [&](const MDOperand &operand) {
           return operand.equalsStr(utostr(index));
         });
}

GlobalVariable *shadowOf(const GlobalVariable &global) {
  return referenceOf<GlobalVariable>(global, shadowKey);
}

bool hasRegisteredDerivative(const Function &function, bool isReverse) {
  return isInactive(function) || !mathNameOf(function).empty() ||
         function.hasFnAttribute(allocatorKey) ||
         function.hasFnAttribute(deallocatorKey) ||
         ruleOf(function, isReverse ? gradientKey : derivativeKey);
}

static void markInactive(GlobalObject &object) {
  object.setMetadata(inactiveKey, MDNode::get(object.getContext(), {}));
}

static void flatten(Constant *constant, SmallVectorImpl<Constant *> &members) {
  if (!isa<ConstantAggregate>(constant))
    return members.push_back(constant);
  for (Value *member : constant->operand_values())
    flatten(cast<Constant>(member), members);
}

/// By the time of a link, AddressSanitizer has put bytes behind each global.
static Constant *withoutRedZone(Constant *contents) {
  auto *type = dyn_cast<StructType>(contents->getType());
  bool isPadded = type && type->isLiteral() && type->getNumElements() == 2 &&
                  type->getElementType(1)->isArrayTy() &&
                  contents->getAggregateElement(1)->isNullValue();
  return isPadded ? contents->getAggregateElement(0U) : contents;
}

/// The members of a global's initializer, then nulls up to `count`.
static SmallVector<Constant *> membersOf(GlobalVariable *global, size_t count) {
  SmallVector<Constant *> members;
  if (global && global->hasInitializer())
    flatten(withoutRedZone(global->getInitializer()), members);
  members.resize(std::max(members.size(), count));
  return members;
}

static StringRef stringOf(Constant *constant) {
  StringRef text;
  return constant && getConstantStringInfo(constant, text) ? text : "";
}

static Position positionOf(const GlobalObject &object) {
  if (const auto *function = dyn_cast<Function>(&object)) {
    const DISubprogram *source = function->getSubprogram();
    return {function->getName().str(), source ? pathOf(*source) : "",
            source ? source->getLine() : 0, 1};
  }
  SmallVector<DIGlobalVariableExpression *, 1> descriptions;
  if (const auto *global = dyn_cast<GlobalVariable>(&object))
    global->getDebugInfo(descriptions);
  if (descriptions.empty())
    return {object.getName().str(), ""};
  const DIGlobalVariable *source = descriptions.front()->getVariable();
  SmallString<128> path = source->getFilename();
  sys::path::make_absolute(source->getDirectory(), path);
  return {object.getName().str(), std::string(path), source->getLine(), 1};
}

// Each reader returns whether the registration was well formed.

static bool readGradient(ArrayRef<Constant *> members) {
  if (!all_of(members.take_front(3), objectOf<Function>))
    return false;
  Function &function = *objectOf<Function>(members[0]);
  SmallVector<Metadata *> byReference;
  for (Constant *option : members.drop_front(3)) {
    StringRef text = stringOf(option);
    if (!text.consume_front("byref_") || text.empty() || !all_of(text, isDigit))
      return false;
    byReference.push_back(MDString::get(function.getContext(), text));
  }
  setReference(function, augmentKey, members[1]);
  setReference(function, gradientKey, members[2]);
  function.setMetadata(byReferenceKey,
                       MDNode::get(function.getContext(), byReference));
  return true;
}

static bool readDerivative(ArrayRef<Constant *> members) {
  if (members.size() != 2 || !all_of(members, objectOf<Function>))
    return false;
  setReference(*objectOf<Function>(members[0]), derivativeKey, members[1]);
  return true;
}

static bool readInactive(ArrayRef<Constant *> members) {
  if (!all_of(members, objectOf<GlobalObject>))
    return false;
  for (Constant *member : members)
    markInactive(*objectOf<GlobalObject>(member));
  return true;
}

static bool setMathName(Constant *subject, StringRef name) {
  auto *function = objectOf<Function>(subject);
  if (!function || name.empty())
    return false;
  function->addFnAttr(mathKey, name);
  return true;
}

static bool readFunctionLike(ArrayRef<Constant *> members) {
  return members.size() == 2 && setMathName(members[0], stringOf(members[1]));
}

static bool readShadow(ArrayRef<Constant *> members) {
  if (members.size() != 2 || !all_of(members, objectOf<GlobalVariable>))
    return false;
  setReference(*objectOf<GlobalVariable>(members[0]), shadowKey, members[1]);
  return true;
}

static bool readIgnored(ArrayRef<Constant *> members) {
  return all_of(members, objectOf<GlobalObject>);
}

/// An integer, which C has to write as a pointer; or -1.
static int64_t indexOf(Constant *constant) {
  if (auto *cast = dyn_cast_or_null<ConstantExpr>(constant);
      cast && cast->getOpcode() == Instruction::IntToPtr)
    constant = cast->getOperand(0);
  if (auto *integer = dyn_cast_or_null<ConstantInt>(constant))
    return integer->getValue().trySExtValue().value_or(-1);
  return constant && constant->isNullValue() ? 0 : -1;
}

/// The parameter of `deallocator` for which `list` says -1; or -1.
static int64_t findFreedParameter(Function &deallocator, StringRef list) {
  SmallVector<int64_t> sources;
  for (StringRef entry : split(list, ','))
    if (entry.trim().getAsInteger(10, sources.emplace_back()))
      return -1;
  if (sources.size() != deallocator.arg_size() || count(sources, -1) != 1)
    return -1;
  int64_t index = find(sources, -1) - sources.begin();
  return deallocator.getArg(index)->getType()->isPointerTy() ? index : -1;
}

/// Each call of the deallocator shows its other arguments, so the rest of the
/// list is not needed.
static bool readAllocator(ArrayRef<Constant *> members) {
  auto *allocator = objectOf<Function>(members[0]);
  auto *deallocator = objectOf<Function>(members[3]);
  uint64_t size = indexOf(members[1]);
  if (members.size() != 4 || !allocator || size >= allocator->arg_size() ||
      !allocator->getArg(size)->getType()->isIntegerTy() ||
      !allocator->getReturnType()->isPointerTy())
    return false;
  auto mark = [](Function &function, StringRef key, uint64_t index) {
    if (!function.isDeclaration() || !isLibraryFunction(function))
      function.addFnAttr(key, utostr(index));
  };
  mark(*allocator, allocatorKey, size);
  if (!deallocator)
    return members[3] && members[3]->isNullValue();
  int64_t freed = findFreedParameter(*deallocator, stringOf(members[2]));
  if (freed >= 0)
    mark(*deallocator, deallocatorKey, freed);
  return freed >= 0;
}

namespace {
struct RegistrationKind {
  StringLiteral key;
  bool (*read)(ArrayRef<Constant *>);
  size_t minMembers;
  StringLiteral form;
};
} // namespace

static constexpr RegistrationKind registrationKinds[] = {
    {"__enzyme_register_gradient", readGradient, 3,
     "{function, augmented forward rule, reverse rule}, and then any "
     "\"byref_N\" strings"},
    {"__enzyme_register_derivative", readDerivative, 2,
     "{function, forward rule}"},
    {"__enzyme_inactivefn", readInactive, 1, "the address of a function"},
    {"__enzyme_inactive_global", readInactive, 1, "the address of a global"},
    {"__enzyme_shadow_global", readShadow, 2, "{&global, &shadow}"},
    {"__enzyme_function_like", readFunctionLike, 2,
     "{function, \"name of a math function\"}"},
    {"__enzyme_allocation_like", readAllocator, 4,
     "{allocator, index of its size argument, a string such as \"0,-1\" with "
     "one entry for each parameter of the deallocator and -1 for the memory, "
     "deallocator}"},
    {"__enzyme_nofree", readIgnored, 1, "the address of a function"},
};

bool isRegistration(StringRef name) {
  return any_of(registrationKinds, [&](const RegistrationKind &kind) {
    return name.contains(kind.key);
  });
}

static std::string describeMember(Constant *member) {
  if (auto *function = objectOf<Function>(member))
    return readableName(function->getName());
  if (StringRef text = stringOf(member); !text.empty())
    return ("\"" + text + "\"").str();
  if (auto *global = objectOf<GlobalVariable>(member))
    return "&" + readableName(global->getName());
  return indexOf(member) >= 0 ? itostr(indexOf(member)) : "?";
}

/// The initializer of a registration, much as it was written.
static std::string describeMembers(GlobalVariable &global) {
  return "{" +
         join(map_to_vector(membersOf(&global, 0), describeMember), ", ") + "}";
}

/// Reads one entry of the array in which Clang gathers `annotate` attributes.
static void readAnnotation(ConstantStruct &entry, Reporter &reporter) {
  auto *subject = objectOf<GlobalObject>(entry.getAggregateElement(0U));
  StringRef text = stringOf(entry.getAggregateElement(1));
  Constant *argument =
      membersOf(objectOf<GlobalVariable>(entry.getAggregateElement(4)), 1)[0];
  if (subject && subject->getName().contains(carrierPrefix))
    subject = objectOf<GlobalObject>(std::exchange(argument, nullptr));
  if (!subject)
    return;
  if (text == inactiveKey) {
    markInactive(*subject);
  } else if (text == shadowKey) {
    setReference(*subject, shadowKey, argument ? argument : subject);
  } else if (text.consume_front("enzyme_function_like") &&
             !setMathName(subject, argument ? stringOf(argument)
                                            : text.trim("=(\") "))) {
    reporter.report(DS_Error, positionOf(*subject),
                    "'enzyme_function_like' belongs on a function, with the "
                    "name of a math function");
  }
}

/// What is wrong with the metadata of `object`, or an empty string.
static StringRef findProblem(const GlobalObject &object) {
  if (!object.hasMetadata())
    return "";
  auto hasRule = [&](StringRef key) {
    return isa<Function>(object) && referenceOf<Function>(object, key);
  };
  if ((object.hasMetadata(augmentKey) || object.hasMetadata(gradientKey)) &&
      !(hasRule(augmentKey) && hasRule(gradientKey)))
    return "'enzyme_augment' and 'enzyme_gradient' must both name a function";
  if (object.hasMetadata(derivativeKey) && !hasRule(derivativeKey))
    return "'enzyme_derivative' must name a function";
  if (!object.hasMetadata(shadowKey))
    return "";
  const auto *global = dyn_cast<GlobalVariable>(&object);
  const GlobalVariable *shadow = global ? shadowOf(*global) : nullptr;
  auto sizeOf = [](const GlobalVariable *variable) -> uint64_t {
    Type *type = variable->getValueType();
    return type->isSized() ? variable->getDataLayout().getTypeAllocSize(type)
                           : 0;
  };
  if (!shadow || shadow == global || shadow->isConstant() ||
      sizeOf(shadow) < sizeOf(global))
    return "'enzyme_shadow' must name another writable global of the same size";
  if (holdsPointer(global->getValueType()))
    return "'enzyme_shadow' is not supported on a global that holds pointers; "
           "pass it as an argument with 'enzyme_dup'";
  return "";
}

void readRegistrations(Module &module, Reporter &reporter) {
  for (GlobalVariable &global : module.globals()) {
    // The sanitizer names its records after what they describe.
    if (!global.hasInitializer() || global.getName().contains("_asan_"))
      continue;
    // The host has an undefined twin of each `__device__` variable.
    if (isa<UndefValue>(global.getInitializer()))
      continue;
    if (global.getName() == "llvm.global.annotations")
      for (Value *operand : global.getInitializer()->operand_values())
        if (auto *entry = dyn_cast<ConstantStruct>(operand))
          readAnnotation(*entry, reporter);
    for (const RegistrationKind &kind : registrationKinds)
      if (global.getName().contains(kind.key) &&
          !kind.read(membersOf(&global, kind.minMembers)))
        reporter.report(DS_Error, positionOf(global),
                        "'" + kind.key + "' must be initialized with " +
                            kind.form + ", but holds " +
                            describeMembers(global));
  }
  for (GlobalObject &object : module.global_objects())
    if (StringRef problem = findProblem(object); !problem.empty())
      reporter.report(DS_Error, positionOf(object), problem);
}

} // namespace enzyme_mlir
