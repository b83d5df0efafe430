// Extends `noalias` from an argument to memory that the argument owns.

#ifndef ENZYMEMLIR_SUPPORT_OWNEDPATHS_H
#define ENZYMEMLIR_SUPPORT_OWNEDPATHS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// On a function: arrays of i64, each the index of a pointer argument and then
/// the offsets of the loads that lead on from it. During a call, nothing else
/// that the function is given leads to the memory at the end.
constexpr llvm::StringLiteral ownedPathsAttrName = "autodiff.owned_paths";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_OWNEDPATHS_H
