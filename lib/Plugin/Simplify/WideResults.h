#ifndef ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_WIDERESULTS_H
#define ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_WIDERESULTS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Has internal functions with many results store them instead. Code generation
/// would do so too, but LLVM's constant propagation comes first, and takes time
/// cubic in their number.
void returnWideResultsInMemory(llvm::Module &derivatives);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_WIDERESULTS_H
