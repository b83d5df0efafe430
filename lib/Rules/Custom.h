// Calls of functions whose derivatives the user has written.

#ifndef ENZYMEMLIR_RULES_CUSTOM_H
#define ENZYMEMLIR_RULES_CUSTOM_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

class Derivation;

/// Prepares the stack variables that reverse rules get copies of. It must run
/// before any sweep is emitted.
void alignVariablesOfRules(const Derivation &derivation);

/// The rule for the calls of `callee`, or null if it names no rule functions.
const Rule *findCustomRule(Operation *callee);

/// The rule for `call`, or null if its `callee` is no registered allocator or
/// deallocator.
const Rule *findAllocatorRule(Operation *call, Operation *callee);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_CUSTOM_H
