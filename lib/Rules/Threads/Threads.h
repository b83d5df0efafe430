// The rules of the ops by which the threads of a kernel know of each other. See
// Note [Device requests].

#ifndef ENZYMEMLIR_LIB_RULES_THREADS_THREADS_H
#define ENZYMEMLIR_LIB_RULES_THREADS_THREADS_H

#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

/// The rule of an NVVM op or intrinsic that concerns threads, or null.
const Rule *findThreadRule(Operation *op, SymbolTableCollection &symbols);

/// The rule of a shuffle in any form, or null if `op` is none.
const Rule *findShuffleRule(Operation *op, SymbolTableCollection &symbols);

/// The rule of a `gpu.subgroup_reduce` or a `gpu.all_reduce`, or null.
const Rule *findThreadReductionRule(Operation *op, SymbolTableCollection &);

/// The rule of an atomic update of a float on the device, or null.
const Rule *findAtomicAddRule(Operation *op);

/// For integers that come from other threads. They are never computed again,
/// and are an error if they turn out to be the bits of an active float.
struct ExchangedIntegerRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior;
    behavior.effects = {false, false, false, false};
    return behavior;
  }
};

/// How the threads of a block may differ in a value, in the same iteration of
/// each loop.
enum class Variation : uint8_t { None, Unknown, ByThreadIndex };
Variation variationOf(Value value, const Program &program);

void registerThreadRules(DialectRegistry &registry);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_THREADS_THREADS_H
