// Copies, initializes and destroys the elements of arrays of any type.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_ELEMENTS_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_ELEMENTS_H

#include "Steps.h"
#include "Storage.h"

#include <string.h>

/// See Note [Steps].
void derivedStep(int step, Form form, const void *type, void *to,
                 const void *from) __asm__("autodiff.fortran.step");

/// Whether `step` does anything to any type of `form`. It becomes a constant.
bool hasStep(int step, Form form) __asm__("autodiff.fortran.has_step");

HELPER int characterSizeOf(int type) {
  return type == TypeCharacter1   ? 1
         : type == TypeCharacter2 ? 2
         : type == TypeCharacter4 ? 4
                                  : 0;
}

HELPER void copyText(char *to, int64_t toSize, const char *from,
                     int64_t fromSize, int width) {
  for (int64_t i = 0; i < toSize; ++i)
    to[i] = i < fromSize ? from[i] : i % width ? 0 : ' ';
}

#define COPY_AS(T, parts)                                                      \
  ((T *)to)[0] = ((const T *)from)[0];                                         \
  if (parts == 2)                                                              \
    ((T *)to)[1] = ((const T *)from)[1];                                       \
  return

/// Of the types that it does not name, the engine must infer what the bytes
/// are.
HELPER void copyIntrinsic(int type, void *to, int64_t toSize, const void *from,
                          int64_t fromSize) {
  switch (type) {
  case TypeReal4:
    COPY_AS(float, 1);
  case TypeReal8:
    COPY_AS(double, 1);
  case TypeReal10:
    COPY_AS(long double, 1);
  case TypeComplex4:
    COPY_AS(float, 2);
  case TypeComplex8:
    COPY_AS(double, 2);
  case TypeComplex10:
    COPY_AS(long double, 2);
  case TypeInteger1:
  case TypeLogical1:
    COPY_AS(int8_t, 1);
  case TypeInteger2:
  case TypeLogical2:
    COPY_AS(int16_t, 1);
  case TypeInteger4:
  case TypeLogical4:
    COPY_AS(int32_t, 1);
  case TypeInteger8:
  case TypeLogical8:
    COPY_AS(int64_t, 1);
  case TypeInteger16:
    COPY_AS(int64_t, 2);
  case TypeCharacter1:
  case TypeCharacter2:
  case TypeCharacter4:
    return copyText(to, toSize, from, fromSize, characterSizeOf(type));
  default:
    memmove(to, from, toSize);
  }
}

#define COPY_PARTS(T)                                                          \
  for (size_t i = 0; i < toSize / sizeof(T); ++i)                              \
  ((T *)to)[i] = ((const T *)from)[i]

/// For a type that shows only at run time, as that of a `class(*)` does.
HELPER void copyAnyIntrinsic(int type, void *to, int64_t toSize,
                             const void *from, int64_t fromSize) {
  int width = characterSizeOf(type);
  if (type == TypeReal8 || type == TypeComplex8)
    COPY_PARTS(double);
  else if (type == TypeReal4 || type == TypeComplex4)
    COPY_PARTS(float);
  else if (type == TypeReal10 || type == TypeComplex10)
    COPY_PARTS(long double);
  else if (type >= TypeReal2 && type <= TypeComplex16)
    stop("a class(*) may hold reals of kind 4, 8 or 10 only; convert this one");
  else
    copyText(to, toSize, from, fromSize, width ? width : 1);
}

HELPER void stepElement(int step, Form form, const void *type, void *to,
                        int64_t toSize, const void *from, int64_t fromSize) {
  if (mayBeDerived(form))
    derivedStep(step, form, type, to, from);
  else if (step <= AssignDefinedStep)
    copyIntrinsic(staticTypeOf(form), to, toSize, from, fromSize);
}

HELPER int64_t extentOf(const Descriptor *array, int rank, int j) {
  return j < rank ? array->dimensions[j].extent : 1;
}

HELPER int64_t strideOf(const Descriptor *array, int rank, int j) {
  return j < rank ? array->dimensions[j].stride : 0;
}

/// The first element of plane `k`, counted over all dimensions but two.
HELPER char *planeOf(const Descriptor *array, int rank, int64_t k) {
  char *plane = array->base;
  EACH_DIMENSION(j, rank - 2,
                 const struct Dimension *outer = &array->dimensions[j + 2];
                 bool isLast = j + 3 == rank;
                 plane += (isLast ? k : k % outer->extent) * outer->stride;
                 if (!isLast) k /= outer->extent);
  return plane;
}

/// Applies `step` to all elements of `to`, and those of `from`, which has its
/// shape or else rank 0. The elements of both are those of `form`.
HELPER void stepStrided(int step, Form form, const Descriptor *to, int rank,
                        const Descriptor *from, int fromRank,
                        const void *type) {
  int64_t toSize = to->elementSize, fromSize = from->elementSize;
  int64_t rows = extentOf(to, rank, 0), columns = extentOf(to, rank, 1);
  int64_t toRow = strideOf(to, rank, 0), toColumn = strideOf(to, rank, 1);
  int64_t fromRow = strideOf(from, fromRank, 0);
  int64_t fromColumn = strideOf(from, fromRank, 1);
  int64_t planes = 1;
  int code = to->type;
  EACH_DIMENSION(j, rank - 2, planes *= to->dimensions[j + 2].extent);
  for (int64_t k = 0; k < planes; ++k) {
    char *target = planeOf(to, rank, k);
    const char *source = planeOf(from, fromRank, k);
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = 0; i < rows; ++i) {
        char *element = target + j * toColumn + i * toRow;
        const char *value = source + j * fromColumn + i * fromRow;
        if (staticTypeOf(form) || type)
          stepElement(step, form, type, element, toSize, value, fromSize);
        else if (step <= AssignDefinedStep)
          copyAnyIntrinsic(code, element, toSize, value, fromSize);
        if (rank < 1)
          break;
      }
      if (rank < 2)
        break;
    }
    if (rank < 3)
      break;
  }
}

/// Applies `step` to `count` elements in a row. `fromStep` may be zero.
HELPER void stepDense(int step, Form form, const void *type, char *to,
                      int64_t size, const char *from, int64_t fromStep,
                      int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    stepElement(step, form, type, to + i * size, size, from + i * fromStep,
                size);
}

/// Copies or assigns the elements, which do not overlap.
HELPER void moveElements(int step, const Descriptor *to, const Descriptor *from,
                         Form toForm, Form fromForm) {
  Form form = orElementsOf(toForm, fromForm);
  int rank = rankOf(to, toForm), fromRank = rankOf(from, fromForm);
  int64_t size = sizeOfType(staticTypeOf(form));
  if (size && rank > 0 && isDense(to, rank, size) &&
      isDense(from, fromRank, size))
    stepDense(step, form, NULL, to->base, size, from->base, fromRank ? size : 0,
              countOf(to, rank));
  else
    stepStrided(step, form, to, rank, from, fromRank,
                derivedTypeOf(to, toForm));
}

/// Applies a step that takes one element to each.
HELPER void stepEach(int step, const Descriptor *array, Form form) {
  if (!mayBeDerived(form) || !hasStep(step, form))
    return;
  const void *type = derivedTypeOf(array, form);
  if (staticTypeOf(form) == TypeDerived || type)
    stepStrided(step, form, array, rankOf(array, form), array, 0, type);
}

HELPER void finalize(const Descriptor *array, Form form) {
  if (!mayBeDerived(form) || !hasStep(FinalizeStep, form))
    return;
  const void *type = derivedTypeOf(array, form);
  if (staticTypeOf(form) == TypeDerived || type)
    derivedStep(FinalizeStep, form, type, (void *)array, NULL);
}

/// Frees the elements and all that they own, without finalizing anything.
HELPER void release(Descriptor *array, Form form) {
  stepEach(DestroyStep, array, form);
  free(array->base);
  array->base = NULL;
}

/// Makes `copy` a new dense array like `from`, whose elements get `step`.
HELPER void clone(int step, Descriptor *copy, const Descriptor *from,
                  Form form) {
  copyDescriptor(copy, from, form);
  copy->attribute = IsAllocatable;
  allocateElements(copy, form);
  if (step != CopyStep)
    stepEach(InitializeStep, copy, form);
  int rank = rankOf(from, form);
  stepStrided(step, form, copy, rank, from, rank, derivedTypeOf(from, form));
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_ELEMENTS_H
