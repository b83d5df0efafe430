// The parts of the analysis of Note [Reloads].

#ifndef ENZYMEMLIR_LIB_ANALYSIS_RELOADS_CHOICES_H
#define ENZYMEMLIR_LIB_ANALYSIS_RELOADS_CHOICES_H

#include "EnzymeMLIR/Analysis/Reloads.h"

namespace mlir::autodiff {

struct ReloadFacts {
  const Program &program;
  const PointsTo &pointsTo;
  const ActivityAnalysis &activity;
  const Overwrites &overwrites;
};

/// The loads that the tape would have to stand in for, each with the values
/// that it would save. This is an estimate, since only planning tells.
using NeededLoads = llvm::MapVector<Operation *, SmallVector<Value, 2>>;

/// With `mayTest`, also those that rely on a test at run time.
void chooseCopies(const ReloadFacts &facts, const NeededLoads &loads,
                  bool mayTest, Reloads &reloads);

void chooseUndoing(const ReloadFacts &facts, const NeededLoads &loads,
                   Operation *fused, Reloads &reloads);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_RELOADS_CHOICES_H
