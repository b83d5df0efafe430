// Alias scopes that a string identifies, as some front ends write them.

#ifndef ENZYMEMLIR_PLUGIN_SIMPLIFY_NAMEDSCOPES_H
#define ENZYMEMLIR_PLUGIN_SIMPLIFY_NAMEDSCOPES_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// Replaces them by anonymous ones, since MLIR exports them as invalid IR.
void replaceNamedScopes(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SIMPLIFY_NAMEDSCOPES_H
