// Reads LLVM IR out of files, objects and archives, and links it.

#ifndef ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_LINKINPUTS_H
#define ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_LINKINPUTS_H

#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <memory>

namespace mlir::autodiff {

/// Whether `input` is an object file, a library or an executable.
bool isBinaryInput(llvm::MemoryBufferRef input);

/// Links `inputs` into one module; null after reporting an error. Like a linker
/// it takes from an archive the members that define what is still undefined,
/// in whichever order the inputs come. It takes all with `wholeArchives`, or if
/// every input is an archive.
std::unique_ptr<llvm::Module>
linkInputs(llvm::ArrayRef<llvm::MemoryBufferRef> inputs, bool wholeArchives,
           llvm::LLVMContext &context);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_LINKINPUTS_H
