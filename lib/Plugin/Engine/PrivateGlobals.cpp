// A static variable is private unless its address escapes or a callback uses
// it.

#include "PrivateGlobals.h"

#include "../Names.h"
#include "../Types/TypeFacts.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace enzyme_mlir {

/// Whether a call of the declared `function` could run code of the host.
static bool mayCallBack(const Function &function) {
  StringRef name = function.getName();
  if (!function.isDeclaration() || function.isIntrinsic() ||
      function.doesNotAccessMemory() || function.doesNotReturn() ||
      function.hasFnAttribute(Attribute::NoCallback) ||
      entryPointOf(function) || name.starts_with(requestPrefix) ||
      name.starts_with(typeHintPrefix))
    return false;
  return !isLibraryFunction(function) || name == "qsort";
}

/// Whether other code can call `function` during a derivative. Nothing is taken
/// to re-enter `main` or a function that is being differentiated.
static bool isCallback(const Function &function, const Scratch &scratch) {
  auto isDifferentiated = [&](const ScratchStub &stub) {
    return stub.stub->callee == &function;
  };
  if (scratch.uncopied.contains(&function))
    return true;
  return (!function.hasLocalLinkage() || function.hasAddressTaken()) &&
         function.getName() != "main" &&
         none_of(scratch.stubs, isDifferentiated);
}

static bool isUsedByCallback(const GlobalValue &global,
                             const Scratch &scratch) {
  SetVector<const Value *> reached;
  reached.insert(&global);
  for (unsigned i = 0; i < reached.size(); ++i) {
    const auto *function = dyn_cast<Function>(reached[i]);
    if (function && isCallback(*function, scratch))
      return true;
    for (const Use &use : reached[i]->uses()) {
      const auto *instruction = dyn_cast<Instruction>(use.getUser());
      const auto *call = dyn_cast<CallBase>(use.getUser());
      if (!function || (call && call->isCallee(&use)))
        reached.insert(instruction ? instruction->getFunction()
                                   : use.getUser());
    }
  }
  return false;
}

/// All that refers to `value`, up to the kernels.
static SetVector<const Value *> referrersOf(const Value &value) {
  SetVector<const Value *> reached;
  reached.insert(&value);
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (const User *user : reached[i]->users()) {
      const auto *instruction = dyn_cast<Instruction>(user);
      reached.insert(instruction ? instruction->getFunction() : user);
    }
  }
  return reached;
}

/// Shared memory ends with its kernel. So if the kernels of the requests do not
/// otherwise reach a variable, only the copies matter, where calls are inlined.
static bool isSharedByCopiesAlone(const GlobalVariable &copy,
                                  const GlobalValue &original,
                                  const Scratch &scratch) {
  GlobalStatus status;
  if (!copy.getParent()->getTargetTriple().isNVPTX() ||
      copy.getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED ||
      original.isDeclaration() || GlobalStatus::analyzeGlobal(&copy, status))
    return false;
  SetVector<const Value *> referrers = referrersOf(original);
  // Any kernel may call through a table of functions.
  auto isTable = [&](const Value *referrer) {
    return referrer != &original && isa<GlobalVariable>(referrer);
  };
  auto alsoRequests = [&](const ScratchStub &stub) {
    return any_of(
        referrersOf(*stub.stub->declaration),
        [&](const Value *value) { return referrers.contains(value); });
  };
  return scratch.uncopied.empty() && none_of(referrers, isTable) &&
         none_of(scratch.stubs, alsoRequests);
}

StringSet<> findTransientGlobals(const Scratch &scratch) {
  StringSet<> names;
  for (const GlobalVariable &global : scratch.module->globals())
    if (const GlobalValue *original =
            scratch.hostObjects.lookup(global.getName());
        original && isSharedByCopiesAlone(global, *original, scratch))
      names.insert(global.getName());
  return names;
}

StringSet<> findPrivateGlobals(const Scratch &scratch) {
  bool hasCallbacks = any_of(*scratch.module, mayCallBack);
  StringSet<> names;
  for (const GlobalVariable &global : scratch.module->globals()) {
    const GlobalValue *original = scratch.hostObjects.lookup(global.getName());
    GlobalStatus status;
    if (original && original->hasLocalLinkage() &&
        !GlobalStatus::analyzeGlobal(original, status) &&
        !(hasCallbacks && isUsedByCallback(*original, scratch)))
      names.insert(global.getName());
  }
  if (!hasCallbacks)
    names.insert_range(findTransientGlobals(scratch).keys());
  return names;
}

} // namespace enzyme_mlir
