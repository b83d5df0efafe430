#include "EnzymeMLIR/Dialect/Rule.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

#include "EnzymeMLIR/Dialect/Interfaces.cpp.inc"

const Rule *autodiff::findRule(Operation *op, SymbolTableCollection &symbols) {
  auto differentiable = dyn_cast<DifferentiableOpInterface>(op);
  return differentiable ? differentiable.getRule(symbols) : nullptr;
}

/// What MLIR's own interfaces say that `op` may touch.
static Behavior::Effects declaredEffects(Operation *op) {
  auto declared = getEffectsRecursively(op);
  if (!declared)
    return {};
  Behavior::Effects effects{false, false, false, false};
  for (const MemoryEffects::EffectInstance &effect : *declared) {
    if (isa<MemoryEffects::Allocate>(effect.getEffect()))
      continue;
    bool reads = isa<MemoryEffects::Read>(effect.getEffect());
    (reads ? effects.readsOperands : effects.writesOperands) = true;
    // Inside a region, the value may be the address of a global.
    if (!effect.getValue() || op->getNumRegions() != 0)
      (reads ? effects.readsWorld : effects.writesWorld) = true;
  }
  return effects;
}

Behavior autodiff::describeOpaque(Operation *op) {
  Behavior behavior;
  behavior.effects = declaredEffects(op);
  return behavior;
}

Behavior autodiff::describe(Operation *op, SymbolTableCollection &symbols) {
  const Rule *rule = findRule(op, symbols);
  return rule ? rule->describe(op, symbols) : describeOpaque(op);
}

LogicalResult Rule::forward(Operation *op, ForwardSweep &) const {
  return op->emitOpError("is on an active path but has no derivative rule");
}
