// Writes the kernels of a module out, as LLVM IR or PTX.

#ifndef ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_EMITKERNELS_H
#define ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_EMITKERNELS_H

#include "mlir/Pass/Pass.h"

namespace mlir::autodiff {

/// Adds what the passes below need.
void registerKernelTranslations(DialectRegistry &registry);

/// A pass that lowers its module to the LLVM dialect, and any kernels to NVVM.
std::unique_ptr<Pass> createLowerForOutputPass();

/// A pass that replaces the lowered gpu.module, if any, by a gpu.binary that
/// holds its PTX. With an `output`, there must be one, and it is also printed.
std::unique_ptr<Pass> createCompileKernelsPass(raw_ostream *output);

/// The gpu.module of `host`; null after reporting that it has none.
Operation *findKernels(Operation *host);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_EMITKERNELS_H
