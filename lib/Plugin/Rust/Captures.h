// Lets a closure keep active data in the variables that it captures.

#ifndef ENZYMEMLIR_PLUGIN_RUST_CAPTURES_H
#define ENZYMEMLIR_PLUGIN_RUST_CAPTURES_H

#include "../Requests/Bind.h"

namespace enzyme_mlir::rust {

/// Defines stubs, or in a dry run only reports.
using Define =
    llvm::function_ref<void(llvm::ArrayRef<Stub>, Reporter &, bool isDryRun)>;

/// Tries to define `stubs`, and returns whether that has worked. If not, those
/// that read active data back from a capture are changed so that they can.
bool defineOrShadowCaptures(llvm::ArrayRef<Stub> stubs, Define define,
                            Reporter &reporter);

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_CAPTURES_H
