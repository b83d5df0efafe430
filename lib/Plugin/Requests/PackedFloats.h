// Floats that the ABI passes in an integer register, beside integers.

#ifndef ENZYMEMLIR_PLUGIN_PACKEDFLOATS_H
#define ENZYMEMLIR_PLUGIN_PACKEDFLOATS_H

#include "Request.h"

namespace enzyme_mlir {

/// A struct of the members in `parameter`, if unoptimized code shows that it
/// packs a float into an integer. Otherwise its own type.
llvm::Type *unpackedType(llvm::Argument &parameter);

/// The same for what `function` returns, in registers or in memory.
llvm::Type *unpackedResultType(llvm::Function &function);

/// The function of `request`, or a new one that calls it and has unpacked types
/// wherever the request asks for a derivative.
llvm::Function *withUnpackedFloats(const Request &request);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_PACKEDFLOATS_H
