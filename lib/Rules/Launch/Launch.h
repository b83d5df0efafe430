// The rules of the ops by which a host drives a GPU. See Note [Launches].

#ifndef ENZYMEMLIR_LIB_RULES_LAUNCH_LAUNCH_H
#define ENZYMEMLIR_LIB_RULES_LAUNCH_LAUNCH_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

class Derivation;

/// For an op whose rule reports an error, which it gets to only if it is
/// active.
inline Behavior describeRefused(Operation *op) {
  Behavior behavior = describeOpaque(op);
  behavior.treatment = Behavior::Treatment::UseRule;
  return behavior;
}

const Rule *findLaunchRule(Operation *op, SymbolTableCollection &symbols);

/// Reports active floats that may pass through the device as integers.
LogicalResult checkLaunchedBits(const Derivation &derivation);

void registerLaunchRules(DialectRegistry &registry);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LAUNCH_LAUNCH_H
