// Note [Tiles]
// A kernel often loops over tiles: its threads fill some shared memory, wait,
// use it, and wait again. A tape would hold every tile once for each thread. So
// such a loop is fused with its reverse, which then finds the tile in place.
//
// No adjoint passes between iterations if each fills the same places before any
// thread reads them, and no code outside the loop uses the tile.
//
// Whether the loops merge is known only after the tape has been planned, and so
// after those loads have been left off it. They carry a mark, which fusion
// takes off. A mark that is still there at the lowering is an error.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_TILES_H
#define ENZYMEMLIR_LIB_ANALYSIS_TILES_H

#include "mlir/Pass/AnalysisManager.h"

namespace mlir::autodiff {

constexpr StringLiteral awaitsFusionAttrName = "autodiff.awaits_fusion";

/// If the loop `fused` has barriers, those of its loads that the reverse of the
/// same iteration can repeat. `analyses` are those of the request.
SmallVector<Operation *> findTileLoads(AnalysisManager &analyses,
                                       Operation *fused);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_TILES_H
