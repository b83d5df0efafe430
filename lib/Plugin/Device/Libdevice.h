// libdevice, the math library of CUDA. Clang links the functions that a file
// calls before any pass runs, and their bodies work on the bits of floats.

#ifndef ENZYMEMLIR_PLUGIN_LIBDEVICE_H
#define ENZYMEMLIR_PLUGIN_LIBDEVICE_H

#include "llvm/IR/Module.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace enzyme_mlir {

constexpr llvm::StringLiteral libdevicePrefix = "__nv_";

/// Replaces the copies of libdevice's functions on floats by declarations,
/// which have rules, or by models.
void hideLibdevice(llvm::Module &copies);

/// Has derivatives call libdevice for the math that a GPU has no instruction
/// for. `isHostObject` tells the names that are the user's.
void callLibdevice(llvm::Module &derivatives,
                   llvm::function_ref<bool(llvm::StringRef)> isHostObject);

/// Adds a pass that links what the derivatives alone call from the libdevice at
/// `path`. It must be registered after the plugin's own.
void linkLibdeviceAfterStart(llvm::PassBuilder &builder, llvm::StringRef path);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LIBDEVICE_H
