// What a request does differently on the device. See Note [Device requests].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_DEVICE_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_DEVICE_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Reports all that threads could not do side by side. Passes on the host.
LogicalResult checkOnDevice(const Derivation &derivation);

/// Fails on an atomic that takes a float for an integer. It goes before the
/// general checks, whose remedy would not help in a kernel.
LogicalResult checkAtomicsOnDevice(const Derivation &derivation);

/// The shadow of the shared global that `op` yields, which the threads of the
/// block zero together. Null if its size is not known.
Value emitSharedShadow(ForwardSweep &sweep, Operation *op);

/// A thread's reverse sweep reads what its barriers kept from the code around
/// the request, and so does the use of a shared shadow. Such a request starts
/// and ends with a barrier.
void emitBoundary(ForwardSweep &sweep);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_DEVICE_H
