// Keeps code that can only end in a throw or an exit from being differentiated.

#ifndef ENZYMEMLIR_PLUGIN_ERRORPATHS_H
#define ENZYMEMLIR_PLUGIN_ERRORPATHS_H

#include "llvm/IR/Function.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace enzyme_mlir {

/// Moves each path on which `function` can no longer return into a function of
/// its own. It runs after simplification, since variables escape to there.
void outlineErrorPaths(llvm::Function &function);

/// Makes those functions inactive in the imported module.
void markErrorPaths(mlir::ModuleOp module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_ERRORPATHS_H
