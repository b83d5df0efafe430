#include "EmitKernels.h"

#include "EnzymeMLIR/Transforms/GPU.h"
#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

using namespace mlir;
using namespace mlir::autodiff;

void autodiff::registerKernelTranslations(DialectRegistry &registry) {
  registerGPUDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  gpu::registerOffloadingLLVMTranslationInterfaceExternalModels(registry);
}

Operation *autodiff::findKernels(Operation *host) {
  auto modules = host->getRegion(0).getOps<gpu::GPUModuleOp>();
  if (!modules.empty())
    return *modules.begin();
  emitError(host->getLoc()) << "this module has no gpu.launch and no "
                               "gpu.module; use --emit-llvm for host code";
  return nullptr;
}

/// The folder of the CUDA toolkit; empty if that has no libdevice.
static std::string findToolkit() {
  std::string folder = "/usr/local/cuda";
  for (StringRef name : {"CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"})
    folder = llvm::sys::Process::GetEnv(name).value_or(folder);
  return llvm::sys::fs::exists(folder + "/nvvm/libdevice/libdevice.10.bc")
             ? folder
             : "";
}

/// Upstream would leave these calls for the driver to fail on.
static LogicalResult checkWithoutLibdevice(gpu::GPUModuleOp module) {
  WalkResult walk = module.walk([](LLVM::CallOp call) -> WalkResult {
    StringRef callee = call.getCallee().value_or("");
    if (!callee.starts_with("__nv_"))
      return success();
    return emitError(call.getLoc())
           << "this needs '" << callee
           << "' from libdevice; set CUDA_HOME to a CUDA toolkit that has "
              "nvvm/libdevice/libdevice.10.bc";
  });
  return failure(walk.wasInterrupted());
}

namespace {
class LowerForOutput
    : public PassWrapper<LowerForOutput, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerForOutput)

  LowerForOutput() {
    buildLoweringToLLVMPipeline(plain);
    buildLoweringToNVVMPipeline(withKernels, defaultChip);
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    plain.getDependentDialects(registry);
    withKernels.getDependentDialects(registry);
  }

  void runOnOperation() override {
    WalkResult search = getOperation().walk([](Operation *op) {
      return WalkResult(
          failure(isa_and_nonnull<gpu::GPUDialect>(op->getDialect())));
    });
    if (failed(runPipeline(search.wasInterrupted() ? withKernels : plain,
                           getOperation())))
      signalPassFailure();
  }

private:
  OpPassManager plain{ModuleOp::getOperationName()};
  OpPassManager withKernels{ModuleOp::getOperationName()};
};

class CompileKernels
    : public PassWrapper<CompileKernels, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CompileKernels)

  explicit CompileKernels(raw_ostream *output) : output(output) {}

  void runOnOperation() override {
    if ((output || !getOperation().getOps<gpu::GPUModuleOp>().empty()) &&
        failed(compile(getOperation())))
      signalPassFailure();
  }

private:
  LogicalResult compile(ModuleOp host) const {
    auto module = cast_if_present<gpu::GPUModuleOp>(findKernels(host));
    std::string toolkit = findToolkit();
    if (!module || (toolkit.empty() && failed(checkWithoutLibdevice(module))))
      return failure();
    StringAttr name = module.getSymNameAttr();
    gpu::TargetOptions options(toolkit, {}, {}, {},
                               gpu::CompilationTarget::Assembly);
    if (failed(gpu::transformGpuModulesToBinaries(host, nullptr, options)))
      return failure();
    auto binary = host.lookupSymbol<gpu::BinaryOp>(name);
    if (output)
      *output << cast<gpu::ObjectAttr>(binary.getObjects()[0])
                     .getObject()
                     .getValue()
                     .rtrim('\0');
    return success();
  }

  raw_ostream *output;
};
} // namespace

std::unique_ptr<Pass> autodiff::createLowerForOutputPass() {
  return std::make_unique<LowerForOutput>();
}

std::unique_ptr<Pass> autodiff::createCompileKernelsPass(raw_ostream *output) {
  return std::make_unique<CompileKernels>(output);
}
