// Note [Steps]
// The body of a marked loop becomes a function, its step, which keeps the mark:
//
//   scf.for %i ... iter_args(%carried...) {
//     %next... = call @step(%carried..., captures..., %i)
//     scf.yield %next...
//   }
//   scf.while (%carried...) {
//     %next..., %more = call @step(%carried..., captures...)
//     scf.condition(%more) %next...
//   } do { yields its arguments }

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_STEPS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_STEPS_H

#include "EnzymeMLIR/Dialect/Ops.h"

namespace mlir::autodiff {

/// On a function that is the step of a loop, and on its forward sweep.
constexpr StringLiteral stepAttrName = "autodiff.step";

inline bool isStep(Operation *function) {
  return function->hasAttr(stepAttrName);
}

/// A loop in the form of Note [Steps].
struct SteppedLoop {
  Operation *loop;
  Operation *call;
  Operation *step;

  ValueRange inits() const {
    return loop->getOperands().take_back(loop->getNumResults());
  }
  ValueRange carried() const {
    return call->getOperands().take_front(loop->getNumResults());
  }
  ValueRange next() const {
    return call->getResults().take_front(loop->getNumResults());
  }
};

/// Nothing unless `call`, which calls `callee`, is all that a loop does.
std::optional<SteppedLoop> matchSteppedLoop(Operation *call, Operation *callee);

/// Gives a step to each marked loop that `request` reaches.
LogicalResult outlineSteps(DiffOp request, SymbolTableCollection &symbols);

/// The function that `op` calls directly, or an empty string.
StringRef calleeNameOf(Operation *op);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_STEPS_H
