// The steps of --autodiff-share-sums.
//
// Note [Shared sums]
// Threads that read one address all add to its shadow. No sum is an atomic,
// which LLVM cannot vectorize. An accumulation gets the first of these that
// fits:
//
// - A plain add, if no other thread can reach the memory, or if this one has
//   just overwritten the address.
// - A sum of the thread's own, if a loop nest comes back to the same addresses
//   in each iteration, or scatters through an array. Pointers have no extents,
//   so the buffer grows with the span that the nest has reached. It is added to
//   the shadow after the nest. Should the nest read a shadow in that span, it
//   goes on without buffers. Reads of the thread's own memory are not watched,
//   so beside them only sums that cannot go there get a buffer.
// - A plain add, while the thread holds the pages that a stretch of the
//   innermost loop can reach. A stencil waits only at the edges of its rows.
// - The same for one element at a time.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_SUMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_SUMS_H

#include "../../Analysis/Hulls.h"
#include "EnzymeMLIR/Dialect/Ops.h"

namespace mlir::autodiff::openmp {

/// Makes the accumulations of `function`, which a region reaches, safe.
/// Unless it `isFinal`, another request will differentiate the result.
void shareSums(Operation *function, bool isFinal, bool remarks = false);

/// Reports a result of a region's reverse sweep that `emitTotal` cannot add.
LogicalResult checkTotals(Location loc, TypeRange adjoints);
LogicalResult refuseCapture(Location loc, Type type);

/// Adds one thread's result to those of the others. An i1 is a guard.
Value emitTotal(Emitter &b, Value total, Value adjoint);

/// The bytes of a load, store or accumulation of a shadow through a pointer.
Bytes bytesOf(Operation *access);

/// The one range of `accesses`, in all of `loop` or, if that is null, at the
/// insertion point. It has every address if the bounds may be wrong.
Hull emitRange(Emitter &b, scf::ForOp loop, ArrayRef<Operation *> accesses);

/// Gives the thread sums of its own for some of the `shared` accumulations of
/// `function`, and returns those.
SmallVector<Operation *> addOwnSums(Operation *function,
                                    const SetVector<Operation *> &shared);

} // namespace mlir::autodiff::openmp

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_SUMS_H
