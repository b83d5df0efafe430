// The parts of Flang's description of a derived type that models read. Their
// layout is that of its module __fortran_type_info.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTION_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTION_H

#include "Descriptor.h"

struct ComponentDescription {
  char unread[56];
  const struct Description *type;
};

struct Description {
  char unread0[88];
  int64_t size;
  char unread1[136];
  /// The parent comes first.
  const struct ComponentDescription *components;
  char unread2[188];
  bool hasParent;
};

HELPER bool extends(const struct Description *type,
                    const struct Description *ancestor) {
  while (type && type != ancestor)
    type = type->hasParent ? type->components->type : NULL;
  return type;
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_DESCRIPTION_H
