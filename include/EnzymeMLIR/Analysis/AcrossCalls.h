// Follows a value through arguments and results. What recognizes an idiom by
// its ops must do so, or its answer would depend on where a function was cut
// and on what was inlined. See Note [Parts].

#ifndef ENZYMEMLIR_ANALYSIS_ACROSSCALLS_H
#define ENZYMEMLIR_ANALYSIS_ACROSSCALLS_H

#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

/// Whether `test` holds for any value that calls hand on to become `value`, or
/// for `value` itself if it is neither an argument nor the result of a call. An
/// argument of the request's function is an origin too.
bool anyOrigin(Value value, const Program &program,
               function_ref<bool(Value)> test);

/// Whether `test` holds for any op that uses `value`, here or where calls and
/// returns hand it on to.
bool anyUser(Value value, const Program &program,
             function_ref<bool(Operation *)> test);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_ACROSSCALLS_H
