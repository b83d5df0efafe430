// Flang's descriptor of an array, a pointer or a polymorphic value, as the
// models of its runtime library see it.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTOR_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTOR_H

#include "../Model.h"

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

enum { DescriptorVersion = 20240719, MaxRank = 15 };
enum { IsPointer = 1, IsAllocatable = 2 };

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTOR_H
