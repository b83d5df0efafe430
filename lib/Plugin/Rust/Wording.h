// Puts messages in the terms of Rust.

#ifndef ENZYMEMLIR_PLUGIN_RUST_WORDING_H
#define ENZYMEMLIR_PLUGIN_RUST_WORDING_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace enzyme_mlir::rust {

/// `text`, with Rust's remedies in place of those for C.
std::string reword(llvm::StringRef text);

/// Whether the warning `text` tells of a derivative that is lost. rustc hides a
/// linker's warnings, so these become errors.
bool losesDerivative(llvm::StringRef text);

/// Whether the warning `text` is about what the crate's types rule out.
bool isRuledOutByCrate(llvm::StringRef text);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_WORDING_H
