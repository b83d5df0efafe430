// When, and roughly how often, the ops of a request run.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_RELOADS_TIMELINE_H
#define ENZYMEMLIR_LIB_ANALYSIS_RELOADS_TIMELINE_H

#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

class Timeline {
public:
  explicit Timeline(const Program &program);

  /// Whether each run of `op` comes before all those of `other`.
  bool isBefore(Operation *op, Operation *other) const {
    return times.lookup(op).last < times.lookup(other).first;
  }

  /// A loop of unknown length is taken to run this often.
  static constexpr double usualCount = 16;

  double frequency(Operation *op) const { return times.lookup(op).frequency; }

private:
  /// The steps are the ops of the entry function that run at most once.
  struct Time {
    size_t first = std::numeric_limits<size_t>::max();
    size_t last = 0;
    double frequency = 0;

    /// Says whether that was a change.
    bool join(const Time &other);
  };

  void addSteps(Block &block);
  void add(Operation *op, Time time);

  const Program &program;
  DenseMap<Operation *, Time> times;
  llvm::SetVector<Operation *> pending;
  size_t steps = 0;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_RELOADS_TIMELINE_H
