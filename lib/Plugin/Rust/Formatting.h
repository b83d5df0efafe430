// Checks that the user's `Display` and `Debug` only read, since formatting runs
// without derivatives.

#ifndef ENZYMEMLIR_PLUGIN_RUST_FORMATTING_H
#define ENZYMEMLIR_PLUGIN_RUST_FORMATTING_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir::rust {

/// A `fmt` method that `entry` may use, and that stores more than integers in
/// its object or in a static. Null if there is none.
llvm::Function *findWritingFormatter(llvm::Function &entry);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_FORMATTING_H
