// The pass plugin: puts `differentiateModule` into Clang, opt and lld.

#include "Engine/Remarks.h"
#include "EnzymeMLIR/Plugin/Differentiate.h"
#include "Fortran/Accesses.h"
#include "LTO/NewFunctions.h"
#include "LTO/Snapshot.h"
#include "Names.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO/ElimAvailExtern.h"

using namespace llvm;
using namespace enzyme_mlir;
using mlir::autodiff::BuildStage;
using mlir::autodiff::PipelineOptions;

// Clang has no other way to hand options to a pass plugin.
static cl::opt<bool>
    optimizeFlag("enzyme-optimize", cl::init(true),
                 cl::desc("Inline and hoist before differentiating"));
static cl::opt<bool>
    planTapeFlag("enzyme-plan-tape", cl::init(true),
                 cl::desc("Recompute cheap values instead of saving them"));
static cl::opt<bool> checkFiniteFlag(
    "enzyme-check-finite",
    cl::desc("Stop at the first derivative that is NaN or infinite"));
static cl::opt<bool>
    printFlag("enzyme-print-mlir",
              cl::desc("Print the MLIR module that is to be differentiated"));
static cl::opt<bool> mendAliasTagsFlag(
    "enzyme-mend-alias-tags",
    cl::desc("Keep Flang's alias tags true in the program's own code too"));

static PipelineOptions optionsFromFlags() {
  return {optimizeFlag, planTapeFlag, checkFiniteFlag};
}

static BuildStage stageOf(ThinOrFullLTOPhase phase) {
  if (phase == ThinOrFullLTOPhase::FullLTOPreLink)
    return BuildStage::BeforeLink;
  return phase == ThinOrFullLTOPhase::None ? BuildStage::Compile
                                           : BuildStage::BeforeThinLink;
}

static PreservedAnalyses differentiate(Module &module, BuildStage stage,
                                       PipelineOptions options) {
  options.remarks = wantsRemarks(module.getContext());
  bool changes =
      stage == BuildStage::BeforeLink || mlir::autodiff::hasRequests(module);
  // The host learns of a failure through its diagnostic handler.
  (void)mlir::autodiff::differentiateModule(module, stage, options,
                                            printFlag ? &errs() : nullptr);
  return changes ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

namespace {
struct EnzymePass : PassInfoMixin<EnzymePass> {
  using Body =
      std::function<PreservedAnalyses(Module &, ModuleAnalysisManager &)>;

  explicit EnzymePass(Body body) : body(std::move(body)) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) const {
    return body(module, analyses);
  }

  static StringRef name() { return "enzyme"; }
  static bool isRequired() { return true; }

  Body body;
};
} // namespace

/// Parses `enzyme` or `enzyme<no-optimize;no-plan-tape;check-finite>`.
static bool parsePass(StringRef text, ModulePassManager &passes,
                      ArrayRef<PassBuilder::PipelineElement>) {
  if (!text.consume_front("enzyme"))
    return false;
  if (!text.empty() && !(text.consume_front("<") && text.consume_back(">")))
    return false;
  PipelineOptions options = optionsFromFlags();
  SmallVector<StringRef> parameters;
  text.split(parameters, ';', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  for (StringRef parameter : parameters) {
    bool enable = !parameter.consume_front("no-");
    if (parameter == "optimize")
      options.optimize = enable;
    else if (parameter == "plan-tape")
      options.planTape = enable;
    else if (parameter == "check-finite")
      options.checkFinite = enable;
    else
      return false;
  }
  passes.addPass(EnzymePass([options](Module &module, auto &) {
    return differentiate(module, BuildStage::Compile, options);
  }));
  return true;
}

/// Another file defines an imported function, and expands its requests.
static void dropImportedRequests(Module &module) {
  SetVector<Function *> imported;
  for (CallBase *request : findRequests(module))
    if (request->getFunction()->hasAvailableExternallyLinkage())
      imported.insert(request->getFunction());
  for (Function *function : imported)
    function->deleteBody();
}

static void registerForCompiler(PassBuilder &builder) {
  // The start of a pipeline is not told its phase. The next extension point is,
  // while the pipeline is still being built.
  auto stage = std::make_shared<BuildStage>(BuildStage::Compile);
  builder.registerPipelineStartEPCallback(
      [stage](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(EnzymePass([stage](Module &module, auto &) {
          return differentiate(module, *stage, optionsFromFlags());
        }));
        if (mendAliasTagsFlag)
          passes.addPass(EnzymePass([](Module &module, auto &) {
            for (Function &function : module)
              fortran::replaceTags(function);
            return PreservedAnalyses::none();
          }));
      });
  builder.registerPipelineEarlySimplificationEPCallback(
      [stage](ModulePassManager &, OptimizationLevel,
              ThinOrFullLTOPhase phase) { *stage = stageOf(phase); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(EnzymePass([](Module &module, auto &) {
          if (!hasSnapshots(module))
            return PreservedAnalyses::all();
          releaseAnchors(module);
          return PreservedAnalyses::none();
        }));
      });
}

static void registerForLinker(PassBuilder &builder) {
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [&builder](ModulePassManager &passes, OptimizationLevel level) {
        passes.addPass(EnzymePass(
            [&builder, level](Module &module, ModuleAnalysisManager &analyses) {
              NewFunctions derivatives(module);
              PreservedAnalyses preserved =
                  differentiate(module, BuildStage::Link, optionsFromFlags());
              analyses.invalidate(module, preserved);
              if (preserved.areAllPreserved() && derivatives.startsEmpty())
                return preserved;
              derivatives.optimize(builder, level, analyses);
              return PreservedAnalyses::none();
            }));
      });
  builder.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &passes, OptimizationLevel,
         ThinOrFullLTOPhase phase) {
        if (phase != ThinOrFullLTOPhase::ThinLTOPostLink)
          return;
        passes.addPass(EnzymePass([](Module &module, auto &) {
          if (!mlir::autodiff::hasRequests(module))
            return PreservedAnalyses::all();
          dropImportedRequests(module);
          differentiate(module, BuildStage::ThinLink, optionsFromFlags());
          return PreservedAnalyses::none();
        }));
      });
}

/// ThinLTO's pipeline for -O0 has no extension point, so the plugin can only
/// watch it, and say why the link is about to fail.
static void watchUnoptimizedThinLink(PassBuilder &builder) {
  PassInstrumentationCallbacks *callbacks =
      builder.getPassInstrumentationCallbacks();
  if (!callbacks)
    return;
  auto isExtended = std::make_shared<bool>(false);
  builder.registerPipelineEarlySimplificationEPCallback(
      [isExtended](auto &&...) { *isExtended = true; });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [isExtended](auto &&...) { *isExtended = true; });
  callbacks->registerBeforeNonSkippedPassCallback([isExtended](
                                                      StringRef pass,
                                                      const Any &unit) {
    if (*isExtended || pass != EliminateAvailableExternallyPass::name())
      return;
    const Module &module = **any_cast<const Module *>(&unit);
    if (module.getModuleFlag("EnableSplitLTOUnit") &&
        mlir::autodiff::hasRequests(module))
      module.getContext().emitError(
          module.getSourceFileName() +
          ": ThinLTO runs no plugin at -O0; use full LTO, with -flto instead "
          "of -flto=thin, or compile this file with -fpass-plugin");
  });
}

static void registerCallbacks(PassBuilder &builder) {
  registerForCompiler(builder);
  registerForLinker(builder);
  watchUnoptimizedThinLink(builder);
  builder.registerPipelineParsingCallback(parsePass);
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "EnzymeMLIR", ENZYME_MLIR_VERSION,
          registerCallbacks};
}
