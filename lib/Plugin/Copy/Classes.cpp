// Reads the class hierarchy from the run-time type information, and the class
// of an object from a member's name or from the type tag of its pointer.

#include "Classes.h"

#include "../Names.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <cstdlib>

using namespace llvm;

namespace enzyme_mlir {

/// On a call; its value is the name of the class of the first argument.
static constexpr StringLiteral classMark = "autodiff.class";

using Lineage = SetVector<const GlobalVariable *>;

static std::string take(char *allocated) {
  std::string text = allocated ? allocated : "";
  std::free(allocated);
  return text;
}

/// The class of which `function` is surely a member with a `this`, or nothing.
/// The name of a static member looks the same, except that it is never `const`.
static std::string classOfMember(const Function &function) {
  ItaniumPartialDemangler name;
  std::string symbol = originalName(function.getName()).str();
  if (function.arg_empty() || function.hasStructRetAttr() ||
      name.partialDemangle(symbol.c_str()) || !name.isFunction())
    return "";
  if (!name.hasFunctionQualifiers() &&
      take(name.getFunctionParameters(nullptr, nullptr)) != "()")
    return "";
  return take(name.getFunctionDeclContextName(nullptr, nullptr));
}

static const Value *objectOf(const CallBase &call) {
  unsigned position = call.arg_size() > 0 && call.hasStructRetAttr();
  return position < call.arg_size() ? call.getArgOperand(position) : nullptr;
}

/// Clang keeps `this` in a variable that it never assigns again.
static bool isFirstParameter(const Value *value, const Function &function) {
  const auto *load = dyn_cast_or_null<LoadInst>(value);
  return load && isa<AllocaInst>(load->getPointerOperand()) &&
         !function.arg_empty() &&
         any_of(function.getArg(0)->users(), [&](const User *user) {
           return isa<StoreInst>(user) &&
                  user->getOperand(1) == load->getPointerOperand();
         });
}

void noteClasses(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && call->isIndirectCall() && !call->hasFnAttr(classMark) &&
        isFirstParameter(objectOf(*call), function))
      call->addFnAttr(Attribute::get(call->getContext(), classMark,
                                     classOfMember(function)));
}

/// The class that a symbol "_ZTI..." or "_ZTS..." describes.
static std::string classNamedBy(StringRef symbol) {
  return StringRef(demangle(symbol)).split(" for ").second.str();
}

/// The declared class of the object of `call`, or nothing.
static std::string classOfObject(const CallBase &call) {
  if (StringRef noted = call.getFnAttr(classMark).getValueAsString();
      !noted.empty())
    return noted.str();
  const auto *load = dyn_cast_or_null<LoadInst>(objectOf(call));
  MDNode *tag = load ? load->getMetadata(LLVMContext::MD_tbaa) : nullptr;
  auto *type = tag ? dyn_cast<MDNode>(tag->getOperand(1)) : nullptr;
  auto *name = type ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  StringRef pointee = name ? name->getString() : "";
  return pointee.consume_front("p1 ") ? classNamedBy(pointee) : "";
}

/// The type information of the class of `vtable` and of its bases, as far as
/// this file defines it. Empty under -fno-rtti.
static Lineage lineageOf(const GlobalVariable &vtable) {
  Lineage lineage;
  SmallVector<const Value *> pending{vtable.getInitializer()};
  while (!pending.empty()) {
    const Value *next = pending.pop_back_val();
    if (const auto *aggregate = dyn_cast<ConstantAggregate>(next))
      append_range(pending, aggregate->operand_values());
    else if (const auto *info = dyn_cast<GlobalVariable>(next);
             info && info->getName().starts_with("_ZTI") &&
             lineage.insert(info) && info->hasInitializer())
      pending.push_back(info->getInitializer());
  }
  return lineage;
}

/// Whether `info` describes `std::exception`, or a standard class that derives
/// from it.
static bool isStandardException(const GlobalVariable *info) {
  StringRef name = info->getName();
  return name.consume_front("_ZTISt") &&
         (name.ends_with("exception") || name.ends_with("_error") ||
          name.contains("bad_") || name == "16invalid_argument" ||
          name == "12out_of_range");
}

/// A class that another file defines may have any base, except that the bases
/// of the standard library's classes are all defined there.
static bool mayHideBase(const Lineage &lineage, const GlobalVariable &base) {
  return lineage.empty() || any_of(lineage, [&](const GlobalVariable *info) {
           bool isStandard = info->getName().starts_with("_ZTIS") ||
                             info->getName().starts_with("_ZTINS");
           return !info->hasInitializer() &&
                  (!isStandard || !base.hasInitializer());
         });
}

bool isVtable(const GlobalVariable &global) {
  return global.getName().starts_with("_ZTV") ||
         global.getName().starts_with("_ZTC");
}

SmallVector<GlobalVariable *> findVtables(const CallBase &call, Module &host) {
  std::string name = classOfObject(call);
  // After a link, classes that were local to their files may share a name.
  SmallPtrSet<const GlobalVariable *, 2> declared;
  SmallVector<std::pair<GlobalVariable *, Lineage>> classes;
  for (GlobalVariable &vtable : host.globals()) {
    if (!isVtable(vtable) || !vtable.hasInitializer())
      continue;
    classes.emplace_back(&vtable, lineageOf(vtable));
    for (const GlobalVariable *info : classes.back().second)
      if (!name.empty() &&
          classNamedBy(info->getName().split('.').first) == name)
        declared.insert(info);
  }
  SmallVector<GlobalVariable *> found;
  for (const auto &entry : classes) {
    const Lineage &lineage = entry.second;
    auto mayDeriveFrom = [&](const GlobalVariable *base) {
      return lineage.contains(base) || (none_of(lineage, isStandardException) &&
                                        mayHideBase(lineage, *base));
    };
    if (declared.empty() ? none_of(lineage, isStandardException)
                         : any_of(declared, mayDeriveFrom))
      found.push_back(entry.first);
  }
  return found;
}

} // namespace enzyme_mlir
