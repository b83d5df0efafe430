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
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_DROPGLOBALSPACEPASS
#define GEN_PASS_DEF_PREPARENVVMPASS
#define GEN_PASS_DEF_TUNENVVMPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral tripleName = "nvptx64-nvidia-cuda";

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
  auto kernel =
      symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(op, launch.getKernel());
  Value token = op.getAsyncToken();
  op->replaceAllUsesWith(gpu::LaunchFuncOp::create(
      b, kernel, launch.getGridSizeOperandValues(),
      launch.getBlockSizeOperandValues(), Value(), launch.getKernelOperands(),
      token ? token.getType() : Type(), op.getAsyncDependencies()));
  launch.erase();
  op.erase();
}

/// LLVM would only warn, and compile for its oldest chip.
static bool isUnknownChip(StringRef chip) {
  std::string error;
  llvm::Triple triple(tripleName);
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return !chip.starts_with("sm_");
  std::unique_ptr<llvm::MCSubtargetInfo> chips(
      target->createMCSubtargetInfo(triple, "", ""));
  return chips && !chips->isCPUStringValid(chip);
}

static LogicalResult chooseTarget(gpu::GPUModuleOp device, StringRef chip) {
  if (ArrayAttr targets = device.getTargetsAttr()) {
    if (targets.size() == 1 && isa<NVVM::NVVMTargetAttr>(targets[0]))
      return success();
    return emitError(device.getLoc())
           << "this pipeline needs one #nvvm.target on a gpu.module, or none";
  }
  if (chip.empty())
    chip = defaultChip;
  if (isUnknownChip(chip))
    return emitError(device.getLoc())
           << "LLVM knows no chip '" << chip << "'; name one like 'sm_90'";
  Attribute target = NVVM::NVVMTargetAttr::get(
      device.getContext(), /*optLevel=*/3, tripleName, chip);
  device.setTargetsAttr(ArrayAttr::get(device.getContext(), target));
  return success();
}

static void tune(gpu::GPUModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (function.isExternal())
      continue;
    // LLVM would copy a call that holds a barrier into both sides of a branch.
    function.setConvergent(true);
    if (!function->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName()))
      function.setLinkage(LLVM::Linkage::Internal);
  }
  // A sum whose old value nobody reads orders nothing, like CUDA's atomicAdd.
  module.walk([](LLVM::AtomicRMWOp op) {
    if (op.getBinOp() != LLVM::AtomicBinOp::fadd || !op->use_empty() ||
        op.getOrdering() != LLVM::AtomicOrdering::acq_rel)
      return;
    op.setOrdering(LLVM::AtomicOrdering::monotonic);
    op.setSyncscope("device");
  });
}

namespace {
struct DropGlobalSpace
    : autodiff::impl::DropGlobalSpacePassBase<DropGlobalSpace> {
  void runOnOperation() override { dropGlobalSpace(getOperation()); }
};

struct PrepareForNVVM : autodiff::impl::PrepareNVVMPassBase<PrepareForNVVM> {
  using Base::Base;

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
    if (device && (failed(chooseTarget(device, chip)) ||
                   failed(expandCollectives(device))))
      signalPassFailure();
  }
};

struct TuneNVVM : autodiff::impl::TuneNVVMPassBase<TuneNVVM> {
  void runOnOperation() override { getOperation().walk(tune); }
};
} // namespace

void autodiff::buildLoweringToNVVMPipeline(OpPassManager &pm, StringRef chip) {
  pm.addPass(createDropGlobalSpacePass());
  pm.addPass(createBufferizePass());
  pm.addPass(createLinalgToLoopsPass());
  pm.addPass(createPrepareNVVMPass({chip.str()}));
  pm.addPass(createExpandOpsPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createSCFToControlFlowPass());
  pm.addNestedPass<gpu::GPUModuleOp>(createConvertGpuOpsToNVVMOps());
  pm.addPass(createTuneNVVMPass());
  pm.addPass(createGpuToLLVMConversionPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createCheckLoweredPass({/*onlyLLVM=*/true}));
}
