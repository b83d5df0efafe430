// Finds the floats that share a word with integers. The x86-64 ABI passes a
// struct of a float and small integers as one integer.

#ifndef ENZYMEMLIR_PLUGIN_MIXEDWORDS_H
#define ENZYMEMLIR_PLUGIN_MIXEDWORDS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// LLVM computes on the whole of an integer that holds a float beside other
/// members. This computes on each half, so that the float is only moved.
void separateHalves(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_MIXEDWORDS_H
