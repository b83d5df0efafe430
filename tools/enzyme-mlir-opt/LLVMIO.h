// Reads LLVM IR into MLIR, and writes MLIR out as LLVM IR.

#ifndef ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_LLVMIO_H
#define ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_LLVMIO_H

#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Passes/OptimizationLevel.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::autodiff {

/// Whether `input` is LLVM bitcode or text, an object or an archive: by its
/// magic number, else its extension, else its first line.
bool isLLVMInput(llvm::MemoryBufferRef input);

/// Links `inputs` and translates them to MLIR bytecode; null after reporting an
/// error. With `differentiate`, their `__enzyme_*` calls are expanded first.
/// `passes` are those that will run on the result.
std::unique_ptr<llvm::MemoryBuffer>
importLLVM(ArrayRef<llvm::MemoryBufferRef> inputs, bool wholeArchives,
           const DialectRegistry &registry, OpPassManager &passes,
           const std::optional<PipelineOptions> &differentiate);

/// Adds the functions and globals that `importLLVM` has given to the MLIR
/// `input`. Returns bytecode; null after reporting an error.
std::unique_ptr<llvm::MemoryBuffer>
linkMLIR(std::unique_ptr<llvm::MemoryBuffer> input,
         const llvm::MemoryBuffer &imported, const DialectRegistry &registry,
         bool allowsUnregistered);

/// A pass that prints its module, which must be in the LLVM dialect, to
/// `output` as LLVM IR, after LLVM's default pipeline if a `level` is given.
/// With `ofKernels` it prints the module's gpu.module instead.
std::unique_ptr<Pass>
createEmitLLVMPass(raw_ostream &output,
                   std::optional<llvm::OptimizationLevel> level,
                   bool ofKernels);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_LLVMIO_H
