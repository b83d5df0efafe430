// Makes stand-ins, and tells the engine what the user has registered.

#include "StandIns.h"

#include "../Fortran/Requests/Effects.h"
#include "../Names.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Registrations.h"
#include "RuleAdapters.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
namespace autodiff = mlir::autodiff;

namespace enzyme_mlir {

/// On the identity that stores to inactive globals go through.
static constexpr StringLiteral freezeKey = "enzyme_freeze";

bool needsStandIn(const Function &function, Modes modes) {
  return ((modes & InForward) && hasRegisteredDerivative(function, false)) ||
         ((modes & InReverse) && hasRegisteredDerivative(function, true));
}

StandIns::StandIns(const Module &host, Scratch &scratch, Reporter &reporter)
    : host(host), scratch(scratch), reporter(reporter),
      hasOneSidedRule(any_of(host, [](const Function &function) {
        return needsStandIn(function, InForward) !=
               needsStandIn(function, InReverse);
      })) {}

/// The libm function that Clang has turned into this intrinsic, if any.
static std::string libraryName(const Function &intrinsic) {
  StringRef base = intrinsic.getName().split('.').second.split('.').first;
  base = StringSwitch<StringRef>(base)
             .Case("minnum", "fmin")
             .Case("maxnum", "fmax")
             .Default(base);
  Type *type = intrinsic.getReturnType();
  if (type->isDoubleTy())
    return base.str();
  return (base + (type->isFloatTy() ? "f" : "l")).str();
}

Function *StandIns::originalOf(Function &callee) const {
  if (!callee.isIntrinsic())
    return dyn_cast_or_null<Function>(
        scratch.hostObjects.lookup(callee.getName()));
  Function *named = host.getFunction(libraryName(callee));
  return named && isLibraryFunction(*named) ? named : nullptr;
}

bool StandIns::redirect(CallBase &call, Modes modes) {
  auto *callee = dyn_cast<Function>(call.getCalledOperand());
  if (callee && callee->getName().contains(standInSuffix))
    return true;
  Function *original = callee ? originalOf(*callee) : nullptr;
  if (!original || modes == NoMode ||
      !(isInactive(call) || needsStandIn(*original, modes)) ||
      original->getFunctionType() != call.getFunctionType())
    return false;
  pointAt(call, *original);
  return true;
}

void StandIns::pointAt(CallBase &call, Function &original) {
  bool inactive = isInactive(call) || isInactive(original);
  StandIn &standIn = standIns[{&original, inactive}];
  if (!standIn.declaration) {
    Function *declaration = Function::Create(
        original.getFunctionType(), GlobalValue::ExternalLinkage,
        original.getName() + standInSuffix + (inactive ? "inactive" : "rule"),
        *scratch.module);
    declaration->setCallingConv(original.getCallingConv());
    declaration->setAttributes(original.getAttributes());
    scratch.hostObjects[declaration->getName()] = &original;
    scratch.uncopied.insert(&original);
    standIn.declaration = declaration;
    standIn.position = positionOf(call);
  }
  call.setCalledOperand(standIn.declaration);
}

void StandIns::freezeStores(Function &copy) {
  for (Instruction &instruction : instructions(copy)) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    if (!store || !store->getValueOperand()->getType()->isFPOrFPVectorTy())
      continue;
    auto *global = dyn_cast<GlobalVariable>(
        getUnderlyingObject(store->getPointerOperand()));
    auto *original = dyn_cast_or_null<GlobalVariable>(
        global ? scratch.hostObjects.lookup(global->getName()) : nullptr);
    if (!original || !isInactive(*original))
      continue;
    Value *value = store->getValueOperand();
    Function *identity =
        inactiveIdentity(value->getType(), *original->getParent());
    identity->addFnAttr(freezeKey);
    CallInst *frozen = IRBuilder<>(store).CreateCall(identity, value);
    pointAt(*frozen, *identity);
    store->setOperand(0, frozen);
  }
}

void StandIns::adapt(Function &original, StandIn &standIn, Modes mode) {
  if ((standIn.adapted & mode) ||
      !ruleOf(original, mode == InReverse ? gradientKey : derivativeKey))
    return;
  standIn.adapted = static_cast<Modes>(standIn.adapted | mode);
  Expected<SmallVector<Adapter, 2>> adapters =
      enzyme_mlir::adaptRules(original, mode == InReverse);
  if (!adapters)
    return reporter.report(DS_Error, standIn.position,
                           toString(adapters.takeError()));
  for (Adapter adapter : *adapters)
    standIn.adapters.emplace_back(adapter.attribute, adapter.function);
}

SmallVector<Function *> StandIns::adaptRules() {
  SmallVector<Function *> all;
  for (auto &[key, standIn] : standIns) {
    auto [original, inactive] = key;
    if (inactive || !standIn.declaration)
      continue;
    for (const ScratchStub &stub : scratch.stubs)
      adapt(*original, standIn, modesOf(*stub.stub));
    append_range(all, make_second_range(standIn.adapters));
  }
  return all;
}

SmallVector<Function *> StandIns::codeBehind(const Function &callee) const {
  SmallVector<Function *> code;
  for (const auto &[key, standIn] : standIns) {
    auto [original, inactive] = key;
    if (standIn.declaration != &callee ||
        (inactive ? original->onlyReadsMemory() : standIn.adapters.empty()))
      continue;
    if (!original->isDeclaration() && !original->isVarArg())
      code.push_back(original);
    for (auto [attribute, adapter] : standIn.adapters)
      if (attribute != autodiff::reverseRuleAttrName)
        code.push_back(adapter);
  }
  return code;
}

void StandIns::addMarks(
    function_ref<GlobalValue *(GlobalValue &)> counterpart) {
  auto mark = [&](Value &subject, StringRef attribute, StringRef value = "") {
    scratch.marks.push_back({subject.getName().str(), attribute, value.str()});
  };
  for (auto &[key, standIn] : standIns) {
    auto [original, inactive] = key;
    if (!standIn.declaration)
      continue;
    if (original->hasFnAttribute(freezeKey))
      mark(*standIn.declaration, autodiff::freezeAttrName);
    if (inactive)
      mark(*standIn.declaration, autodiff::inactiveAttrName);
    else if (StringRef name = mathNameOf(*original); !name.empty())
      mark(*standIn.declaration, autodiff::functionLikeAttrName, name);
    for (auto [key, attribute] :
         {std::pair(allocatorKey, autodiff::allocatorAttrName),
          std::pair(deallocatorKey, autodiff::deallocatorAttrName)})
      if (Attribute index = original->getFnAttribute(key); index.isValid())
        mark(*standIn.declaration, attribute, index.getValueAsString());
    for (StringRef key : {derivativeKey, gradientKey})
      if (const Function *rule = ruleOf(*original, key);
          rule && rule->hasFnAttribute(autodiff::dummiesAttrName))
        mark(*standIn.declaration, autodiff::dummiesAttrName,
             fortran::completeMarks(
                 rule->getFnAttribute(autodiff::dummiesAttrName)
                     .getValueAsString(),
                 *original));
    for (auto [attribute, adapter] : standIn.adapters)
      mark(*standIn.declaration, attribute, counterpart(*adapter)->getName());
  }
  for (GlobalVariable &global : scratch.module->globals()) {
    auto *original = dyn_cast_or_null<GlobalVariable>(
        scratch.hostObjects.lookup(global.getName()));
    if (original && isInactive(*original))
      mark(global, autodiff::inactiveAttrName);
    else if (GlobalVariable *shadow = original ? shadowOf(*original) : nullptr)
      mark(global, autodiff::shadowGlobalAttrName,
           counterpart(*shadow)->getName());
  }
}

} // namespace enzyme_mlir
