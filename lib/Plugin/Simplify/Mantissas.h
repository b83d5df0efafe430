// Recognizes how fast logarithms take the mantissa of a float.

#ifndef ENZYMEMLIR_PLUGIN_MANTISSAS_H
#define ENZYMEMLIR_PLUGIN_MANTISSAS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// Rewrites `bits & mantissa | exponent`, which gives a float a constant
/// exponent, as arithmetic with the same result.
void exposeMantissas(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_MANTISSAS_H
