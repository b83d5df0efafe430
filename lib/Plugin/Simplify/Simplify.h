// Runs LLVM's optimizer on the copies.

#ifndef ENZYMEMLIR_PLUGIN_SIMPLIFY_H
#define ENZYMEMLIR_PLUGIN_SIMPLIFY_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Brings `module` into SSA form and, with `optimize`, inlines, hoists and
/// makes loops canonical. It keeps every derivative and every signature, and
/// deletes the internal functions that end up unused.
void simplify(llvm::Module &module, bool optimize);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SIMPLIFY_H
