// The parts of a request's function that split mode has in its second half.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_REQUEST_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_REQUEST_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

/// Calls the reverse sweep of the request's function, and returns the
/// gradients. `last` are its operands after the seeds.
SmallVector<Value> emitReverseCall(Sweep &sweep, const DerivedFunction &derived,
                                   ValueRange seeds, ValueRange last);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_REQUEST_H
