// The arrays of assumed shape that a rule of Fortran gets.
//
// A shadow descriptor need not hold more than its base, and a constant has
// none. So a rule gets a new one, which is the value's with another base.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_DESCRIPTORS_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_DESCRIPTORS_H

#include "Signature.h"

namespace mlir::autodiff::custom {

/// A copy of the descriptor `operand`, and of its elements if those may change
/// or go.
Value copyDescribed(OpOperand &operand, ForwardSweep &sweep);

/// A descriptor for the shadow of `operand`, which `callWithZeros` completes.
Value describeShadow(OpOperand &operand, ForwardSweep &sweep);

/// Calls `rule` while the shadows of constant arrays among `arguments` have
/// zeros. In forward mode, it then releases their descriptors.
SmallVector<Value> callWithZeros(Operation *call, RuleFunction rule,
                                 ValueRange arguments, Sweep &sweep);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_DESCRIPTORS_H
