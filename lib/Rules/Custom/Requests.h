// Requests for a function that has a rule itself.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_REQUESTS_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_REQUESTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::autodiff::custom {

/// Rules serve calls. So a request whose function has a rule for its mode gets
/// a new function, which calls that one.
void wrapRequestedFunctions(ModuleOp module, SymbolTableCollection &symbols);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_REQUESTS_H
