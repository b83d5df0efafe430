// Puts the passes in order.

#include "EnzymeMLIR/Transforms/Pipelines.h"

#include "EnzymeMLIR/Transforms/GPU.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "Tensors/Tensors.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/LLVMIR/Transforms/InlinerInterfaceImpl.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Leaves the functions that requests reach structured and, if asked,
/// optimized.
static void addPreparation(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createOutlineRequestsPass());
  pm.addPass(createKeepOriginalsPass());
  pm.addPass(createPrepareLaunchesPass());
  pm.addPass(createPrepareOpenMPPass());
  pm.addPass(createLowerLoopsPass());
  pm.addPass(createRaisePass());
  if (!options.optimize) {
    InlinePassOptions inlining;
    inlining.onlyWrappers = true;
    return pm.addPass(createInlinePass(inlining));
  }
  // Hoisting comes first too, since inlining forgets a callee's `noalias`.
  pm.addPass(createLICMPass());
  pm.addPass(createInlinePass());
  pm.addPass(createRaisePass());
  pm.addPass(createLICMPass());
  // A loop whose bound was loaded in every iteration now has a count.
  pm.addPass(createRaisePass());
  pm.addPass(createSinkStoresPass());
}

/// Expands the requests, plans the tapes and lowers the autodiff ops.
static void addDifferentiation(OpPassManager &pm,
                               const PipelineOptions &options) {
  pm.addPass(createPrepareTensorsPass());
  pm.addPass(createSynthesizePass(
      {options.planTape, options.checkFinite, options.remarks}));
  pm.addPass(createRestoreOriginalsPass());
  if (options.planTape)
    pm.addPass(createPlanTapePass());
  pm.addPass(createCombinePass());
  if (options.planTape)
    pm.addPass(createFuseLoopsPass());
  if (options.remarks)
    pm.addPass(createReportTapePass({options.planTape}));
  pm.addPass(createFinishLaunchesPass());
  pm.addPass(createCheckParallelPass({options.remarks}));
  // Gathering drops stores that show which thread owns an address.
  pm.addPass(createChooseSumsPass({options.remarks}));
  pm.addPass(createShareSumsPass({options.remarks}));
  if (options.planTape)
    pm.addPass(createGatherPass());
  pm.addPass(createSizeTapesPass({options.remarks}));
  pm.addPass(createForkPass());
  pm.addPass(createLowerPass());
  pm.addPass(createRestoreLoopsPass());
}

void autodiff::buildLoweringToLLVMPipeline(OpPassManager &pm) {
  pm.addPass(createBufferizePass());
  pm.addPass(createLinalgToLoopsPass());
  pm.addPass(createExpandOpsPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createCheckLoweredPass({/*onlyLLVM=*/true}));
}

void autodiff::buildAutodiffPipeline(OpPassManager &pm,
                                     const PipelineOptions &options) {
  addPreparation(pm, options);
  addDifferentiation(pm, options);
  pm.addPass(createDropDebugScopesPass());
  pm.addPass(createCheckLoweredPass());
}

void autodiff::buildAutodiffToLLVMPipeline(OpPassManager &pm,
                                           const PipelineOptions &options) {
  buildAutodiffPipeline(pm, options);
  buildLoweringToLLVMPipeline(pm);
}

void autodiff::registerPipelineDependencies(DialectRegistry &registry) {
  addTensorDialects(registry);
  registerTensorInterfaces(registry);
  func::registerInlinerExtension(registry);
  LLVM::registerInlinerInterface(registry);
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  index::registerConvertIndexToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerConvertMemRefToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
}

namespace {
/// `PipelineOptions` as they are written on a command line.
struct TextualOptions : PassPipelineOptions<TextualOptions> {
  Option<bool> optimize{
      *this, "optimize",
      llvm::cl::desc("Inline and hoist before differentiating"),
      llvm::cl::init(PipelineOptions().optimize)};
  Option<bool> planTape{
      *this, "plan-tape",
      llvm::cl::desc("Recompute cheap values and size tapes once"),
      llvm::cl::init(PipelineOptions().planTape)};
  Option<bool> checkFinite{
      *this, "check-finite",
      llvm::cl::desc("Stop at the first derivative that is NaN or infinite")};
  Option<bool> remarks{*this, "remarks",
                       llvm::cl::desc("Report what is taped, and why")};

  PipelineOptions get(const PipelineObserver &observer) const {
    PipelineOptions options{optimize, planTape, checkFinite, remarks};
    if (observer)
      observer(options);
    return options;
  }
};

struct NVVMOptions : TextualOptions {
  Option<std::string> chip{*this, "chip",
                           llvm::cl::desc("The GPU that the kernels are for"),
                           llvm::cl::init(defaultChip.str())};
};
} // namespace

void autodiff::registerPipelines(const PipelineObserver &observer) {
  auto add = [&](StringRef name, StringRef description, auto *build) {
    PassPipelineRegistration<TextualOptions>(
        name, description,
        [build, observer](OpPassManager &pm, const TextualOptions &text) {
          build(pm, text.get(observer));
        });
  };
  add("autodiff-pipeline",
      "Expand every request, leaving upstream dialects only",
      buildAutodiffPipeline);
  add("autodiff-to-llvm", "Expand every request and lower to the LLVM dialect",
      buildAutodiffToLLVMPipeline);
  PassPipelineRegistration<NVVMOptions>(
      "autodiff-to-nvvm",
      "Expand every request, and lower kernels to NVVM and the host to LLVM",
      [observer](OpPassManager &pm, const NVVMOptions &text) {
        pm.addPass(createDropGlobalSpacePass());
        buildAutodiffPipeline(pm, text.get(observer));
        buildLoweringToNVVMPipeline(pm, text.chip);
      });
}
