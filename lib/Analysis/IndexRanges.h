// Compares the addresses that two accesses take as a counted loop runs.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_INDEXRANGES_H
#define ENZYMEMLIR_LIB_ANALYSIS_INDEXRANGES_H

#include "EnzymeMLIR/Analysis/Program.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::autodiff {

/// Whether `store` surely leaves alone what `load` has read, for the rest of
/// this run of `loop`. Both are nested in `loop`.
bool missesEarlierLoad(const Program &program, LoopLikeOpInterface loop,
                       Operation *load, Operation *store);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_INDEXRANGES_H
