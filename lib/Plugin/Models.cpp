// Links the models that a module needs out of the embedded bitcode.

#include "Models.h"

#include "Names.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace enzyme_mlir {

/// Starts the name of a model; the library's symbol follows.
static constexpr StringLiteral modelPrefix = "model.";

alignas(uint32_t) static constexpr unsigned char bitcode[] = {
#include "EnzymeMLIR/Models.inc"
};

/// Null if `module` is for another platform than the models, whose types and
/// symbols follow its ABI.
static std::unique_ptr<Module> loadModels(const Module &module) {
  StringRef bytes(reinterpret_cast<const char *>(bitcode), sizeof(bitcode));
  std::unique_ptr<Module> models = cantFail(getLazyBitcodeModule(
      MemoryBufferRef(bytes, "models"), module.getContext()));
  const Triple &own = models->getTargetTriple();
  const Triple &target = module.getTargetTriple();
  if (own.getArch() != target.getArch() || own.getOS() != target.getOS() ||
      models->getDataLayout() != module.getDataLayout())
    return nullptr;
  models->setTargetTriple(target);
  cantFail(models->materializeMetadata());
  while (!models->named_metadata_empty())
    models->eraseNamedMetadata(&*models->named_metadata_begin());
  return models;
}

static SmallVector<CallBase *> directCalls(Function &function) {
  SmallVector<CallBase *> calls;
  for (Use &use : function.uses())
    if (auto *call = dyn_cast<CallBase>(use.getUser());
        call && call->isCallee(&use))
      calls.push_back(call);
  return calls;
}

/// The function of libm that an intrinsic with two results was made from.
static std::string libraryNameOf(const Function &intrinsic) {
  if (!is_contained({Intrinsic::frexp, Intrinsic::modf, Intrinsic::sincos},
                    intrinsic.getIntrinsicID()))
    return "";
  StringRef name = Intrinsic::getBaseName(intrinsic.getIntrinsicID());
  name.consume_front("llvm.");
  Type *type = intrinsic.getArg(0)->getType();
  return (name + (type->isFloatTy()    ? "f"
                  : type->isDoubleTy() ? ""
                                       : "l"))
      .str();
}

/// Calls `model` instead of an intrinsic. The model writes the last of the
/// intrinsic's results through pointers, and returns the first if that is left.
static void expandIntrinsic(CallBase &call, FunctionCallee model) {
  auto *type = cast<StructType>(call.getType());
  BasicBlock &entry = call.getFunction()->front();
  IRBuilder<> builder(&entry, entry.begin());
  SmallVector<Value *> arguments{call.getArgOperand(0)};
  ArrayRef<Type *> written =
      type->elements().take_back(model.getFunctionType()->getNumParams() - 1);
  for (Type *element : written)
    arguments.push_back(builder.CreateAlloca(element));

  builder.SetInsertPoint(&call);
  SmallVector<Value *> results{builder.CreateCall(model, arguments)};
  for (auto [element, address] : zip(written, drop_begin(arguments)))
    results.push_back(builder.CreateLoad(element, address));
  Value *pair = PoisonValue::get(type);
  for (auto [i, result] : enumerate(ArrayRef(results).take_back(2)))
    pair = builder.CreateInsertValue(pair, result, i);
  call.replaceAllUsesWith(pair);
  call.eraseFromParent();
}

/// The library's symbol that `function` stands for, if any. A template of the
/// standard library is the library's even where the host instantiates it.
static std::string symbolOf(const Function &function) {
  if (function.isIntrinsic())
    return libraryNameOf(function);
  StringRef name = function.getName();
  bool isStandard = name.starts_with("_ZNSt") || name.starts_with("_ZNKSt");
  bool isLibrary =
      function.isDeclaration() || (isStandard && name.consume_back(copySuffix));
  return isLibrary ? name.str() : "";
}

/// Points the calls of `function` at a declaration of its model, if it has one.
static bool requestModel(Function &function, const Module &models) {
  const Function *model =
      models.getFunction((modelPrefix + symbolOf(function)).str());
  if (!model)
    return false;
  FunctionType *type = model->getFunctionType();
  auto declare = [&] {
    return function.getParent()->getOrInsertFunction(model->getName(), type);
  };
  for (CallBase *call : directCalls(function)) {
    if (function.isIntrinsic()) {
      if (call->getArgOperand(0)->getType() == type->getParamType(0))
        expandIntrinsic(*call, declare());
    } else if (call->getFunctionType() == type) {
      call->setCalledFunction(declare());
      // They describe the library's function. No model writes to an argument
      // that is passed by value, so it needs no copy either.
      call->setAttributes({});
    }
  }
  return true;
}

/// Lets a model be inlined into code for any processor, and names it as a copy
/// of the function that it stands for.
static void adoptModel(Function &model) {
  model.setLinkage(GlobalValue::InternalLinkage);
  for (StringRef name : {"target-cpu", "target-features", "tune-cpu"})
    model.removeFnAttr(name);
  for (Argument &parameter : model.args())
    parameter.removeAttr(Attribute::ByVal);
  for (CallBase *call : directCalls(model))
    call->setAttributes({});
  StringRef symbol = model.getName();
  symbol.consume_front(modelPrefix);
  model.setName((symbol + copySuffix + ".model").str());
}

void linkModels(Module &module) {
  std::unique_ptr<Module> models = loadModels(module);
  if (!models)
    return;
  SmallPtrSet<Function *, 32> defined;
  bool isNeeded = false;
  for (Function &function : module) {
    isNeeded |= requestModel(function, *models);
    if (!function.isDeclaration())
      defined.insert(&function);
  }
  if (!isNeeded ||
      Linker::linkModules(module, std::move(models), Linker::LinkOnlyNeeded))
    return;
  for (Function &function : module)
    if (!function.isDeclaration() && !defined.contains(&function))
      adoptModel(function);
}

} // namespace enzyme_mlir
