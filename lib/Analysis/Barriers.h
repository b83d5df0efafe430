// Where the threads of a device request wait for each other.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_BARRIERS_H
#define ENZYMEMLIR_LIB_ANALYSIS_BARRIERS_H

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"

namespace mlir::autodiff {

/// The barriers in `root`, and in the functions that it reaches.
SmallVector<Operation *> barriersUnder(Operation *root, const Program &program);

/// Whether `op` stores, or takes part in something with other threads.
inline bool hasEffectOnDevice(Operation *op, const Behavior &behavior) {
  return behavior.kind == Behavior::Kind::Store ||
         behavior.kind == Behavior::Kind::Arrays || syncOf(op) != Sync::None;
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_BARRIERS_H
