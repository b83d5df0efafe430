// What a custom rule finds behind its LLVM pointers and their shadows.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_POINTERS_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_POINTERS_H

#include "Signature.h"

namespace mlir::autodiff::custom {

/// The shadow of `operand`, for a rule that uses it. Makes sure that the rule
/// does not take primal memory for it.
FailureOr<Value> requireShadow(OpOperand &operand, ForwardSweep &sweep);

/// Makes the pointers among `kept`, the arguments of the reverse rule, show
/// what they do now. Appends what that takes. See Note [Links].
LogicalResult keepPointers(Operation *call, RuleFunction reverse,
                           ForwardSweep &sweep, SmallVectorImpl<Value> &kept);

/// Calls the reverse rule while the shadows hold the links that are remembered
/// from `next` on.
SmallVector<Value> callWithLinks(Operation *call, RuleFunction rule,
                                 ValueRange arguments, unsigned next,
                                 ReverseSweep &sweep);

/// Whether a second sweep finds the links in the shadows that `reverse` uses.
/// A sweep clears the request's own shadows, with the links in them.
bool keepsLinks(Operation *call, RuleFunction reverse,
                const Derivation &derivation);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_POINTERS_H
