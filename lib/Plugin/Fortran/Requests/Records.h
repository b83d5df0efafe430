// The descriptions of derived types, as Support.c reads them at run time.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_RECORDS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_RECORDS_H

#include <stdint.h>

/// The parts of Flang's module __fortran_type_info that are needed here.
struct Component {
  const char *name;
  int64_t nameLength, restOfName;
  uint8_t genre, category, kind, rank;
  int64_t offset, characterLength[2];
  const struct DerivedType *derived;
  int64_t restOfDerived[4], lengthValues[8];
  /// A lower and an upper bound for each dimension, each after a tag.
  const int64_t *bounds;
  int64_t rest[11];
};

struct DerivedType {
  int64_t bindingsAndName[11], size, parameters[17];
  const struct Component *components;
  int64_t componentFields[3], componentCount;
};

enum { DataGenre = 1, PointerGenre = 2 };

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_RECORDS_H
