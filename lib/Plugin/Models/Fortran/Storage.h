// Copies descriptors, and allocates what they describe.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_STORAGE_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_STORAGE_H

#include "Descriptor.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Descriptor Descriptor;

/// Declares `name`, the address of a descriptor with room for any rank.
#define LOCAL_DESCRIPTOR(name)                                                 \
  int64_t name##Room[3 + 3 * MaxRank + 2];                                     \
  Descriptor *name = (Descriptor *)name##Room

_Noreturn HELPER void stop(const char *message) {
  dprintf(2, "fatal Fortran runtime error in a derivative: %s\n", message);
  abort();
}

/// `form`, for an array of another rank.
HELPER Form withRank(Form form, int rank) {
  return (form & ~(Form)FormRankMask) | (rank + 1);
}

/// The rank of `form`, with the elements of `other`.
HELPER Form withElements(Form form, Form other) {
  return (form & FormRankMask) | (other & ~(Form)FormRankMask);
}

HELPER bool mayBeDerived(Form form) {
  return form == 0 || form >> FormFamilyShift != 0;
}

/// `form`, completed from that of a descriptor with the same elements.
HELPER Form orElementsOf(Form form, Form other) {
  return staticTypeOf(form) || !staticTypeOf(other) ? form
                                                    : withElements(form, other);
}

HELPER bool hasAddendum(const Descriptor *array, Form form) {
  return form >> FormFamilyShift != 0 || (form == 0 && array->extra & 1);
}

HELPER const void **addendumOf(const Descriptor *array, Form form) {
  return (const void **)&array->dimensions[rankOf(array, form)];
}

/// Null if its type is intrinsic.
HELPER const void *derivedTypeOf(const Descriptor *array, Form form) {
  if (staticTypeOf(form) == TypeDerived)
    return *addendumOf(array, form);
  return hasAddendum(array, form) && array->type == TypeDerived
             ? *addendumOf(array, form)
             : NULL;
}

HELPER void setDerivedType(Descriptor *array, const void *type, Form form) {
  if (hasAddendum(array, form))
    *addendumOf(array, form) = type;
}

/// The size of an element of a type without a length, or else 0.
HELPER int64_t sizeOfType(int type) {
  if (type >= TypeInteger1 && type <= TypeInteger16)
    return 1 << (type - TypeInteger1);
  if (type >= TypeLogical2 && type <= TypeLogical8)
    return 2 << (type - TypeLogical2);
  if (type >= TypeReal4 && type <= TypeReal10)
    return 4 << (type - TypeReal4);
  if (type >= TypeComplex4 && type <= TypeComplex10)
    return 8 << (type - TypeComplex4);
  return type == TypeLogical1;
}

HELPER int64_t elementSizeOf(const Descriptor *array, Form form) {
  int64_t known = sizeOfType(staticTypeOf(form));
  return known ? known : array->elementSize;
}

/// Gives `to` the type and the length of the elements of `from`.
HELPER void takeType(Descriptor *to, const Descriptor *from, Form toForm,
                     Form fromForm) {
  to->elementSize = elementSizeOf(from, fromForm);
  to->type = typeOf(from, fromForm);
  setDerivedType(to, derivedTypeOf(from, fromForm), toForm);
}

HELPER void copyDimension(struct Dimension *to, const struct Dimension *from) {
  to->lower = from->lower;
  to->extent = from->extent;
  to->stride = from->stride;
}

/// `to` needs room for all that `from` has.
HELPER void copyDescriptor(Descriptor *to, const Descriptor *from, Form form) {
  int rank = rankOf(from, form);
  to->base = from->base;
  to->elementSize = from->elementSize;
  to->version = DescriptorVersion;
  to->rank = rank;
  to->type = from->type;
  to->attribute = from->attribute;
  to->extra = from->extra;
  EACH_DIMENSION(j, rank,
                 copyDimension(&to->dimensions[j], &from->dimensions[j]));
  if (hasAddendum(from, form))
    *addendumOf(to, form) = *addendumOf(from, form);
}

/// Makes `array` a pointer or an allocatable without a target.
HELPER void establish(Descriptor *array, int attribute, int type, int64_t size,
                      int rank, const void *derived, Form form) {
  array->base = NULL;
  array->elementSize = size;
  array->version = DescriptorVersion;
  array->rank = rank;
  array->type = type;
  array->attribute = attribute;
  array->extra = form >> FormFamilyShift != 0 || derived;
  EACH_DIMENSION(
      j, rank,
      copyDimension(&array->dimensions[j], &(struct Dimension){1, 0, size}));
  setDerivedType(array, derived, form);
}

HELPER void setBounds(struct Dimension *dimension, int64_t lower,
                      int64_t upper) {
  dimension->lower = upper < lower ? 1 : lower;
  dimension->extent = upper < lower ? 0 : upper - lower + 1;
}

HELPER int64_t lowerBoundOf(const struct Dimension *dimension) {
  return dimension->extent == 0 ? 1 : dimension->lower;
}

HELPER void takeBounds(Descriptor *to, const Descriptor *from, int rank) {
  EACH_DIMENSION(j, rank,
                 to->dimensions[j].lower = lowerBoundOf(&from->dimensions[j]);
                 to->dimensions[j].extent = from->dimensions[j].extent);
}

/// Lays out the elements `step` bytes apart. Returns the bytes that they span.
HELPER int64_t setStrides(Descriptor *array, int rank, int64_t step) {
  EACH_DIMENSION(j, rank, array->dimensions[j].stride = step;
                 step *= array->dimensions[j].extent);
  return step;
}

/// An array without elements is allocated too.
HELPER void allocateElements(Descriptor *array, Form form) {
  int64_t bytes =
      setStrides(array, rankOf(array, form), elementSizeOf(array, form));
  array->base = malloc(bytes > 0 ? bytes : 1);
}

/// Whether the first `rank` dimensions leave no gaps.
HELPER bool isDense(const Descriptor *array, int rank, int64_t size) {
  bool dense = true;
  EACH_DIMENSION(j, rank,
                 dense &= (array->dimensions[j].stride == size) |
                          (array->dimensions[j].extent == 1);
                 size *= array->dimensions[j].extent);
  return dense | (size == 0);
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_STORAGE_H
