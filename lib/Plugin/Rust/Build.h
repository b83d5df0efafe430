// Checks that rustc has handed over code whose derivative can be trusted.

#ifndef ENZYMEMLIR_PLUGIN_RUST_BUILD_H
#define ENZYMEMLIR_PLUGIN_RUST_BUILD_H

#include "../Requests/Bind.h"

namespace enzyme_mlir::rust {

/// Whether rustc has made `function`, and has run no LLVM pass on it.
bool isUnoptimized(const llvm::Function &function);

/// Reports the requests of the crate that lack one of the flags that it needs,
/// or whose formatting writes. Returns whether there is none.
bool checkBuild(llvm::ArrayRef<Stub> stubs, mlir::autodiff::BuildStage stage,
                Reporter &reporter);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_BUILD_H
