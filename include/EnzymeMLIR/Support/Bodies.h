// The code behind a declaration that has a custom rule or is inactive.

#ifndef ENZYMEMLIR_SUPPORT_BODIES_H
#define ENZYMEMLIR_SUPPORT_BODIES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// On a declared function: the symbol of one that does the same, and has a
/// body. Only checkpoints look at that. See Note [Tracked calls].
constexpr llvm::StringLiteral plainBodyAttrName = "autodiff.plain_body";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_BODIES_H
