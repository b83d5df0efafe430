// Keeps the bytes of unions from passing for doubles.

#ifndef ENZYMEMLIR_PLUGIN_UNIONS_H
#define ENZYMEMLIR_PLUGIN_UNIONS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// LLVM gives a union in a register the type of one of its members. If that is
/// `double`, this moves it as an integer instead, in which the engine also
/// follows pointers.
void moveUnionsAsIntegers(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_UNIONS_H
