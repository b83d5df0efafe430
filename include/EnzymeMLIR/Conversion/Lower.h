// Lowers shadow and tape ops to upstream dialects.

#ifndef ENZYMEMLIR_CONVERSION_LOWER_H
#define ENZYMEMLIR_CONVERSION_LOWER_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// On an `arena_new`: how many bytes it takes from the stack before the heap.
constexpr StringLiteral reserveAttrName = "autodiff.reserve";

enum class TapeStorage : uint8_t {
  /// Chunks that each thread keeps between calls.
  Pooled,
  /// One allocation for each tape, with typed accesses: slower, but code that
  /// can be differentiated again.
  Plain,
};

/// `functions` must include all that pass arenas or tapes to one another.
LogicalResult lowerAutodiffOps(ArrayRef<FunctionOpInterface> functions,
                               TapeStorage storage);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_CONVERSION_LOWER_H
