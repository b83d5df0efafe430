// Rewrites addresses so that the analyses can tell which field they reach.

#ifndef ENZYMEMLIR_PLUGIN_ADDRESSES_H
#define ENZYMEMLIR_PLUGIN_ADDRESSES_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

/// LLVM turns `c ? node->left : node->right` into one load at a chosen offset,
/// which to the analyses may be any field of the node. This turns such loads
/// and stores of pointers back into branches.
void splitFieldChoices(llvm::Function &function);

/// Turns `(char *)p + i * size` into an index of elements of that size, so that
/// it is seen to keep to one field of an array of structs.
void exposeStrides(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_ADDRESSES_H
