// Flang's descriptor of an array, a pointer or a polymorphic value, as the
// models of its runtime library see it.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTOR_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTOR_H

#include "../Model.h"

#include "Form.h"

#include <stdint.h>

struct Dimension {
  int64_t lower, extent;
  /// In bytes. It may be negative.
  int64_t stride;
};

struct Descriptor {
  void *base;
  int64_t elementSize;
  int32_t version;
  uint8_t rank;
  /// A `CFI_type_t` of ISO_Fortran_binding.h.
  int8_t type;
  uint8_t attribute;
  /// Bit 0 says that the address of a derived type follows the dimensions.
  uint8_t extra;
  struct Dimension dimensions[];
};

/// For a function that is inlined wherever an `INLINED` model is, and so sees
/// the same constants.
#define HELPER INLINED static inline __attribute__((unused))

HELPER int rankOf(const struct Descriptor *array, Form form) {
  int known = form & FormRankMask;
  return known ? known - 1 : array->rank;
}

/// Zero if the type is known only at run time.
HELPER int staticTypeOf(Form form) { return (int8_t)(form >> FormTypeShift); }

HELPER int typeOf(const struct Descriptor *array, Form form) {
  return staticTypeOf(form) ? staticTypeOf(form) : array->type;
}

#define IN_DIMENSION(k, j, rank, ...)                                          \
  if (k < (rank)) {                                                            \
    const int j = k;                                                           \
    __VA_ARGS__;                                                               \
  }
#define IN_DIMENSIONS(k, ...)                                                  \
  IN_DIMENSION(k, __VA_ARGS__)                                                 \
  IN_DIMENSION(k + 1, __VA_ARGS__) IN_DIMENSION(k + 2, __VA_ARGS__)

/// Runs a statement for each `j` below `rank`. Unlike a loop, it leaves
/// straight code as soon as the rank is known.
#define EACH_DIMENSION(...)                                                    \
  do {                                                                         \
    IN_DIMENSIONS(0, __VA_ARGS__)                                              \
    IN_DIMENSIONS(3, __VA_ARGS__)                                              \
    IN_DIMENSIONS(6, __VA_ARGS__)                                              \
    IN_DIMENSIONS(9, __VA_ARGS__)                                              \
    IN_DIMENSIONS(12, __VA_ARGS__)                                             \
  } while (0)

HELPER int64_t countOf(const struct Descriptor *array, int rank) {
  int64_t count = 1;
  EACH_DIMENSION(j, rank, count *= array->dimensions[j].extent);
  return count;
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTOR_H
