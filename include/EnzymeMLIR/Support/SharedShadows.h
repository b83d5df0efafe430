// Marks primal memory that lies apart although its shadows may not.

#ifndef ENZYMEMLIR_SUPPORT_SHAREDSHADOWS_H
#define ENZYMEMLIR_SUPPORT_SHAREDSHADOWS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// On a `noalias` parameter of a request's function: it may be a copy of memory
/// that overlaps another parameter, so that the two share their shadows.
constexpr llvm::StringLiteral overlapsAttrName = "autodiff.shadow_overlaps";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_SHAREDSHADOWS_H
