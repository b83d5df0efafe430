// Note [Parts]
// The time of many steps, LLVM's above all, grows faster than the length or the
// depth of a function. Raising therefore moves stretches of an oversized
// function into functions of their own, its parts. Each has a single call, and
// is never inlined again. What was a defining op may then be an argument.

#ifndef ENZYMEMLIR_SUPPORT_PARTS_H
#define ENZYMEMLIR_SUPPORT_PARTS_H

#include "llvm/ADT/StringRef.h"

#include <algorithm>

namespace mlir::autodiff {

/// On a function that is a part of another.
constexpr llvm::StringLiteral partAttrName = "autodiff.part";

/// A function of more ops than this is cut into parts.
constexpr size_t maxUncutSize = 3000;

/// The size at which inlining into a function stops. Small functions compile
/// in half the time for each op, which a large program cannot pass up.
inline size_t maxSizeByInlining(size_t programSize) {
  constexpr size_t largeProgram = 15000;
  return std::max(maxUncutSize * largeProgram /
                      std::max(programSize, largeProgram),
                  maxUncutSize / 6);
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_PARTS_H
