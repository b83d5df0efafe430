// What the host does to memory that only the device may touch.

#ifndef ENZYMEMLIR_LIB_RULES_LAUNCH_DEVICEMEMORY_H
#define ENZYMEMLIR_LIB_RULES_LAUNCH_DEVICEMEMORY_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff::device {

/// The function by which an arena frees device memory.
constexpr StringLiteral deallocator = "__enzyme_mlir_free_on_device";
void defineDeallocator(Sweep &sweep);

Value allocate(Emitter &b, MemRefType type, ValueRange sizes = {});

/// New device memory with the type, the sizes and the strides of `memref`.
Value allocateLike(Emitter &b, Value memref);

/// A copy on the device. A contiguous `memref` may also be the host's.
Value duplicate(Sweep &sweep, Value memref);

void copy(Emitter &b, Value to, Value from);
void zero(Emitter &b, Value memref);
void release(Emitter &b, Value memref);

/// Whether the two may share a byte, by their first and last addresses.
Value overlap(Emitter &b, Value first, Value second);

/// Whether equal indices give the same element. Both must have one type, with
/// the default layout.
Value coincide(Emitter &b, Value first, Value second);

} // namespace mlir::autodiff::device

#endif // ENZYMEMLIR_LIB_RULES_LAUNCH_DEVICEMEMORY_H
