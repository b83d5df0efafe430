// How the threads of a kernel may differ in a value.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_VARIANCE_H
#define ENZYMEMLIR_LIB_ANALYSIS_VARIANCE_H

#include "mlir/IR/Operation.h"

namespace mlir::autodiff {

/// What can make two evaluations of a value differ. None: it is *uniform*.
enum Variance : uint8_t {
  ByThreadX = 1 << 0,
  ByThreadY = 1 << 1,
  ByThreadZ = 1 << 2,
  ByBlock = 1 << 3,
  ByIteration = 1 << 4,
  ByMemory = 1 << 5,
  /// It comes from something that is not understood.
  ByUnknown = 1 << 6,
  ByThread = ByThreadX | ByThreadY | ByThreadZ,
  ByAnything = 0xff,
};

/// An op that reads an id or a size of the launch.
struct LaunchQuery {
  enum Kind : uint8_t { ThreadId, BlockId, BlockSize, GridSize, GlobalId };

  static std::optional<LaunchQuery> of(Operation *op);

  Kind kind;
  unsigned axis;
};

/// Whether the results of `op` depend on its operands alone.
bool isSameInAllThreads(Operation *op);

/// A set of `Variance`s, from all that `value` is made of. `known` is asked
/// first for each of those, which it may also replace.
unsigned traceVariance(Value value,
                       function_ref<std::optional<unsigned>(Value &)> known);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_VARIANCE_H
