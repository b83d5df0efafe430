// Links the models that a module needs out of the embedded bitcode.

#include "Models.h"

#include "../Device/Libdevice.h"
#include "../DirectCalls.h"
#include "../Fortran/Forms.h"
#include "../Fortran/Intrinsics.h"
#include "../Fortran/Specialize.h"
#include "../Names.h"
#include "EnzymeMLIR/Rules/Libm.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace enzyme_mlir {

/// Starts the name of a model; the library's symbol follows.
static constexpr StringLiteral modelPrefix = "model.";

alignas(uint32_t) static constexpr unsigned char commonModels[] = {
#include "EnzymeMLIR/Models.inc"
};

/// Apart, so that other languages do not pay for reading them.
alignas(uint32_t) static constexpr unsigned char fortranModels[] = {
#include "EnzymeMLIR/FortranModels.inc"
};

/// Null if `module` is for another platform than the models, whose types and
/// symbols follow its ABI. A GPU uses only those of math, which suit any.
static std::unique_ptr<Module> loadModels(const Module &module,
                                          ArrayRef<uint8_t> bitcode) {
  std::unique_ptr<Module> models = cantFail(getLazyBitcodeModule(
      MemoryBufferRef(toStringRef(bitcode), "models"), module.getContext()));
  const Triple &own = models->getTargetTriple();
  const Triple &target = module.getTargetTriple();
  if (target.isNVPTX())
    models->setDataLayout(module.getDataLayout());
  else if (own.getArch() != target.getArch() || own.getOS() != target.getOS() ||
           models->getDataLayout() != module.getDataLayout())
    return nullptr;
  models->setTargetTriple(target);
  cantFail(models->materializeMetadata());
  while (!models->named_metadata_empty())
    models->eraseNamedMetadata(&*models->named_metadata_begin());
  return models;
}

/// The library's symbol that `function` stands for, if any. A template of the
/// standard library is the library's even where the host instantiates it.
static StringRef symbolOf(const Function &function) {
  StringRef name = function.getName();
  bool isStandard = name.starts_with("_ZNS") || name.starts_with("_ZNKS") ||
                    name.starts_with("_ZNOS") || name.starts_with("_ZSt") ||
                    name.starts_with("_ZN9__gnu_cxx");
  bool isLibrary =
      function.isDeclaration() || (isStandard && name.consume_back(copySuffix));
  return isLibrary ? name : "";
}

/// The one of several names for the same code that has the model.
static std::string preferredName(StringRef symbol) {
  // A string is constructed alike as a base and as a variable.
  constexpr StringLiteral string =
      "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
  if (StringRef rest = symbol;
      rest.consume_front(string) && rest.consume_front("C2"))
    return (string + "C1" + rest).str();
  return mlir::autodiff::standardMathName(symbol);
}

/// Points the calls of `function` at a declaration of its model, if it has one.
static bool requestModel(Function &function, const Module &models) {
  StringRef symbol = symbolOf(function);
  if (models.getTargetTriple().isNVPTX() != symbol.starts_with(libdevicePrefix))
    return false;
  const Function *model = models.getFunction((modelPrefix + symbol).str());
  if (!model)
    model = models.getFunction((modelPrefix + preferredName(symbol)).str());
  if (!model)
    return false;
  FunctionType *type = model->getFunctionType();
  for (CallBase *call : directCalls(function)) {
    if (fortran::isRuntime(symbol))
      call = fortran::passForms(*call, type);
    if (call->getFunctionType() == type)
      call->setCalledFunction(
          function.getParent()->getOrInsertFunction(model->getName(), type));
  }
  return true;
}

/// A `char` may be a piece of anything, but in a model it is always text. The
/// tag has a root of its own, so it makes no claim about aliasing.
static void tagCharactersAsIntegers(Function &model) {
  MDBuilder builder(model.getContext());
  MDNode *type = builder.createTBAAScalarTypeNode(
      "int", builder.createTBAARoot("EnzymeMLIR text"));
  for (Instruction &access : instructions(model))
    if (isa<LoadInst, StoreInst>(access) &&
        getLoadStoreType(&access)->isIntegerTy(8))
      access.setMetadata(LLVMContext::MD_tbaa,
                         builder.createTBAAStructTagNode(type, type, 0));
}

/// Lets a model be inlined into code for any processor, and names it as a copy
/// of the function that it stands for.
static void adoptModel(Function &model) {
  model.setLinkage(GlobalValue::InternalLinkage);
  for (StringRef name : {"target-cpu", "target-features", "tune-cpu"})
    model.removeFnAttr(name);
  // No model writes to an argument that is passed by value, so none needs the
  // copy. The attributes of a call describe the library's function.
  for (Argument &parameter : model.args())
    parameter.removeAttr(Attribute::ByVal);
  for (CallBase *call : directCalls(model))
    call->setAttributes({});
  tagCharactersAsIntegers(model);
  StringRef symbol = model.getName();
  symbol.consume_front(modelPrefix);
  model.setName((symbol + copySuffix + ".model").str());
}

/// Erases those of `models` that nothing calls.
static void eraseUnused(SmallVector<Function *> models) {
  size_t count = 0;
  do {
    count = models.size();
    erase_if(models, [](Function *model) {
      if (!model->use_empty())
        return false;
      model->eraseFromParent();
      return true;
    });
  } while (models.size() < count);
}

static void linkNeeded(Module &module, std::unique_ptr<Module> models) {
  SmallPtrSet<Function *, 32> defined;
  bool isNeeded = false;
  for (Function &function : module) {
    // A model of Fortran may call a common one by its name.
    isNeeded |= requestModel(function, *models) ||
                (function.isDeclaration() &&
                 function.getName().starts_with(modelPrefix));
    if (!function.isDeclaration())
      defined.insert(&function);
  }
  if (!isNeeded ||
      Linker::linkModules(module, std::move(models), Linker::LinkOnlyNeeded))
    return;
  SmallVector<Function *> linked;
  SmallVector<CallBase *> runtimeCalls;
  for (Function &function : module) {
    if (function.isDeclaration() || defined.contains(&function))
      continue;
    adoptModel(function);
    linked.push_back(&function);
    if (fortran::isRuntime(function.getName()))
      copy_if(directCalls(function), std::back_inserter(runtimeCalls),
              [&](CallBase *call) {
                return defined.contains(call->getFunction());
              });
  }
  fortran::inlineSpecialized(runtimeCalls);
  eraseUnused(std::move(linked));
}

void linkModels(Module &module) {
  std::unique_ptr<Module> models = loadModels(module, commonModels);
  if (!models)
    return;
  fortran::prepareIntrinsics(module);
  if (any_of(module, [](const Function &function) {
        return fortran::isRuntime(function.getName()) && !function.use_empty();
      }))
    linkNeeded(module, loadModels(module, fortranModels));
  linkNeeded(module, std::move(models));
}

} // namespace enzyme_mlir
