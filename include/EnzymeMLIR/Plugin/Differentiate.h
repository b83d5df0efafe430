// Differentiates an LLVM module in place.

#ifndef ENZYMEMLIR_PLUGIN_DIFFERENTIATE_H
#define ENZYMEMLIR_PLUGIN_DIFFERENTIATE_H

#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/Support/LLVM.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::autodiff {

/// Where in a build a module is.
enum class BuildStage : uint8_t {
  /// One file, and nothing will see more.
  Compile,
  /// One file, on its way to a full LTO link.
  BeforeLink,
  /// The files of a full LTO link.
  Link,
  /// The inputs of `enzyme-mlir-opt`.
  Tool,
  /// One file, on its way to a ThinLTO link.
  BeforeThinLink,
  /// One file, in a ThinLTO link.
  ThinLink,
};

/// Whether `module` uses any `__enzyme_*` entry point, or has a request that
/// waits for the link. If not, only `BuildStage::BeforeLink` changes its code.
bool hasRequests(const llvm::Module &module);

/// Replaces each call of `__enzyme_autodiff` or `__enzyme_fwddiff` by a call of
/// the derivative, which is added to `module`. Errors and warnings go to the
/// diagnostic handler of the module's LLVMContext. The module is valid IR even
/// after a failure. `dump` receives the MLIR module that enters the pipeline.
LogicalResult differentiateModule(llvm::Module &module, BuildStage stage,
                                  const PipelineOptions &options,
                                  raw_ostream *dump = nullptr);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_PLUGIN_DIFFERENTIATE_H
