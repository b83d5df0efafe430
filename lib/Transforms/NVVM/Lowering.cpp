// Takes kernels to NVVM, and the host code around them to the LLVM dialect.

#include "NVVM.h"

#include "../Launch/Outline.h"
#include "EnzymeMLIR/Transforms/GPU.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::autodiff;

static void dropGlobalSpace(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](BaseMemRefType type) -> std::optional<Type> {
    auto space =
        dyn_cast_if_present<gpu::AddressSpaceAttr>(type.getMemorySpace());
    if (!space || space.getValue() != gpu::AddressSpace::Global)
      return std::nullopt;
    if (auto ranked = dyn_cast<MemRefType>(type))
      return MemRefType(MemRefType::Builder(ranked).setMemorySpace({}));
    return UnrankedMemRefType::get(type.getElementType(), Attribute());
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

/// The driver fills only contiguous memory, with words of 16 or 32 bits.
static void expandMemset(gpu::MemsetOp op, SymbolTableCollection &symbols) {
  Type type = op.getValue().getType();
  if (op.getDst().getType().getLayout().isIdentity() && type.isIntOrFloat() &&
      llvm::is_contained({16U, 32U}, type.getIntOrFloatBitWidth()))
    return;
  Emitter b(op.getLoc(), op);
  launchForEachElement(b, op.getDst(), "fill", symbols, [&](ValueRange at) {
    memref::StoreOp::create(b, op.getValue(), op.getDst(), at);
  });
  auto launch = cast<gpu::LaunchFuncOp>(op->getPrevNode());
  if (Value token = op.getAsyncToken()) {
    auto kernel =
        symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(op, launch.getKernel());
    op->replaceAllUsesWith(gpu::LaunchFuncOp::create(
        b, kernel, launch.getGridSizeOperandValues(),
        launch.getBlockSizeOperandValues(), Value(), launch.getKernelOperands(),
        token.getType(), op.getAsyncDependencies()));
    launch.erase();
  }
  op.erase();
}

namespace {
struct DropGlobalSpace : PassWrapper<DropGlobalSpace, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DropGlobalSpace)

  void runOnOperation() override { dropGlobalSpace(getOperation()); }
};

class PrepareForNVVM
    : public PassWrapper<PrepareForNVVM, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrepareForNVVM)

  explicit PrepareForNVVM(StringRef chip) : chip(chip) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<arith::ArithDialect, gpu::GPUDialect, memref::MemRefDialect,
                NVVM::NVVMDialect, scf::SCFDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    ModuleOp host = getOperation();
    SymbolTableCollection symbols;
    SmallVector<Operation *> ops;
    host.walk([&](Operation *op) {
      if (isa<gpu::LaunchOp, gpu::MemsetOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      if (auto launch = dyn_cast<gpu::LaunchOp>(op))
        outlineLaunch(launch, symbols);
      else
        expandMemset(cast<gpu::MemsetOp>(op), symbols);
    putOnStreams(host);
    gpu::GPUModuleOp device = mergeDeviceModules(host);
    if (device &&
        (failed(chooseTarget(device)) || failed(expandCollectives(device))))
      signalPassFailure();
  }

private:
  LogicalResult chooseTarget(gpu::GPUModuleOp device) const {
    ArrayAttr targets = device.getTargetsAttr();
    if (!targets)
      device.setTargetsAttr(ArrayAttr::get(
          device.getContext(),
          NVVM::NVVMTargetAttr::get(device.getContext(), /*optLevel=*/3,
                                    "nvptx64-nvidia-cuda", chip)));
    else if (targets.size() != 1 || !isa<NVVM::NVVMTargetAttr>(targets[0]))
      return emitError(device.getLoc())
             << "this pipeline needs one #nvvm.target on a gpu.module, or none";
    return success();
  }

  std::string chip;
};

/// Takes off what upstream's lowering adds and no kernel needs.
struct TuneNVVM : PassWrapper<TuneNVVM, OperationPass<gpu::GPUModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TuneNVVM)

  void runOnOperation() override {
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal() &&
          !function->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName()))
        function.setLinkage(LLVM::Linkage::Internal);
    // LLVM would copy a call that holds a barrier into both sides of a branch.
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal())
        function.setConvergent(true);
    // A sum whose old value nobody reads orders nothing, like CUDA's atomicAdd.
    getOperation().walk([](LLVM::AtomicRMWOp op) {
      if (op.getBinOp() != LLVM::AtomicBinOp::fadd || !op->use_empty() ||
          op.getOrdering() != LLVM::AtomicOrdering::acq_rel)
        return;
      op.setOrdering(LLVM::AtomicOrdering::monotonic);
      op.setSyncscope("device");
    });
  }
};
} // namespace

std::unique_ptr<Pass> autodiff::createDropGlobalSpacePass() {
  return std::make_unique<DropGlobalSpace>();
}

void autodiff::buildLoweringToNVVMPipeline(OpPassManager &pm, StringRef chip) {
  pm.addPass(createDropGlobalSpacePass());
  pm.addPass(createBufferizePass());
  pm.addPass(createLinalgToLoopsPass());
  pm.addPass(std::make_unique<PrepareForNVVM>(chip));
  pm.addPass(createExpandOpsPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createSCFToControlFlowPass());
  OpPassManager &device = pm.nest<gpu::GPUModuleOp>();
  device.addPass(createConvertGpuOpsToNVVMOps());
  device.addPass(std::make_unique<TuneNVVM>());
  pm.addPass(createGpuToLLVMConversionPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createCheckLoweredPass({/*onlyLLVM=*/true}));
}
