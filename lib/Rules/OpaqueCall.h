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

/// Carries no derivative, but may put pointers to memory of its own in all that
/// its operands lead to.
struct ManagerRule : OpaqueCallRule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior = OpaqueCallRule::describe(op, symbols);
    behavior.treatment = Behavior::Treatment::Ignore;
    return behavior;
  }
};

/// Writes text or integers through its operand `Index`.
template <unsigned Index>
struct WriterRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Behavior::Kind::Inactive);
    behavior.written = {op->getOperand(Index)};
    return behavior;
  }
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_OPAQUECALL_H
