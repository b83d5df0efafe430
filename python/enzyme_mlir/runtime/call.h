// How NumPy and every framework call a compiled kernel.

#ifndef ENZYME_MLIR_RUNTIME_CALL_H
#define ENZYME_MLIR_RUNTIME_CALL_H

#include <stdint.h>

/// A contiguous array whose elements are aligned.
struct EnzymeBuffer {
  void *data;
  int64_t bytes;
};

struct EnzymeCall {
  const int64_t *sizes;
  int64_t sizeCount;
  /// The inputs, which are only read, and then the outputs, which are wholly
  /// written and overlap nothing. Their lengths are checked against the sizes.
  const EnzymeBuffer *buffers;
  int64_t bufferCount;
  void *tape;
};

/// Returns null, or a message that lasts until this thread's next call. The
/// library of a kernel exports `enzyme_mlir_run`. That of a recorder exports:
///
///   enzyme_mlir_record   as the kernel, and sets `tape`. The inputs must stay
///                        in place and unchanged while the tape lives.
///   enzyme_mlir_sweep    from seeds to gradients. Uses up `tape`.
///   enzyme_mlir_release  frees `tape`, and takes no sizes or buffers.
using EnzymeEntry = const char *(*)(EnzymeCall *);

#endif // ENZYME_MLIR_RUNTIME_CALL_H
