// Differentiates an LLVM module in place.

#ifndef ENZYMEMLIR_PLUGIN_DIFFERENTIATE_H
#define ENZYMEMLIR_PLUGIN_DIFFERENTIATE_H

#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/Support/LLVM.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::autodiff {

/// Whether `module` uses any `__enzyme_*` entry point. If it does not,
/// `differentiateModule` leaves it as it is.
bool usesEntryPoints(const llvm::Module &module);

/// Replaces each call of `__enzyme_autodiff` or `__enzyme_fwddiff` by a call of
/// the derivative, which is added to `module`. Errors and warnings go to the
/// diagnostic handler of the module's LLVMContext. The module is valid IR even
/// after a failure. `dump` receives the MLIR module that enters the pipeline.
LogicalResult differentiateModule(llvm::Module &module,
                                  const PipelineOptions &options,
                                  raw_ostream *dump = nullptr);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_PLUGIN_DIFFERENTIATE_H
