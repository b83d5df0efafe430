#include "EnzymeMLIR/Dialect/Rule.h"

using namespace mlir;
using namespace mlir::autodiff;

#include "EnzymeMLIR/Dialect/Interfaces.cpp.inc"

const Rule *autodiff::findRule(Operation *op, SymbolTableCollection &symbols) {
  auto differentiable = dyn_cast<DifferentiableOpInterface>(op);
  return differentiable ? differentiable.getRule(symbols) : nullptr;
}

Behavior autodiff::describe(Operation *op, SymbolTableCollection &symbols) {
  const Rule *rule = findRule(op, symbols);
  return rule ? rule->describe(op, symbols) : Behavior();
}

LogicalResult Rule::forward(Operation *op, ForwardSweep &) const {
  return op->emitOpError("is on an active path but has no derivative rule");
}
