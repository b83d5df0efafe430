// Calls of functions whose derivatives the user has written.

#ifndef ENZYMEMLIR_RULES_CUSTOM_H
#define ENZYMEMLIR_RULES_CUSTOM_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

class Derivation;

/// Prepares the stack variables that reverse rules get copies of. It must run
/// before any sweep is emitted.
void alignVariablesOfRules(const Derivation &derivation);

/// Whether `operand` is a pointer for a custom rule, of which only the reverse
/// rule may use the shadow.
bool isShadowUnusedAtFirst(OpOperand &operand, const Derivation &derivation);

/// Whether the reverse rule of `call`, which has rules, can run a second time.
bool canReverseTwice(Operation *call, const Derivation &derivation);

/// The rule for the calls of `callee`, or null if it names no rule functions.
const Rule *findCustomRule(Operation *callee);

/// The rule for `call`, or null if its `callee` is no registered allocator or
/// deallocator.
const Rule *findAllocatorRule(Operation *call, Operation *callee);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_CUSTOM_H
