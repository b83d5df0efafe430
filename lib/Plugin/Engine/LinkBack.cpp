// Both modules share one LLVMContext, so linking is moving. LLVM's linker would
// not do: it cannot bind a declaration to an internal object of the host.

#include "LinkBack.h"

#include "../Device/Libdevice.h"
#include "../Fortran/Requests/Wording.h"
#include "../Names.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace enzyme_mlir {

/// The stubs and all that they use, except through the host's objects.
static SmallVector<GlobalObject *> findUsed(Module &module,
                                            const Scratch &scratch) {
  SetVector<Constant *> reached;
  auto addOperands = [&](User &user) {
    for (Value *operand : user.operand_values())
      if (auto *constant = dyn_cast_or_null<Constant>(operand))
        reached.insert(constant);
  };
  for (const ScratchStub &stub : scratch.stubs)
    reached.insert(module.getFunction(stub.stub->declaration->getName()));

  SmallVector<GlobalObject *> used;
  for (unsigned i = 0; i < reached.size(); ++i) {
    Constant *constant = reached[i];
    if (auto *object = dyn_cast<GlobalObject>(constant))
      used.push_back(object);
    if (isa<GlobalVariable>(constant) &&
        scratch.hostObjects.contains(constant->getName()))
      continue;
    addOperands(*constant);
    if (auto *function = dyn_cast<Function>(constant))
      for (Instruction &instruction : instructions(*function))
        addOperands(instruction);
  }
  return used;
}

static void copyAttributes(const Function &from, Function &to,
                           ArrayRef<StringRef> names) {
  for (StringRef name : names) {
    Attribute::AttrKind kind = Attribute::getAttrKindFromName(name);
    Attribute attribute = kind == Attribute::None ? from.getFnAttribute(name)
                                                  : from.getFnAttribute(kind);
    if (attribute.isValid())
      to.addFnAttr(attribute);
  }
}

void compileLike(const Function &requester, Function &function) {
  copyAttributes(requester, function,
                 {"target-cpu",
                  "target-features",
                  "tune-cpu",
                  "prefer-vector-width",
                  "frame-pointer",
                  "uwtable",
                  "denormal-fp-math",
                  "denormal-fp-math-f32",
                  "no-trapping-math",
                  "noredzone",
                  "null_pointer_is_valid",
                  "probe-stack",
                  "ssp",
                  "sspstrong",
                  "sspreq",
                  "stack-protector-buffer-size",
                  "safestack",
                  "shadowcallstack",
                  "sanitize_address",
                  "sanitize_hwaddress",
                  "sanitize_memory",
                  "sanitize_thread"});
}

/// Compiles `function` the way `requester` is compiled, which also lets it be
/// inlined there. What was inferred about the primal no longer holds.
static void resetAttributes(Function &function, const Function &requester,
                            const Function *primal) {
  AttributeList old = function.getAttributes();
  function.setAttributes(old.removeFnAttributes(function.getContext()));
  for (Attribute::AttrKind kind : {Attribute::NoInline, Attribute::AlwaysInline,
                                   Attribute::Cold, Attribute::NoReturn})
    if (old.hasFnAttr(kind))
      function.addFnAttr(kind);
  compileLike(requester, function);
  // It may hold a barrier. LLVM removes this where it does not.
  if (requester.getParent()->getTargetTriple().isNVPTX())
    function.setConvergent();
  // A primal may have been compiled for more than the rest of its file.
  if (primal)
    copyAttributes(*primal, function, {"target-cpu", "target-features"});
}

/// A static `cos` of the user's is not the one that a rule calls.
static void stepAside(GlobalValue &local) {
  local.setName(local.getName().str() + ".local");
}

/// The host's object that `object` is another name for, if any.
static GlobalValue *counterpartOf(GlobalObject &object, const Scratch &scratch,
                                  Module &host) {
  if (GlobalValue *original = scratch.hostObjects.lookup(object.getName()))
    return original;
  if (!object.isDeclaration() && !object.getName().starts_with(runtimePrefix))
    return nullptr;
  GlobalValue *namesake = host.getNamedValue(object.getName());
  if (!namesake || object.hasLocalLinkage())
    return nullptr;
  if (!namesake->hasLocalLinkage() ||
      object.getName().starts_with(libdevicePrefix))
    return namesake;
  stepAside(*namesake);
  return nullptr;
}

static void moveTo(Module &host, GlobalObject &object) {
  bool isRuntime = object.getName().starts_with(runtimePrefix);
  if (!object.isDeclaration() && !isRuntime)
    object.setLinkage(GlobalValue::InternalLinkage);
  object.removeFromParent();
  if (auto *function = dyn_cast<Function>(&object))
    host.getFunctionList().push_back(function);
  else
    host.insertGlobalVariable(cast<GlobalVariable>(&object));
  bool isShared = object.isWeakForLinker() && !object.isDeclaration() &&
                  host.getTargetTriple().supportsCOMDAT();
  object.setComdat(isShared ? host.getOrInsertComdat(object.getName())
                            : nullptr);
}

static void adopt(Function &function, const Derivatives &derivatives,
                  const Scratch &scratch, Module &host) {
  const auto *own = find_if(scratch.stubs, [&](const ScratchStub &stub) {
    return stub.stub->declaration->getName() == function.getName();
  });
  bool isStub = own != scratch.stubs.end();
  const Stub &stub = *(isStub ? *own : scratch.stubs.front()).stub;
  std::string primal = derivatives.primalOf.lookup(function.getName());
  if (primal.empty())
    primal = isStub ? stub.callee->getName() : originalName(function.getName());
  resetAttributes(function, *stub.requester, host.getFunction(primal));

  if (DISubprogram *subprogram = function.getSubprogram()) {
    // At the link, the requester's unit may be that of a snapshot.
    DISubprogram *requester = stub.requester->getSubprogram();
    DICompileUnit *unit = requester ? requester->getUnit() : nullptr;
    subprogram->replaceUnit(is_contained(host.debug_compile_units(), unit)
                                ? unit
                                : *host.debug_compile_units_begin());
  }
}

void linkBack(Derivatives derivatives, const Scratch &scratch, Module &host) {
  fortran::respellStops(*derivatives.module, host);
  SmallVector<GlobalObject *> used = findUsed(*derivatives.module, scratch);
  for (GlobalObject *object : used)
    if (auto *function = dyn_cast<Function>(object);
        function && !function->isDeclaration())
      adopt(*function, derivatives, scratch, host);

  // An intrinsic becomes a library call only when code is generated.
  for (Function &function : host)
    if (function.hasLocalLinkage() && isLibraryFunction(function))
      stepAside(function);

  // The stubs come first.
  for (auto [stub, definition] : zip_first(scratch.stubs, used)) {
    Function *declaration = stub.stub->declaration;
    moveTo(host, *definition);
    definition->takeName(declaration);
    declaration->replaceAllUsesWith(definition);
    declaration->eraseFromParent();
  }
  for (GlobalObject *object : drop_begin(used, scratch.stubs.size())) {
    if (GlobalValue *counterpart = counterpartOf(*object, scratch, host))
      object->replaceAllUsesWith(counterpart);
    else
      moveTo(host, *object);
  }
}

} // namespace enzyme_mlir
