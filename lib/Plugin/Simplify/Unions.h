// Keeps the bytes of unions from passing for doubles or pointers.

#ifndef ENZYMEMLIR_PLUGIN_UNIONS_H
#define ENZYMEMLIR_PLUGIN_UNIONS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// LLVM gives a union in a register the type of one of its members. This stores
/// it as an integer instead, in which the engine follows floats and pointers.
void moveUnionsAsIntegers(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_UNIONS_H
