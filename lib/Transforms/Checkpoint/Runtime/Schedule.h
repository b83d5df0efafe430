// Decides before which steps snapshots are taken.

#ifndef ENZYMEMLIR_CHECKPOINT_SCHEDULE_H
#define ENZYMEMLIR_CHECKPOINT_SCHEDULE_H

#include "Heap.h"

typedef struct {
  /// The step that starts from it.
  size_t step;
  /// In the online schedule, how long it is worth keeping.
  size_t level;
  size_t primalBytes, shadowBytes;
  HeapClock clock;
  size_t logPosition;
  /// The carried values, then primal memory, then shadow memory.
  Buffer contents;
} Snapshot;

/// How far to advance from a snapshot before taking the next, so that `steps`
/// steps are reversed in the fewest runs. `snapshots` counts the first too.
///
/// With s snapshots and r runs of each step, reach(s, r) = C(s + r, s) steps
/// can be reversed (Griewank and Walther). For the least r that is enough, a
/// split is optimal if it leaves at most reach(s, r - 1) steps before it, and
/// at least reach(s - 1, r - 1) after it, and one of the two bounds is met.
static inline size_t binomialSplit(size_t steps, size_t snapshots) {
  if (snapshots < 2 || steps < 2)
    return steps - 1;
  snapshots = least(snapshots, steps);
  size_t shorter = 0, reach = 1;
  for (size_t runs = 1;; ++runs) {
    size_t longer;
    if (__builtin_mul_overflow(reach, snapshots + runs, &longer) ||
        longer / runs >= steps)
      return least(reach, steps - (reach - shorter));
    shorter = reach;
    reach = longer / runs;
  }
}

/// For a loop of unknown length (Wang, Moin and Iaccarino): the index of the
/// latest snapshot that a later one outranks, or zero if there is none. `level`
/// is that of the present state.
static inline size_t findDispensable(const Snapshot *snapshots, size_t count,
                                     size_t level) {
  size_t index = count - 1;
  for (; index != 0 && snapshots[index].level >= level; --index)
    level = snapshots[index].level;
  return index;
}

#endif // ENZYMEMLIR_CHECKPOINT_SCHEDULE_H
