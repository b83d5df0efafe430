// What synthesis needs to know of parallel regions. See Note [Parallel
// regions].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_REGIONS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_REGIONS_H

#include "../../Rules/OpenMP/OpenMP.h"
#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff::openmp {

/// On an access: no other thread can reach its memory.
constexpr StringLiteral unsharedAttrName = "autodiff.unshared";

/// On an access: the memory that it reads is none of that.
constexpr StringLiteral onlySharedAttrName = "autodiff.only_shared";

/// On a primal op: its adjoint adds to shadows in a way of its own, as BLAS
/// does.
constexpr StringLiteral exclusiveAttrName = "autodiff.exclusive";

inline bool hasRegions(const Program &program) {
  return llvm::any_of(program.functions(), isRegion);
}

/// The regions of `module`, and the functions that they reach.
SetVector<Operation *> findRegionCode(ModuleOp module);

/// The same for the regions of `program`.
SetVector<Operation *> findRegionCode(const Program &program);

/// The barriers and turns that the reverse sweep would miss: they are not
/// involved, but a region that reaches them is.
SmallVector<Operation *> findMissedMeetings(const Derivation &derivation);

/// Reports what does not go together with regions, and gives their ops the
/// attributes above.
LogicalResult surveyRegions(const Derivation &derivation);

/// Rewrites the sweeps of regions among `functions`, the planned derivatives of
/// a request that another one differentiates.
LogicalResult makeOrdinary(ArrayRef<FunctionOpInterface> functions);

/// Emits what a request does first, once its globals have their shadows.
void emitPrologue(ForwardSweep &sweep);

/// Has `emit` emit the adjoint of `op`, with regard to the other threads.
void emitAmongThreads(Operation *op, Emitter &b, function_ref<void()> emit);

} // namespace mlir::autodiff::openmp

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_REGIONS_H
