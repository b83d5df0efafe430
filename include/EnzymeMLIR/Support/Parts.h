// Note [Parts]
// The time of many steps, LLVM's above all, grows faster than the length or the
// depth of a function. Raising therefore moves stretches of an oversized
// function into functions of their own, its parts. Each has a single call, so
// the analyses lose no context, and is never inlined again.

#ifndef ENZYMEMLIR_SUPPORT_PARTS_H
#define ENZYMEMLIR_SUPPORT_PARTS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// On a function that is a part of another.
constexpr llvm::StringLiteral partAttrName = "autodiff.part";

/// A block of more ops than this, counting nested ones, is cut into parts.
/// Inlining stops short of it.
constexpr size_t maxUncutSize = 3000;

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_PARTS_H
