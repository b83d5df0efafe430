// Which remainders an integer may leave.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_RESIDUES_H
#define ENZYMEMLIR_LIB_ANALYSIS_RESIDUES_H

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

/// The values that integers of 64 bits may take, unless they wrap. One that has
/// no entry may take any.
DenseMap<Value, Offsets> findResidues(const Program &program);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_RESIDUES_H
