// Tells Rust's integers from its pointers. rustc gives no type tags, and lets
// either travel as the other in the payloads of enums.

#ifndef ENZYMEMLIR_PLUGIN_RUST_WORDS_H
#define ENZYMEMLIR_PLUGIN_RUST_WORDS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir::rust {

/// Tags the loads and stores of numbers in a function as rustc made it.
void tagAccesses(llvm::Function &function, llvm::StringRef path);

/// Gives pointers their type back, in a copy that has been simplified.
void recoverPointers(llvm::Function &function);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_WORDS_H
