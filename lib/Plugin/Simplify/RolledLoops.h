#ifndef ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_ROLLEDLOOPS_H
#define ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_ROLLEDLOOPS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// In very large derivatives, keeps the host from unrolling the loops that are
/// least likely to matter. Those copies would take a third of its time.
void keepLoopsRolled(llvm::Module &derivatives);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_LIB_PLUGIN_SIMPLIFY_ROLLEDLOOPS_H
