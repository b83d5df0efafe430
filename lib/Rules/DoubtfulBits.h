// The run-time checks of integer operations that may work on an active float.
// See Note [Doubtful bits].
//
// An adjoint that reaches such an op proves that its result was used as a
// float. A tangent proves less, as the result may be thrown away. So the result
// gets a tangent that is marked as lost, which is checked where it is stored or
// becomes a float.

#ifndef ENZYMEMLIR_LIB_RULES_DOUBTFULBITS_H
#define ENZYMEMLIR_LIB_RULES_DOUBTFULBITS_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

constexpr StringLiteral bitMathMessage =
    "cannot differentiate integer operations on the bits of an active float; "
    "use floating-point operations such as fabs, copysign or ldexp";

constexpr StringLiteral bitMathRemedy =
    "if its function approximates a math function, declare it with "
    "__attribute__((enzyme_function_like(\"name\"))); if no derivative should "
    "pass through it, with __attribute__((enzyme_inactive))";

/// Reports each computation on the bits of an active float, once. `known` is
/// one that a sweep has found, or null.
void reportAllBitMath(const Program &program, const ActivityAnalysis &activity,
                      Operation *known = nullptr);

/// The tangent of the result of the IntegerMath `op`.
Value lostTangent(Operation *op, ForwardSweep &sweep);

/// The tangent of the result of the Move `op`, whatever its pieces hold.
Value movedTangent(Operation *op, ForwardSweep &sweep);

/// Stops the program if the tangent of `value` is lost, or is a float's piece.
void checkTangent(ForwardSweep &sweep, Value value);

/// Stops the program if the float `run` has an adjoint, unless `excuse` holds.
void checkAdjoint(ReverseSweep &sweep, Value adjoint, const Run &run,
                  Value excuse = {});

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_DOUBTFULBITS_H
