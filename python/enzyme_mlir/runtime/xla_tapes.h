// The tapes between a call and its gradient, within one run of an XLA program.
//
// XLA tells nobody when a buffer dies or a run ends. So a call leaves only a
// number, and the sweep must manage without the tape. That lets this table drop
// any tape which looks abandoned.

#ifndef ENZYME_MLIR_RUNTIME_XLA_TAPES_H
#define ENZYME_MLIR_RUNTIME_XLA_TAPES_H

#include "bridge.h"

#include <list>
#include <mutex>
#include <vector>

namespace enzyme_mlir {

/// Its `release` also tells kernels apart.
struct Tape : OwnedTape {
  using OwnedTape::OwnedTape;

  /// The sweep reads the inputs where they were.
  std::vector<void *> inputs;
  int64_t run = 0;
  uint64_t number = 0;
  /// The buffer that holds the number until the sweep.
  uint64_t *ticket = nullptr;
};

/// Tapes move between lists, so that none is freed under the lock.
using TapeList = std::list<Tape>;

class TapeTable {
public:
  /// Takes the one tape in `made`, and writes its number to its ticket.
  void add(TapeList &made) {
    Tape &tape = made.front();
    // An earlier run has failed, or XLA has removed a sweep as dead code.
    take([&](const Tape &old) {
      return old.ticket == tape.ticket ||
             (old.release == tape.release && old.run != tape.run);
    });
    std::lock_guard<std::mutex> lock(mutex);
    *tape.ticket = tape.number = ++count;
    live.splice(live.end(), made);
  }

  template <typename Predicate>
  TapeList take(Predicate isWanted) {
    TapeList taken;
    std::lock_guard<std::mutex> lock(mutex);
    for (auto next = live.begin(); next != live.end();)
      if (auto tape = next++; isWanted(*tape))
        taken.splice(taken.end(), live, tape);
    return taken;
  }

private:
  std::mutex mutex;
  TapeList live;
  uint64_t count = 0;
};

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_XLA_TAPES_H
