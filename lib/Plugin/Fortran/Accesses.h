// Says what Flang's loads and stores access, and which of them may alias.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_ACCESSES_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_ACCESSES_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir::fortran {

/// Replaces Flang's alias tags by facts that survive inlining. See Note
/// [Flang's tags].
void replaceTags(llvm::Function &function);

/// In a fresh copy, moves each descriptor field by field, and tags its integers
/// as such. Includes `replaceTags`.
void describeAccesses(llvm::Function &function);

/// Gives a model's accesses of descriptors and floats the same tags, and calls
/// the others integers.
void tagModel(llvm::Function &model);

/// Takes the last back, so that the engine looks for pieces of floats.
void distrustIntegers(llvm::Function &model);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_ACCESSES_H
