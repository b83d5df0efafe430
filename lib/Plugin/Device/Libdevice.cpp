#include "Libdevice.h"

#include "../Names.h"
#include "../Simplify/Models.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;

namespace enzyme_mlir {

static bool isFloat(const Type *type) { return type->isFloatingPointTy(); }

static bool takesPointer(const Function &function) {
  return any_of(function.getFunctionType()->params(), IsaPred<PointerType>);
}

/// Declares the function of libdevice that is called `name` without its prefix.
static Function *declare(Module &module, const Twine &name,
                         FunctionType *type) {
  auto *function = cast<Function>(
      module.getOrInsertFunction((libdevicePrefix + name).str(), type)
          .getCallee());
  function->setMemoryEffects(takesPointer(*function)
                                 ? MemoryEffects::argMemOnly()
                                 : MemoryEffects::none());
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setNoSync();
  return function;
}

/// Clang marks every call as convergent, which would keep these from moving.
static void replace(Function &function, Function *replacement) {
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallBase>(user))
      call->setAttributes({});
  if (replacement == &function)
    return;
  function.replaceAllUsesWith(replacement);
  if (!function.hasExternalLinkage() || function.isDeclaration())
    function.eraseFromParent();
}

/// The others only count, convert integers or reinterpret bits.
static bool worksOnFloats(const Function &function, StringRef name) {
  return !name.contains("_as_") &&
         (any_of(function.getFunctionType()->params(), isFloat) ||
          takesPointer(function) || name == "hiloint2double");
}

void hideLibdevice(Module &copies) {
  for (Function &function : make_early_inc_range(copies)) {
    StringRef name = originalName(function.getName());
    if (!function.use_empty() && !function.getName().contains(".model") &&
        name.consume_front(libdevicePrefix) && worksOnFloats(function, name))
      replace(function, declare(copies, name, function.getFunctionType()));
  }
  StringSet<> known;
  for (const Function &function : copies)
    known.insert(function.getName());
  linkModels(copies);
  // The models call libm.
  for (Function &function : make_early_inc_range(copies))
    if (StringRef name = function.getName();
        function.isDeclaration() && !function.isIntrinsic() &&
        !known.contains(name) && !name.starts_with(libdevicePrefix))
      replace(function, declare(copies, name, function.getFunctionType()));
}

/// Has `call`, of `llvm.sincos`, take its results from memory.
static void callSineAndCosine(CallInst &call, StringRef suffix) {
  BasicBlock &entry = call.getFunction()->getEntryBlock();
  Value *results =
      IRBuilder<>(&entry, entry.begin()).CreateAlloca(call.getType());
  IRBuilder<> builder(&call);
  Value *angle = call.getArgOperand(0);
  auto *type = FunctionType::get(
      builder.getVoidTy(),
      {angle->getType(), builder.getPtrTy(), builder.getPtrTy()}, false);
  builder.CreateCall(
      declare(*call.getModule(), "sincos" + suffix, type),
      {angle, results, builder.CreateStructGEP(call.getType(), results, 1)});
  call.replaceAllUsesWith(builder.CreateLoad(call.getType(), results));
  call.eraseFromParent();
}

static void replaceIntrinsic(Function &intrinsic) {
  static constexpr Intrinsic::ID missing[] = {
      Intrinsic::acos, Intrinsic::asin,   Intrinsic::atan, Intrinsic::atan2,
      Intrinsic::cos,  Intrinsic::cosh,   Intrinsic::exp,  Intrinsic::exp10,
      Intrinsic::exp2, Intrinsic::ldexp,  Intrinsic::log,  Intrinsic::log10,
      Intrinsic::log2, Intrinsic::pow,    Intrinsic::powi, Intrinsic::sin,
      Intrinsic::sinh, Intrinsic::sincos, Intrinsic::tan,  Intrinsic::tanh};
  Intrinsic::ID id = intrinsic.getIntrinsicID();
  if (!is_contained(missing, id))
    return;
  Type *type = intrinsic.getArg(0)->getType();
  if (!type->isFloatTy() && !type->isDoubleTy())
    return;
  StringRef suffix = type->isFloatTy() ? "f" : "";
  if (id != Intrinsic::sincos)
    return replace(
        intrinsic,
        declare(*intrinsic.getParent(),
                Intrinsic::getBaseName(id).split('.').second + suffix,
                intrinsic.getFunctionType()));
  for (User *user : make_early_inc_range(intrinsic.users()))
    callSineAndCosine(cast<CallInst>(*user), suffix);
}

void callLibdevice(Module &derivatives,
                   function_ref<bool(StringRef)> isHostObject) {
  for (Function &function : make_early_inc_range(derivatives)) {
    StringRef name = function.getName();
    if (function.isIntrinsic())
      replaceIntrinsic(function);
    else if (function.isDeclaration() && isFloat(function.getReturnType()) &&
             !isHostObject(name) && !name.starts_with(libdevicePrefix))
      replace(function, declare(derivatives, name, function.getFunctionType()));
  }
}

static bool lacksLibdevice(const Module &module) {
  return any_of(module, [](const Function &function) {
    return function.isDeclaration() && !function.use_empty() &&
           function.getName().starts_with(libdevicePrefix);
  });
}

static void internalize(Module &module, const StringSet<> &linked) {
  internalizeModule(module, [&](const GlobalValue &symbol) {
    return !linked.contains(symbol.getName());
  });
}

namespace {
struct LinkLibdevice : PassInfoMixin<LinkLibdevice> {
  explicit LinkLibdevice(std::string path) : path(std::move(path)) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) const {
    if (!lacksLibdevice(module))
      return PreservedAnalyses::all();
    SMDiagnostic problem;
    std::unique_ptr<Module> library =
        getLazyIRFileModule(path, problem, module.getContext());
    if (!library) {
      module.getContext().emitError("cannot read '" + path +
                                    "': " + problem.getMessage());
      return PreservedAnalyses::all();
    }
    library->setDataLayout(module.getDataLayout());
    library->setTargetTriple(module.getTargetTriple());
    Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded,
                        internalize);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }

  std::string path;
};
} // namespace

void linkLibdeviceAfterStart(PassBuilder &builder, StringRef path) {
  builder.registerPipelineStartEPCallback(
      [&builder, path = path.str()](ModulePassManager &passes,
                                    OptimizationLevel) {
        passes.addPass(LinkLibdevice(path));
        // This picks each function's variant for the chip. Should it be
        // missing, the back end runs it too.
        consumeError(builder.parsePassPipeline(passes, "nvvm-reflect"));
      });
}

} // namespace enzyme_mlir
