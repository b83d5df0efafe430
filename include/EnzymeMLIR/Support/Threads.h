// What the threads of a kernel share, in the gpu dialect and in NVVM alike.

#ifndef ENZYMEMLIR_SUPPORT_THREADS_H
#define ENZYMEMLIR_SUPPORT_THREADS_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

constexpr int64_t warpSize = 32, maxBlockThreads = 1024;

/// On a shared global, the name of the shadow that its requests take in turn.
constexpr StringLiteral sharedShadowAttrName = "autodiff.shared_shadow";

/// The address spaces, with the numbers that NVVM gives them.
enum class Space : uint8_t { Generic = 0, Global = 1, Shared = 3, Private = 5 };

/// That of a pointer or a memref; `Generic` for anything else.
Space spaceOf(Type type);

/// How an op orders the accesses of different threads.
enum class Sync : uint8_t {
  None,
  /// All threads of the block wait at this very op.
  Block,
  /// Some threads wait for each other, perhaps at different ops.
  Loose,
};
Sync syncOf(Operation *op);

/// The name of an NVVM op or intrinsic without its prefix; or else empty.
StringRef nvvmName(Operation *op);

/// Calls the intrinsic "llvm.nvvm." `name`. `result` may be null.
Value emitNVVM(Emitter &b, const Twine &name, Type result,
               ValueRange operands = {});

/// Waits for all threads of the block.
void emitBarrier(Emitter &b);

/// The number of a thread, with x changing fastest, and how many there are.
/// Both are i64.
struct ThreadPlace {
  Value index, count;
};
ThreadPlace emitPlaceInBlock(Emitter &b);
ThreadPlace emitPlaceInGrid(Emitter &b);

/// Shares [0, count) out among the threads of the block. The index is an i64.
void emitBlockLoop(Emitter &b, int64_t count, function_ref<void(Value)> body);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_THREADS_H
