// Inlines the models of Flang's runtime with the constants of their calls.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_SPECIALIZE_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_SPECIALIZE_H

#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir::fortran {

/// Names metadata of a module that keeps reals in integers or characters.
constexpr llvm::StringLiteral punsMark = "autodiff.fortran.puns";

/// Inlines those of `calls` whose callee is `always_inline`, and so on down. It
/// leaves only the code for their constant arguments, whereas LLVM would first
/// optimize each model for all ranks and types.
void inlineSpecialized(llvm::ArrayRef<llvm::CallBase *> calls);

/// Folds integers and branches, and drops the blocks that this cuts off.
void foldConstants(llvm::Function &function);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_SPECIALIZE_H
