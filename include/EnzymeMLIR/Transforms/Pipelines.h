// The pipelines that take requests to upstream dialects and on to LLVM.

#ifndef ENZYMEMLIR_TRANSFORMS_PIPELINES_H
#define ENZYMEMLIR_TRANSFORMS_PIPELINES_H

#include <functional>

namespace mlir {
class DialectRegistry;
class OpPassManager;

namespace autodiff {

/// Optional stages. None changes a result beyond rounding.
struct PipelineOptions {
  /// Inline, canonicalize and hoist before differentiating.
  bool optimize = true;
  /// Recompute what is cheap and size buffers once, instead of saving every
  /// value that the reverse sweep reads.
  bool planTape = true;
  /// Stop the program at the first derivative that is NaN or infinite.
  bool checkFinite = false;
  /// Emit remarks on what is taped, and why.
  bool remarks = false;
};

/// Expands every request; leaves upstream dialects only.
void buildAutodiffPipeline(OpPassManager &pm, const PipelineOptions &options);

/// The same, and then lowers everything to the LLVM dialect.
void buildAutodiffToLLVMPipeline(OpPassManager &pm,
                                 const PipelineOptions &options);

/// Lowers what `buildAutodiffPipeline` leaves to the LLVM dialect.
void buildLoweringToLLVMPipeline(OpPassManager &pm);

/// Adds the dialect extensions that the pipelines' upstream passes rely on.
void registerPipelineDependencies(DialectRegistry &registry);

/// Is told the options whenever a pipeline is built from its name.
using PipelineObserver = std::function<void(const PipelineOptions &)>;

/// Registers `autodiff-pipeline` and `autodiff-to-llvm`.
void registerPipelines(const PipelineObserver &observer = nullptr);

} // namespace autodiff
} // namespace mlir

#endif // ENZYMEMLIR_TRANSFORMS_PIPELINES_H
