// Finds the floats that travel as half of a word. The x86-64 ABI passes a union
// of an `__m128` with its lanes as doubles, SIMD code moves half a vector so,
// and a struct of a float and small integers is passed as one integer.

#ifndef ENZYMEMLIR_PLUGIN_FLOATPAIRS_H
#define ENZYMEMLIR_PLUGIN_FLOATPAIRS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Inlines each function, not yet optimized, that takes or returns such a
/// `double`, so that only floats remain.
void exposeFloatPairs(llvm::Module &module);

/// Turns doubles that are cast from or to floats, and otherwise only moved,
/// into integers, whose bytes the engine follows.
void moveFloatPairsAsIntegers(llvm::Function &function);

/// LLVM computes on the whole of an integer that holds a float beside other
/// members. This computes on each half, so that the float is only moved.
void separateHalves(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_FLOATPAIRS_H
