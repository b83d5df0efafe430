// Internal procedures that are passed as arguments.
//
// Flang writes machine code onto the stack to bind such a procedure to its
// host's variables, and nothing can differentiate a call of that. In its place
// comes a plain function that finds those variables through a thread-local
// pointer. To the engine they are then like globals.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CLOSURES_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CLOSURES_H

#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir::fortran {

/// Replaces the trampolines that `request` is given.
void replaceTrampolines(llvm::CallBase &request);

/// Replaces those of a copy. The callbacks lead from a function's declaration
/// in the scratch module to the host's function, and back.
void replaceTrampolines(
    llvm::Function &copy,
    llvm::function_ref<llvm::Function *(llvm::Value &)> original,
    llvm::function_ref<llvm::Value *(llvm::Function &)> counterpart);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CLOSURES_H
