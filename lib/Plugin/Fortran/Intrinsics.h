// Readies the calls of Flang's runtime for their models and rules.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_INTRINSICS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_INTRINSICS_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace enzyme_mlir::fortran {

/// Runs on the copies, each time before models are linked.
void prepareIntrinsics(llvm::Module &module);

/// If `original`, in the host, gets something from outside and can be staged,
/// notes on `copy` what its descriptors hold.
void planInput(const llvm::CallInst &original, llvm::CallInst &copy);

/// Lets `call`, which gets something from outside, write only to memory of its
/// own, if that has been planned. See Note [Receipts].
void stageInput(llvm::CallInst &call);

/// Removes the branches and the bit arithmetic by which Flang would give an
/// intrinsic a wrong derivative or none.
void smoothIntrinsics(llvm::Function &function);

/// Calls the same symbol by its spelling with \1, which has no model, and whose
/// rule relies on what has been put around the call.
void respell(llvm::CallInst &call);

/// Calls the model `_FortranA.NAME`, which stands for no function.
llvm::CallInst *callStep(llvm::IRBuilder<> &builder, llvm::StringRef name,
                         llvm::Type *result,
                         llvm::ArrayRef<llvm::Value *> arguments);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_INTRINSICS_H
