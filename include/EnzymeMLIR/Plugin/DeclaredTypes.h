// What a front end that knows the types of parameters can add to LLVM IR.

#ifndef ENZYMEMLIR_PLUGIN_DECLAREDTYPES_H
#define ENZYMEMLIR_PLUGIN_DECLAREDTYPES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// Metadata of a function, with an operand for each parameter. That is null, or
/// a node with a poison value of the type that the parameter points to, and an
/// `i1` that says whether more such objects may follow.
constexpr llvm::StringLiteral pointeesKind = "enzyme.pointees";

/// An attribute of each parameter of such a function that may lead to floats.
constexpr llvm::StringLiteral leadsToFloatsAttribute = "enzyme.floats";

/// Its value for the descriptor in which a function returns new memory.
constexpr llvm::StringLiteral newResultValue = "result";

/// An attribute of a function that `--autodiff-grad` need not define any more.
/// Its value is the options `func` and `name`, with a space between them.
constexpr llvm::StringLiteral gradientAttribute = "enzyme.gradient";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_PLUGIN_DECLAREDTYPES_H
