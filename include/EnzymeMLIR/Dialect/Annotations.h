// The attributes by which a user supplies derivatives and shadows.
//
// Note [Custom rules]
// A rule is a function with at most one result. It takes the arguments of the
// call, each pointer followed by its shadow. Below, `{...}` is an LLVM struct,
// and the parts that the callee lacks are left out.
//
//   tangent: each float is followed by its tangent -> {result, tangent}
//   forward: nothing more                          -> {tape, result}
//   reverse: then the result's adjoint, the tape   -> {adjoint of each float}
//
// A result that is a pointer is followed by its shadow in the first two.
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
