// The --autodiff-check-lowered pass.

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/TakenNames.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_CHECKLOWEREDPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static LogicalResult checkLibraryNames(ModuleOp module) {
  WalkResult walk = module.walk([](LLVM::LLVMFuncOp standIn) {
    StringRef name = standIn.getName();
    if (!name.consume_front(takenNamePrefix))
      return WalkResult::advance();
    Operation *taken = SymbolTable::lookupNearestSymbolFrom(
        standIn, StringAttr::get(standIn.getContext(), name));
    emitError((taken ? taken : standIn)->getLoc())
        << "derivatives need the library function '" << name << "', of type "
        << standIn.getFunctionType() << "; give this another name";
    return WalkResult::interrupt();
  });
  return failure(walk.wasInterrupted());
}

/// What --autodiff-to-nvvm leaves beside the LLVM dialect.
static bool isLoweredForGPU(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (name == "gpu.launch_func")
    return llvm::all_of(op->getOperandTypes(), LLVM::isCompatibleType);
  return name == "gpu.module" || name == "gpu.binary" ||
         name.starts_with("nvvm.");
}

static Operation *findKernel(ModuleOp module) {
  Operation *found = nullptr;
  module.walk([&](Operation *op) {
    if (llvm::is_contained({"gpu.launch", "gpu.func"},
                           op->getName().getStringRef()))
      found = op;
  });
  return found;
}

namespace {
struct CheckLoweredPass
    : autodiff::impl::CheckLoweredPassBase<CheckLoweredPass> {
  using Base::Base;

  bool isLeftOver(Operation *op) {
    if (!onlyLLVM)
      return isa_and_nonnull<AutodiffDialect>(op->getDialect());
    return !isa<ModuleOp>(op) && !isLoweredForGPU(op) &&
           op->getName().getDialectNamespace() != "omp" &&
           !isa_and_nonnull<LLVM::LLVMDialect>(op->getDialect());
  }

  void runOnOperation() override {
    if (failed(checkLibraryNames(getOperation())))
      return signalPassFailure();
    // Casts surround any op that was not converted, so prefer to blame the op.
    Operation *culprit = nullptr;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isLeftOver(op))
        return WalkResult::advance();
      culprit = op;
      return isa<UnrealizedConversionCastOp>(op) ? WalkResult::advance()
                                                 : WalkResult::interrupt();
    });
    markAllAnalysesPreserved();
    if (!culprit)
      return;
    InFlightDiagnostic error = culprit->emitOpError(
        onlyLLVM ? "has no lowering to the LLVM dialect in "
                   "this pipeline; lower it first"
                 : "could not be lowered; requests need --autodiff-pipeline");
    if (Operation *kernel = onlyLLVM ? findKernel(getOperation()) : nullptr)
      error.attachNote(kernel->getLoc()) << "kernels need --autodiff-to-nvvm";
    signalPassFailure();
  }
};
} // namespace
