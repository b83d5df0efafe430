// The pipelines for programs that launch kernels of the gpu dialect.

#ifndef ENZYMEMLIR_TRANSFORMS_GPU_H
#define ENZYMEMLIR_TRANSFORMS_GPU_H

#include "mlir/Pass/PassManager.h"

namespace mlir::autodiff {

/// The oldest chip that CUDA 13 supports. Its PTX runs on all later ones.
constexpr llvm::StringLiteral defaultChip = "sm_75";

/// Lowers what `buildAutodiffPipeline` leaves: host code to the LLVM dialect,
/// and all kernels to one gpu.module in NVVM. That is for `chip`, unless the
/// input names a target.
void buildLoweringToNVVMPipeline(OpPassManager &pm, StringRef chip);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TRANSFORMS_GPU_H
