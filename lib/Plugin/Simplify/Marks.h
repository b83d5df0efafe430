// Prepares the calls that ask for checkpointing.

#ifndef ENZYMEMLIR_PLUGIN_SIMPLIFY_MARKS_H
#define ENZYMEMLIR_PLUGIN_SIMPLIFY_MARKS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Drops the empty bodies that let a program link without the plugin.
void undefineMarks(llvm::Module &host);

/// Passes each mark the number of its loop's iteration. A mark whose loop is
/// then peeled or dissolved does not pass for one of the loop around that.
void tieMarksToLoops(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SIMPLIFY_MARKS_H
