// The pass plugin: puts `differentiateModule` into Clang, opt and lld.

#include "EnzymeMLIR/Plugin/Differentiate.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;
using mlir::autodiff::PipelineOptions;

// Clang has no other way to hand options to a pass plugin.
static cl::opt<bool>
    optimizeFlag("enzyme-optimize", cl::init(true),
                 cl::desc("Inline and hoist before differentiating"));
static cl::opt<bool>
    planTapeFlag("enzyme-plan-tape", cl::init(true),
                 cl::desc("Recompute cheap values instead of saving them"));
static cl::opt<bool>
    printFlag("enzyme-print-mlir",
              cl::desc("Print the MLIR module that is to be differentiated"));

static PipelineOptions optionsFromFlags() {
  return {optimizeFlag, planTapeFlag};
}

namespace {
struct EnzymePass : PassInfoMixin<EnzymePass> {
  explicit EnzymePass(PipelineOptions options) : options(options) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) const {
    if (!mlir::autodiff::usesEntryPoints(module))
      return PreservedAnalyses::all();
    // The host learns of a failure through its diagnostic handler.
    (void)mlir::autodiff::differentiateModule(module, options,
                                              printFlag ? &errs() : nullptr);
    return PreservedAnalyses::none();
  }

  static StringRef name() { return "enzyme"; }
  static bool isRequired() { return true; }

  PipelineOptions options;
};
} // namespace

/// Parses `enzyme` or `enzyme<no-optimize;no-plan-tape>`.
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
    else
      return false;
  }
  passes.addPass(EnzymePass(options));
  return true;
}

static void registerCallbacks(PassBuilder &builder) {
  auto addPass = [](ModulePassManager &passes, OptimizationLevel) {
    passes.addPass(EnzymePass(optionsFromFlags()));
  };
  builder.registerPipelineStartEPCallback(addPass);
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(addPass);
  builder.registerPipelineParsingCallback(parsePass);
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "EnzymeMLIR", ENZYME_MLIR_VERSION,
          registerCallbacks};
}
