// Lets a rule take the derivative of a function that it has made.

#ifndef ENZYMEMLIR_RULES_INNERREQUESTS_H
#define ENZYMEMLIR_RULES_INNERREQUESTS_H

#include "EnzymeMLIR/Dialect/Ops.h"

namespace mlir::autodiff {

/// Replaces `request` by its derivative, in ops that have rules.
LogicalResult expandInPlace(DiffOp request, SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_INNERREQUESTS_H
