// The kernel that computes the tangent or the gradient of another.

#ifndef ENZYMEMLIR_LIB_RULES_LAUNCH_DERIVEDKERNEL_H
#define ENZYMEMLIR_LIB_RULES_LAUNCH_DERIVEDKERNEL_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "Kernel.h"

namespace mlir::autodiff {

/// What a derived kernel gets for one operand of a launch.
struct KernelOperand {
  Value primal;
  /// The shadow, the tangent, or a memref without dimensions to which it adds
  /// the gradient. Null for a constant.
  Value derivative;
  /// The key of `copyAttrName`, or null.
  Attribute copyKey;
  /// Its shadow may overlap another, and one of the two operands is written.
  bool mayShareShadow = false;
};

/// Adds the derivative of `kernel` in the mode of `sweep`, and launches it on
/// the same grid as `launch`.
void launchDerivative(Sweep &sweep, gpu::LaunchFuncOp launch, Kernel &kernel,
                      ArrayRef<KernelOperand> operands);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LAUNCH_DERIVEDKERNEL_H
