// The pipelines that take requests to upstream dialects and on to LLVM.

#ifndef ENZYMEMLIR_TRANSFORMS_PIPELINES_H
#define ENZYMEMLIR_TRANSFORMS_PIPELINES_H

namespace mlir {
class DialectRegistry;
class OpPassManager;

namespace autodiff {

/// Optional stages. Each changes time and memory, never a result beyond
/// rounding.
struct PipelineOptions {
  /// Inline, canonicalize and hoist before differentiating.
  bool optimize = true;
  /// Recompute what is cheap and size buffers once, instead of saving every
  /// value that the reverse sweep reads.
  bool planTape = true;
};

/// Expands every request; leaves upstream dialects only.
void buildAutodiffPipeline(OpPassManager &pm, const PipelineOptions &options);

/// The same, and then lowers everything to the LLVM dialect.
void buildAutodiffToLLVMPipeline(OpPassManager &pm,
                                 const PipelineOptions &options);

/// Adds the dialect extensions that the pipelines' upstream passes rely on.
void registerPipelineDependencies(DialectRegistry &registry);

/// Registers `autodiff-pipeline` and `autodiff-to-llvm`.
void registerPipelines();

} // namespace autodiff
} // namespace mlir

#endif // ENZYMEMLIR_TRANSFORMS_PIPELINES_H
