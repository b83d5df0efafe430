// Calls whose effects are bounded, though their code is not seen.

#ifndef ENZYMEMLIR_LIB_RULES_OPAQUECALL_H
#define ENZYMEMLIR_LIB_RULES_OPAQUECALL_H

#include "EnzymeMLIR/Dialect/Rule.h"
#include "mlir/Interfaces/CallInterfaces.h"

namespace mlir::autodiff {

/// Has no derivative, and touches only what its operands lead to.
struct OpaqueCallRule : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior;
    behavior.symbol =
        cast<CallOpInterface>(op).resolveCallableInTable(&symbols);
    behavior.effects.readsWorld = behavior.effects.writesWorld = false;
    return behavior;
  }
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_OPAQUECALL_H
