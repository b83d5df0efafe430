// What generated kernels are made of. It is differentiated with them.

#ifndef ENZYME_MLIR_RUNTIME_KERNEL_H
#define ENZYME_MLIR_RUNTIME_KERNEL_H

#include "guard.h"

#include <enzyme/enzyme.h>

extern "C" int dprintf(int file, const char *format, ...);

namespace enzyme_mlir {

using Size = int64_t;

/// Rounds down, as Python's `//` does.
inline Size divide(Size a, Size b) {
  return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : -1;
}

template <typename T>
void zero(T *to, Size count) {
  for (Size i = 0; i < count; ++i)
    to[i] = 0;
}

template <typename T>
void copy(T *__restrict to, const T *__restrict from, Size count) {
  for (Size i = 0; i < count; ++i)
    to[i] = from[i];
}

template <typename T>
T *orStop(T *memory) {
  if (!memory) {
    dprintf(2, "EnzymeMLIR: out of memory for a copy of an argument\n");
    __builtin_abort();
  }
  return memory;
}

/// An array that lasts as long as its scope. It is never null.
template <typename T>
struct Scratch {
  explicit Scratch(Size count)
      : data(orStop(static_cast<T *>(
            __builtin_malloc((count ? count : 1) * sizeof(T))))) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() { __builtin_free(data); }

  T *data;
};

/// A tape with the shadows that both of its sweeps must be given.
template <int Count>
struct Recording {
  Recording() = default;
  Recording(const Recording &) = delete;
  Recording &operator=(const Recording &) = delete;
  ~Recording() {
    for (void *shadow : shadows)
      __builtin_free(shadow);
  }

  /// Pages that stay zero until the sweep take no memory.
  template <typename T>
  T *makeShadow(int index, Size count) {
    shadows[index] = orStop(__builtin_calloc(count ? count : 1, sizeof(T)));
    return shadow<T>(index);
  }

  template <typename T>
  T *shadow(int index) {
    return static_cast<T *>(shadows[index]);
  }

  void *tape = nullptr;
  void *shadows[Count] = {};
};

/// As std::unique_ptr, whose header would double the time to compile a kernel.
template <typename T>
struct Owner {
  explicit Owner(void *object) : object(static_cast<T *>(object)) {}
  Owner(const Owner &) = delete;
  Owner &operator=(const Owner &) = delete;
  ~Owner() { delete object; }

  T *operator->() { return object; }
  T *release() {
    T *released = object;
    object = nullptr;
    return released;
  }

  T *object;
};

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_KERNEL_H
