// Note [Replays]
// A thread has no room for the tape of a long loop. So the reverse of each
// iteration first runs again the ops that gave its record, barriers and
// shuffles included. They may read
// - memory that nothing changes afterwards, and
// - *scratch*: a variable of the thread or the block that each iteration fills
//   at the same places before it reads them, and that nothing else uses. Its
//   stores are run again too.
// What the loop carries comes from a stack of snapshots of constant size.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_REPLAYS_H
#define ENZYMEMLIR_LIB_ANALYSIS_REPLAYS_H

#include "mlir/Pass/AnalysisManager.h"

namespace mlir::autodiff {

/// On a load: nothing changes its memory afterwards. Unlike the mark `stable`,
/// it is also inside ops that have no derivative.
constexpr StringLiteral unchangedAttrName = "autodiff.unchanged";

/// On a load or a store of scratch: the number of the variable, and then the
/// depths of the loops that it is scratch for.
constexpr StringLiteral scratchAttrName = "autodiff.scratch";

/// On a load: a write through another argument may change its memory.
constexpr StringLiteral aliasedAttrName = "autodiff.aliased";

/// On a shared global: the kernel uses it only through its requests.
constexpr StringLiteral transientAttrName = "autodiff.transient";

/// Marks the ops of a device request, from which its sweeps copy the marks.
void markForReplay(AnalysisManager &analyses);

inline void dropReplayMarks(Operation *op) {
  for (StringRef name : {unchangedAttrName, scratchAttrName, aliasedAttrName})
    op->removeDiscardableAttr(name);
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_REPLAYS_H
