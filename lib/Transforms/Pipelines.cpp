#include "EnzymeMLIR/Transforms/Pipelines.h"

#include "EnzymeMLIR/Transforms/Passes.h"

using namespace mlir;

void autodiff::buildAutodiffPipeline(OpPassManager &pm,
                                     const PipelineOptions &options) {}

void autodiff::buildAutodiffToLLVMPipeline(OpPassManager &pm,
                                           const PipelineOptions &options) {
  buildAutodiffPipeline(pm, options);
}

void autodiff::registerPipelineDependencies(DialectRegistry &registry) {}

void autodiff::registerPipelines() {}
