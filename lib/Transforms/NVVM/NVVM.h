// The steps that come before upstream's lowering of the gpu dialect.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_NVVM_NVVM_H
#define ENZYMEMLIR_LIB_TRANSFORMS_NVVM_NVVM_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::autodiff {

/// Joins the gpu.modules of `host`, with names that PTX allows. Returns the
/// result; null if there is none.
gpu::GPUModuleOp mergeDeviceModules(ModuleOp host);

/// Leaves only the reductions over threads that upstream can lower.
LogicalResult expandCollectives(gpu::GPUModuleOp module);

/// Upstream lowers memory ops only on a stream. Neighbours share one.
void putOnStreams(ModuleOp host);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_NVVM_NVVM_H
