// Takes code from the scratch module to the host without passing through MLIR.

#ifndef ENZYMEMLIR_PLUGIN_HOSTCOPIES_H
#define ENZYMEMLIR_PLUGIN_HOSTCOPIES_H

#include "../Copy/Copy.h"

namespace enzyme_mlir {

/// The attribute of the functions that come to the host in this way.
constexpr llvm::StringLiteral hostCopyAttribute = "autodiff.host_copy";

/// Copies `functions` and what they call into `host`. They stay in the scratch
/// module as declarations of those copies.
void moveToHost(llvm::ArrayRef<llvm::Function *> functions, Scratch &scratch,
                llvm::Module &host);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_HOSTCOPIES_H
