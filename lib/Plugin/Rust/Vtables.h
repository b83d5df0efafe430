// Finds the functions that a call on a trait object may reach.

#ifndef ENZYMEMLIR_PLUGIN_RUST_VTABLES_H
#define ENZYMEMLIR_PLUGIN_RUST_VTABLES_H

#include "../Copy/Copy.h"

namespace enzyme_mlir::rust {

bool isVtable(const llvm::GlobalVariable &global);

/// What the vtables that matter to `scratch` hold at `offset`.
llvm::SmallVector<llvm::Function *>
findMethods(int64_t offset, llvm::Module &host, const Scratch &scratch);

/// Whether `use` of an address is in code of the user's crates, or in a
/// constant that is.
bool isUsersOwn(const llvm::Use &use);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_VTABLES_H
