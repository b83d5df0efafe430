// Spells out the x86 intrinsics that combine or choose lanes.

#ifndef ENZYMEMLIR_PLUGIN_X86INTRINSICS_H
#define ENZYMEMLIR_PLUGIN_X86INTRINSICS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// Replaces dot products, horizontal and alternating sums, blends and the like
/// by shuffles and arithmetic with the same result, which have rules.
void expandX86Intrinsics(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_X86INTRINSICS_H
