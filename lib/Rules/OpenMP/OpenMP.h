// The rules of libomp's functions, and of those in Support/OpenMP.h.

#ifndef ENZYMEMLIR_LIB_RULES_OPENMP_OPENMP_H
#define ENZYMEMLIR_LIB_RULES_OPENMP_OPENMP_H

#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Support/OpenMP.h"

namespace mlir::autodiff::openmp {

inline bool isRegion(Operation *function) {
  return function->hasAttr(regionAttrName);
}

/// The rule of a call of the declared function `name`, or null.
const Rule *findRule(StringRef name, Operation *call);

/// The rule of an atomic sum that has `unorderedAttrName`.
const Rule *unorderedSumRule();

/// Whether other threads may, after `op`, make writes that the code has before
/// it, or that it has for other indices. After a lock they may be anywhere.
bool letsEarlierCodeRun(Operation *op);

/// Whether the reverse sweep must pass a call of `callee` too.
bool synchronizes(StringRef callee);

/// Whether a call of `callee` needs all threads of the team.
bool isCollective(StringRef callee);

/// Whether a replay may call `callee` again, and leaves the same state up to
/// rounding.
bool isRepeatable(StringRef callee);

/// Whether `callee` lets threads pass in whatever order they come.
bool takesLock(StringRef callee);

/// Calls a function of Transforms/OpenMP/Runtime, which is added at the end.
Value callRuntime(Emitter &b, StringRef name, ValueRange arguments = {},
                  Type result = {});

} // namespace mlir::autodiff::openmp

#endif // ENZYMEMLIR_LIB_RULES_OPENMP_OPENMP_H
