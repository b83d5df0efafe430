// The steps that lower and restore structured ops. See Note [Origins].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_STRUCTURE_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_STRUCTURE_H

#include "Origin.h"

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/IR/AffineMap.h"

namespace mlir::scf {
class ForOp;
} // namespace mlir::scf

namespace mlir::autodiff {

/// On an scf.parallel: the hardware that each dimension is mapped to.
constexpr StringLiteral mappingAttrName = "mapping";

/// The least or the greatest result of `map`, in arith ops.
Value emitExtreme(Emitter &b, AffineMap map, ValueRange operands, bool isMin);

/// Lowers `op` if it is an affine op other than a loop.
void lowerAffineOp(Operation *op);

/// Moves the allocations of tapes out of `nest`, where their sizes have limits.
void hoistTapes(scf::ForOp nest);

/// Leaves a parallel origin only on those loops of `function` that do not race.
/// Returns whether there was any to check.
bool checkParallelLoops(Operation *function, bool remarks);

/// Turns `loop`, and the further dimensions of its origin inside it, into one
/// parallel op. Returns that, or null if it has left the loop as it was.
Operation *restoreParallel(scf::ForOp loop);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_STRUCTURE_H
