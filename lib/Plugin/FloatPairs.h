// Undoes the x86-64 ABI's habit of passing two floats as one `double`, as it
// does for a union of an `__m128` with its lanes.

#ifndef ENZYMEMLIR_PLUGIN_FLOATPAIRS_H
#define ENZYMEMLIR_PLUGIN_FLOATPAIRS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Inlines each function, not yet optimized, that takes or returns such a
/// `double`, so that only floats remain.
void exposeFloatPairs(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_FLOATPAIRS_H
