// Reads Flang's FIR, and defines the gradients of its procedures.

#ifndef ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_FORTRAN_H
#define ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_FORTRAN_H

#include "mlir/Pass/PassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::autodiff {

/// Whether `input` is FIR or HLFIR: by its extension, or by the attribute that
/// Flang gives each module.
bool isFIRInput(llvm::MemoryBufferRef input);

/// Whether `input`, which is FIR, has the lines of its Fortran source.
bool hasSourceLines(llvm::MemoryBufferRef input);

/// The LLVM bitcode of `input`, under its name; null after reporting an error.
/// With `hint`, it has calls that only differentiation removes.
std::unique_ptr<llvm::MemoryBuffer> lowerFIR(llvm::MemoryBufferRef input,
                                             bool optimize, bool hint);

/// Does the work of each `--autodiff-grad` in `passes` that names a procedure
/// from FIR, with a request as the plugin takes it. The pass itself comes too
/// late for that, since Flang's runtime has its models in LLVM IR.
LogicalResult requestFortranGradients(llvm::Module &module,
                                      OpPassManager &passes);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TOOLS_ENZYME_MLIR_OPT_FORTRAN_H
