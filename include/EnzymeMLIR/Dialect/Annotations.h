// The attributes by which a user supplies derivatives and shadows.
//
// Note [Custom rules]
// A rule takes the arguments of the call. Here and among its results, each
// pointer and each memref of floats is followed by its shadow. A func.func has:
//
//   tangent: each float is followed by its tangent -> results, with tangents
//   forward: nothing more                          -> results, saved values
//   reverse: then a seed or shadow for each result,
//            and the saved values                  -> adjoint of each float
//
// An llvm.func returns one struct of all that. Its forward rule saves exactly
// one value, which comes first, and its reverse rule takes no result's shadow.
// Without a forward rule, the function itself runs and nothing is saved.
// A parameter marked `llvm.readnone` is one that the rule ignores.

#ifndef ENZYMEMLIR_DIALECT_ANNOTATIONS_H
#define ENZYMEMLIR_DIALECT_ANNOTATIONS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// On a function: the symbols of its rules. See Note [Custom rules].
constexpr llvm::StringLiteral tangentRuleAttrName = "autodiff.tangent_rule";
constexpr llvm::StringLiteral forwardRuleAttrName = "autodiff.forward_rule";
constexpr llvm::StringLiteral reverseRuleAttrName = "autodiff.reverse_rule";

/// On a declared function: the name of the math function whose derivative it
/// has.
constexpr llvm::StringLiteral functionLikeAttrName = "autodiff.like";

/// On a function that yields memory: the index of its size in bytes.
constexpr llvm::StringLiteral allocatorAttrName = "autodiff.allocator";

/// On a function that releases such memory: the index of the pointer.
constexpr llvm::StringLiteral deallocatorAttrName = "autodiff.deallocator";

/// On an LLVM global: the symbol of the global that holds its derivatives.
constexpr llvm::StringLiteral shadowGlobalAttrName = "autodiff.shadow";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_DIALECT_ANNOTATIONS_H
