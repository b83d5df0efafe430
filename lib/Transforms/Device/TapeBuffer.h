// Note [Tape buffers]
// Each field of a record takes one *slot*, or several if it is wide. The buffer
// holds slot 0 of all threads, then slot 1, and so on. So the lanes of a warp
// access neighbouring words, and threads whose tapes differ in length never
// meet. A tape is the address of its first slot. Slots have one size for all
// requests, since threads that share a buffer may be in different ones.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_TAPEBUFFER_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_TAPEBUFFER_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// On a parameter of a function that holds device requests: the buffer for
/// their tapes. It is a `memref<?xi8>`, or a pointer that an i64 follows.
constexpr StringLiteral tapeBufferAttrName = "autodiff.tape_buffer";

constexpr int64_t tapeSlotBytes = 4;

/// The tapes of one request.
struct RequestTapes {
  /// Nothing if a field cannot be stored.
  static std::optional<RequestTapes> find(FunctionOpInterface request,
                                          SymbolTableCollection &symbols);

  /// Of one record of `start`.
  static int64_t slotsOf(Operation *start);

  /// The loops and branches around `start` in which its storage adds up.
  static SmallVector<Operation *> nestOf(Operation *start);

  bool startsInCallee() const;
  bool fitStack() const;

  /// The function of the request, and then the sweeps that it reaches.
  llvm::SetVector<Operation *> functions = {};
  SmallVector<Operation *> calls = {};
  /// Each `tape_new` and `pack`.
  SmallVector<Operation *> starts = {};
};

/// The request gets the address of the buffer and its bytes as two more
/// parameters. If that is too little, it stops and gives `advice`.
void moveToBuffer(const RequestTapes &tapes, StringRef advice);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_TAPEBUFFER_H
