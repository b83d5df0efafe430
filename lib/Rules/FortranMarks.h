// What the plugin tells the engine about Fortran's procedures.

#ifndef ENZYMEMLIR_LIB_RULES_FORTRANMARKS_H
#define ENZYMEMLIR_LIB_RULES_FORTRANMARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

/// In the name of an adapter that can replace no memory of its caller.
constexpr llvm::StringLiteral lendingSuffix = ".lending";

/// On a procedure with a rule: a string with two characters for each
/// parameter. The first is a `DummyUse`. The second is a hexadecimal rank if it
/// has an assumed shape and an intrinsic type, a dot for other data of such a
/// type, and otherwise a dash.
constexpr llvm::StringLiteral dummiesAttrName = "fortran.dummies";

enum class DummyUse : char { Read = 'r', Unknown = '?', Written = 'w' };

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_FORTRANMARKS_H
