#ifndef ENZYMEMLIR_LIB_RULES_REMEDIES_H
#define ENZYMEMLIR_LIB_RULES_REMEDIES_H

#include "mlir/IR/Operation.h"

namespace mlir::autodiff {

/// What to do about an active op that has no rule.
StringRef remedyForMissingRule(Operation *op);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_REMEDIES_H
