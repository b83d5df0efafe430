// Finds the calls that run in or after a checkpointed loop.

#ifndef ENZYMEMLIR_PLUGIN_AFTERMARKS_H
#define ENZYMEMLIR_PLUGIN_AFTERMARKS_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Whether `host` has a checkpoint mark, and code whose calls are opaque.
bool mayNeedBodies(const llvm::Module &host);

/// The calls that count: those in marked loops, and perhaps those after them.
enum class Reach : uint8_t { None, InLoops, AfterLoops };

/// Calls `visit` once for each function that those calls lead to. It returns
/// the functions that then run too, without a call that shows it.
void forEachCalleeAfterMarks(
    llvm::Module &module, Reach reach,
    llvm::function_ref<llvm::SmallVector<llvm::Function *>(llvm::Function &)>
        visit);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_AFTERMARKS_H
