// Reads the names that rustc gives its functions.

#ifndef ENZYMEMLIR_PLUGIN_RUST_SYMBOLS_H
#define ENZYMEMLIR_PLUGIN_RUST_SYMBOLS_H

#include "llvm/IR/Module.h"

#include <string>

namespace enzyme_mlir::rust {

/// Whether rustc has made `module`, or a part of it.
bool isRust(const llvm::Module &module);

/// On each function of the host that is written in Rust, and so on its copies.
constexpr llvm::StringLiteral sourceAttribute = "autodiff.rust";

/// The path in `symbol`, in either of rustc's manglings; empty if it has none.
std::string pathOf(llvm::StringRef symbol);

/// Whether `path` lies in one of `scopes`, or is a method of a type that does.
bool isIn(llvm::StringRef path, llvm::ArrayRef<llvm::StringRef> scopes);

/// Whether the function `symbol` comes with the toolchain.
bool isStandard(llvm::StringRef symbol);

/// Whether `path` implements `Display`, `Debug` or one of their kin.
bool isFormatter(llvm::StringRef path);

/// Whether `path` is what runs the closure of a `Once`.
bool runsOnce(llvm::StringRef path);

/// Whether `symbol` is what the crate wraps the user's function in.
bool isCrateEntry(llvm::StringRef symbol);

/// Whether the user cannot change this source file, or else this function.
bool isLibrary(llvm::StringRef file, llvm::StringRef symbol);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_SYMBOLS_H
