// What becomes of a call of the C library when the module has given the
// function's name to something else.

#ifndef ENZYMEMLIR_SUPPORT_TAKENNAMES_H
#define ENZYMEMLIR_SUPPORT_TAKENNAMES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// `callLibrary` cannot fail, so it declares and calls the name with this
/// prefix instead, which `--autodiff-check-lowered` reports.
constexpr llvm::StringLiteral takenNamePrefix = "autodiff.name_is_taken.";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_TAKENNAMES_H
