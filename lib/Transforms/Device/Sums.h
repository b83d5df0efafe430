// The steps of --autodiff-choose-sums.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_SUMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_SUMS_H

#include "Owners.h"

#include "EnzymeMLIR/Dialect/Ops.h"

namespace mlir::autodiff {

//===----------------------------------------------------------------------===//
// Sums in registers
//===----------------------------------------------------------------------===//

/// The body of the outermost loop that can add up `sum` in a register; null if
/// none can. The sums in `owned` are not atomic.
Block *findLoopToLeave(const ArrayAccess &sum, const KernelAccesses &accesses,
                       const Owners &owners,
                       const DenseSet<Operation *> &owned);

/// Replaces `add` by a load, an add and a store.
void makePlain(AccumulateOp add);

/// Whether the address of `add` can be computed before `outer`.
bool hasAddressBefore(AccumulateOp add, Operation *outer);
void moveAddressBefore(AccumulateOp add, Operation *outer);

//===----------------------------------------------------------------------===//
// Sums over a warp
//===----------------------------------------------------------------------===//

/// Groups of neighbouring lanes that are likely to add to one address.
struct LaneGroups {
  unsigned width;
  /// The operands of the sum that must be compared to be sure.
  SmallVector<unsigned> doubtful = {};
};

std::optional<LaneGroups> findLaneGroups(const ArrayAccess &sum,
                                         KernelAccesses &accesses);

/// Has one lane of each group add for all, wherever a whole warp gets to `add`.
void sumOverLanes(AccumulateOp add, const LaneGroups &groups);

/// The first lane gets the sum of `term` over the `width` lanes that its warp
/// has. All of those must get here. `lane` and `width` are i64.
Value sumIntoFirstLane(Emitter &b, Value term, Value lane, Value width);

//===----------------------------------------------------------------------===//
// Sums over a block
//===----------------------------------------------------------------------===//

/// For a sum that whole warps could make. The sums in `owned` are not atomic.
bool paysToSumOverBlock(const ArrayAccess &sum, KernelAccesses &accesses,
                        const Owners &owners,
                        const DenseSet<Operation *> &owned);

/// Has the first thread of the block add for all.
void sumOverBlock(AccumulateOp add, SymbolTableCollection &symbols);

//===----------------------------------------------------------------------===//
// Stencils
//===----------------------------------------------------------------------===//

/// Note [Gathers]
/// In the reverse of a stencil, thread `i` adds to the addresses that belong to
/// the threads `i + k`, for a few constant `k`. Instead, thread `j` can work
/// out what each thread `j - k` would add, and add that itself. It reads the
/// seeds of other threads, so this is a kernel of its own, which runs before
/// the one that clears them and does all the rest.
using Shift = std::array<int64_t, numAxes>;

/// The `k` of each sum that is gathered. None is negative.
using Stencil = llvm::MapVector<Operation *, Shift>;

Stencil findStencil(KernelAccesses &accesses, const Owners &owners,
                    const DenseSet<Operation *> &owned, Conditions &conditions);

/// Adds that kernel to the module.
Operation *emitGatherKernel(KernelAccesses &accesses, const Stencil &stencil,
                            SymbolTableCollection &symbols);

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

/// Has the host launch a copy of `kernel` in its place unless `conditions`
/// hold, and returns that copy.
FunctionOpInterface addFallback(const DeviceKernel &kernel,
                                const Conditions &conditions,
                                SymbolTableCollection &symbols);

/// Has the host launch `first`, in the same way, before each launch of
/// `kernel`.
void launchBefore(const DeviceKernel &kernel, Operation *first);

/// Puts `copy` behind `original`, with `suffix` after its name.
void insertCopy(Operation *original, Operation *copy, StringRef suffix,
                SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_SUMS_H
