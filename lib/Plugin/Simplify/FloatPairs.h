// Finds the pairs of floats that travel as a `double`. The x86-64 ABI passes a
// union of an `__m128` with its lanes so, and SIMD code half a vector.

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

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_FLOATPAIRS_H
