// Internal procedures that are passed as arguments.
//
// Flang writes machine code onto the stack to bind such a procedure to its
// host's variables, and nothing can differentiate a call of that. In its place
// comes a plain function that finds those variables through a thread-local
// pointer. To the engine they are then like globals.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CLOSURES_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CLOSURES_H

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir::fortran {

/// Replaces the trampolines that `request` is given.
void replaceTrampolines(llvm::CallBase &request);

/// Replaces those of a copy. `counterpart` declares a function of the host in
/// the scratch module.
void replaceTrampolines(
    llvm::Function &copy,
    const llvm::StringMap<llvm::GlobalValue *> &hostObjects,
    llvm::function_ref<llvm::Value *(llvm::Function &)> counterpart);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CLOSURES_H
