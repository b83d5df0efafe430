// Pointer association, and the inquiries that read only descriptors. As models,
// these let a descriptor live in registers.

#include "Description.h"
#include "Elements.h"

/// Element `(i, j)` of an array of integers.
HELPER int64_t integerAt(const Descriptor *array, int i, int j, Form form) {
  int rank = rankOf(array, form);
  const char *element = (const char *)array->base +
                        i * strideOf(array, rank, 0) +
                        j * strideOf(array, rank, 1);
  switch (elementSizeOf(array, form)) {
  case 1:
    return *(const int8_t *)element;
  case 2:
    return *(const int16_t *)element;
  case 4:
    return *(const int32_t *)element;
  default:
    return *(const int64_t *)element;
  }
}

HELPER void setInteger(void *array, int kind, int i, int64_t value) {
  switch (kind) {
  case 1:
    ((int8_t *)array)[i] = value;
    return;
  case 2:
    ((int16_t *)array)[i] = value;
    return;
  case 4:
    ((int32_t *)array)[i] = value;
    return;
  case 8:
    ((int64_t *)array)[i] = value;
    return;
  default:
    ((__int128 *)array)[i] = value;
  }
}

INLINED MODEL("_FortranAPointerAssociateScalar", void, associateScalar,
              Descriptor *pointer, void *target) {
  pointer->base = target;
}

INLINED MODEL("_FortranAPointerAssociate", void, associate, Descriptor *pointer,
              const Descriptor *target, Form form, Form targetForm) {
  pointer->base = target->base;
  takeType(pointer, target, form, targetForm);
  EACH_DIMENSION(
      j, rankOf(target, targetForm),
      copyDimension(&pointer->dimensions[j], &target->dimensions[j]));
}

INLINED MODEL("_FortranAPointerAssociateLowerBounds", void, associateFrom,
              Descriptor *pointer, const Descriptor *target,
              const Descriptor *bounds, Form form, Form targetForm,
              Form boundsForm) {
  associate(pointer, target, form, targetForm);
  EACH_DIMENSION(j, rankOf(target, targetForm),
                 pointer->dimensions[j].lower =
                     integerAt(bounds, j, 0, boundsForm));
}

#define REMAPPING(name, isPolymorphic)                                         \
  INLINED MODEL("_FortranA" #name, void, fortran##name, Descriptor *pointer,   \
                const Descriptor *target, const Descriptor *bounds,            \
                const char *file, int line, Form form, Form targetForm,        \
                Form boundsForm) {                                             \
    int64_t step = target->dimensions[0].stride;                               \
    pointer->base = target->base;                                              \
    if (isPolymorphic)                                                         \
      takeType(pointer, target, form, targetForm);                             \
    EACH_DIMENSION(j, rankOf(pointer, form),                                   \
                   setBounds(&pointer->dimensions[j],                          \
                             integerAt(bounds, 0, j, boundsForm),              \
                             integerAt(bounds, 1, j, boundsForm)));            \
    setStrides(pointer, rankOf(pointer, form), step);                          \
  }

REMAPPING(PointerAssociateRemapping, true)
REMAPPING(PointerAssociateRemappingMonomorphic, false)

INLINED MODEL("_FortranAPointerIsAssociated", bool, isAssociated,
              const Descriptor *pointer) {
  return pointer->base;
}

INLINED MODEL("_FortranAPointerIsAssociatedWith", bool, isAssociatedWith,
              const Descriptor *pointer, const Descriptor *target, Form form,
              Form targetForm) {
  if (!target)
    return pointer->base;
  int rank = rankOf(pointer, form);
  if (!target->base || pointer->base != target->base ||
      rank != rankOf(target, targetForm))
    return false;
  bool isSame = pointer->elementSize == target->elementSize &&
                (target->elementSize > 0 || target->type == TypeDerived);
  EACH_DIMENSION(j, rank, const struct Dimension *own = &pointer->dimensions[j];
                 const struct Dimension *other = &target->dimensions[j];
                 isSame &=
                 (own->extent != 0) & (own->extent == other->extent) &
                 ((own->extent == 1) | (own->stride == other->stride)));
  return isSame;
}

INLINED MODEL("_FortranAIsContiguous", bool, isContiguous,
              const Descriptor *array, Form form) {
  return isDense(array, rankOf(array, form), elementSizeOf(array, form));
}

INLINED MODEL("_FortranAIsContiguousUpTo", bool, isContiguousUpTo,
              const Descriptor *array, int count, Form form) {
  int rank = rankOf(array, form);
  return isDense(array, count < rank ? count : rank,
                 elementSizeOf(array, form));
}

INLINED MODEL("_FortranAIsAssumedSize", bool, isAssumedSize,
              const Descriptor *array, Form form) {
  int rank = rankOf(array, form);
  return rank > 0 && array->dimensions[rank - 1].extent == -1;
}

/// `newLower` is 0 to keep the lower bounds, 1 for ones and 2 for zeros.
INLINED MODEL("_FortranACopyAndUpdateDescriptor", void, copyAndUpdate,
              Descriptor *to, const Descriptor *from, const void *type,
              uint8_t attribute, int newLower, Form toForm, Form form) {
  copyDescriptor(to, from, form);
  to->attribute = attribute;
  if (type) {
    to->type = TypeDerived;
    to->elementSize = ((const struct Description *)type)->size;
    *addendumOf(to, form) = type;
  }
  if (newLower)
    EACH_DIMENSION(j, rankOf(from, form),
                   to->dimensions[j].lower = newLower == 1);
}

INLINED MODEL("_FortranASize", int64_t, size, const Descriptor *array,
              const char *file, int line, Form form) {
  return countOf(array, rankOf(array, form));
}

/// Dimension `dim`, counted from 1. With a variable index, the analyses would
/// take it for any field.
HELPER void readDimension(struct Dimension *found, const Descriptor *array,
                          int dim, Form form) {
  int rank = rankOf(array, form);
  if (dim < 1 || dim > rank)
    stop("DIM is not a dimension of the array");
  EACH_DIMENSION(j, rank,
                 if (j + 1 == dim) copyDimension(found, &array->dimensions[j]));
}

INLINED MODEL("_FortranASizeDim", int64_t, sizeAlong, const Descriptor *array,
              int dim, const char *file, int line, Form form) {
  struct Dimension found;
  readDimension(&found, array, dim, form);
  return found.extent;
}

INLINED MODEL("_FortranALboundDim", int64_t, lowerBoundAlong,
              const Descriptor *array, int dim, const char *file, int line,
              Form form) {
  struct Dimension found;
  readDimension(&found, array, dim, form);
  return lowerBoundOf(&found);
}

#define INQUIRY(name, value)                                                   \
  INLINED MODEL("_FortranA" #name, void, fortran##name, void *result,          \
                const Descriptor *array, int kind, const char *file, int line, \
                Form resultForm, Form form) {                                  \
    EACH_DIMENSION(j, rankOf(array, form),                                     \
                   const struct Dimension *dimension = &array->dimensions[j];  \
                   setInteger(result, kind, j, value));                        \
  }

INQUIRY(Shape, dimension->extent)
INQUIRY(Lbound, lowerBoundOf(dimension))
INQUIRY(Ubound, lowerBoundOf(dimension) + dimension->extent - 1)
