// The code that a Fortran request runs around its derivative: checks of
// shadows, and copies of sections. It is linked into the user's module as
// bitcode. Each `place` starts a message, and names the argument.

#include "../../Models/Fortran/Descriptor.h"
#include "Checks.h"
#include "Records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(Result, name, ...)                                              \
  Result name(__VA_ARGS__) __asm__("enzyme.fortran." #name);                   \
  Result name(__VA_ARGS__)

typedef const struct Descriptor *Array;

EXPORT(_Noreturn void, stop, const char *place, const char *problem) {
  dprintf(2, "%s%s\n", place, problem);
  abort();
}

/// Negative for an assumed size.
EXPORT(int64_t, count, Array array) {
  int64_t product = array && array->base;
  for (int j = 0; product && j < array->rank; ++j)
    product *= array->dimensions[j].extent;
  return product;
}

EXPORT(int64_t, bytes, Array array) {
  return array ? count(array) * array->elementSize : 0;
}

EXPORT(const struct DerivedType *, derivedType, Array array) {
  const void *addendum = array ? &array->dimensions[array->rank] : NULL;
  return array && (array->extra & 1)
             ? *(const struct DerivedType *const *)addendum
             : NULL;
}

/// Of element `index`, counted in array element order.
static int64_t offsetOf(Array array, int64_t index) {
  int64_t offset = 0;
  for (int j = 0; j < array->rank; ++j) {
    offset += index % array->dimensions[j].extent * array->dimensions[j].stride;
    index /= array->dimensions[j].extent;
  }
  return offset;
}

static char *elementOf(Array array, int64_t index) {
  return (char *)array->base + offsetOf(array, index);
}

static bool isContiguous(Array array) {
  int64_t stride = array->elementSize;
  for (int j = 0; j < array->rank; ++j) {
    if (array->dimensions[j].extent != 1 &&
        array->dimensions[j].stride != stride)
      return count(array) <= 0;
    stride *= array->dimensions[j].extent;
  }
  return true;
}

EXPORT(void, expectPresent, Array array, const char *place) {
  if (!array)
    stop(place, " is not allocated, not associated or absent, and is not "
                "optional; give it memory before the request");
}

EXPORT(void, expectRank, Array array, int64_t rank, const char *place) {
  if (array && array->rank != rank)
    stop(place, " is given with another rank than it is declared with");
}

EXPORT(void, expectContiguous, Array array, const char *place) {
  if (array && (!isContiguous(array) || count(array) < 0))
    stop(place, " is not contiguous; name the whole array");
}

EXPORT(void, expectCount, Array array, int64_t declared, const char *place) {
  if (array && count(array) >= 0 && count(array) < declared)
    stop(place, " is declared with more elements than it is given; pass an "
                "array of that size");
}

EXPORT(void, expectBytes, Array array, int64_t needed, const char *place) {
  if (needed >= 0 && bytes(array) != needed)
    stop(place, " has a shadow, tangent or seed of the wrong size; give it the "
                "same shape, with one more dimension for several directions");
}

static int64_t countOfData(const struct Component *component) {
  int64_t product = 1;
  for (int j = 0; j < component->rank; ++j) {
    int64_t extent =
        component->bounds[4 * j + 3] - component->bounds[4 * j + 1];
    product *= extent < 0 ? 0 : extent + 1;
  }
  return product;
}

/// Whether values of `type` lead to other memory.
static bool holdsDescriptors(const struct DerivedType *type) {
  for (int64_t k = 0; type && k < type->componentCount; ++k)
    if (type->components[k].genre != DataGenre ||
        holdsDescriptors(type->components[k].derived))
      return true;
  return false;
}

static const char *findMisfit(Array value, Array shadow, int strictness) {
  bool hasValue = value && value->base, hasShadow = shadow && shadow->base;
  if (hasValue && !hasShadow)
    return " has memory, but its shadow is not allocated or associated; give "
           "the shadow the same shape, and zeros";
  if (!hasValue)
    return hasShadow && strictness == SameStatus
               ? " is not allocated, but its shadow is; deallocate the shadow"
               : NULL;
  if (value->elementSize != shadow->elementSize ||
      value->type != shadow->type || derivedType(value) != derivedType(shadow))
    return " has a shadow of another type, kind or length; give both the same";
  if (strictness == LargeEnough &&
      (value->rank != shadow->rank || value->rank < 2))
    return value->rank > 0 && shadow->rank > 0 && count(shadow) >= 0 &&
                   count(shadow) < count(value)
               ? " has a shadow with fewer elements; give both the same shape"
               : NULL;
  if (value->rank != shadow->rank)
    return " has a shadow of another rank; give both the same shape";
  for (int j = 0; j < value->rank; ++j) {
    struct Dimension own = value->dimensions[j], other = shadow->dimensions[j];
    if (own.extent != other.extent && own.extent >= 0 && other.extent >= 0)
      return " has a shadow of another shape; give both the same";
    if (strictness >= SameStrides && own.stride != other.stride &&
        own.extent > 1 && count(value) > 0)
      return " has a shadow with other strides; take the same section of two "
             "arrays of the same shape";
  }
  return NULL;
}

static bool holdsFloats(Array array) {
  return array->type == TypeDerived ||
         (array->type >= TypeReal2 && array->type <= TypeComplex16);
}

static bool isShared(Array value, Array shadow) {
  return count(value) > 0 && value->base == shadow->base && holdsFloats(value);
}

EXPORT(int64_t, haveSameStrides, Array value, Array shadow) {
  return !findMisfit(value, shadow, SameStrides);
}

static void checkElements(Array value, Array shadow, bool mayShare,
                          const char *place);

/// A pointer may dangle, so its target is not looked at.
EXPORT(void, checkRecord, const struct DerivedType *type, const char *value,
       const char *shadow, int64_t mayShare, const char *place) {
  for (int64_t k = 0; value && shadow && k < type->componentCount; ++k) {
    const struct Component *part = &type->components[k];
    const char *own = value + part->offset, *other = shadow + part->offset;
    if (part->genre == DataGenre) {
      for (int64_t i = 0;
           holdsDescriptors(part->derived) && i < countOfData(part); ++i)
        checkRecord(part->derived, own + i * part->derived->size,
                    other + i * part->derived->size, mayShare, place);
      continue;
    }
    bool isPointer = part->genre == PointerGenre;
    const char *misfit = findMisfit((Array)own, (Array)other,
                                    isPointer ? SameStrides : SameStatus);
    if (!misfit && !mayShare && isShared((Array)own, (Array)other))
      misfit =
          " has the same target in the shadow; point that to zeros of its "
          "own, or if the target is constant, pass 'enzyme_runtime_activity'";
    if (misfit) {
      dprintf(2, "%s: its component '%.*s'", place, (int)part->nameLength,
              part->name);
      stop("", misfit);
    }
    if (!isPointer)
      checkElements((Array)own, (Array)other, mayShare, place);
  }
}

static void checkElements(Array value, Array shadow, bool mayShare,
                          const char *place) {
  int64_t own = count(value), other = count(shadow);
  const struct DerivedType *type = own > 0 ? derivedType(value) : NULL;
  if (!type || (value->type == TypeDerived && !holdsDescriptors(type)))
    return;
  for (int64_t i = 0; value->type == TypeDerived && i < own && i < other; ++i)
    checkRecord(type, elementOf(value, i), elementOf(shadow, i), mayShare,
                place);
}

EXPORT(void, checkShadow, Array value, Array shadow, int64_t strictness,
       int64_t mayShare, const char *place) {
  const char *misfit = findMisfit(value, shadow, (int)strictness);
  if (misfit)
    stop(place, misfit);
  checkElements(value, shadow, mayShare, place);
}

EXPORT(void, zero, Array array);

static void zeroRecord(const struct DerivedType *type, char *record) {
  for (int64_t k = 0; k < type->componentCount; ++k) {
    const struct Component *part = &type->components[k];
    char *start = record + part->offset;
    if (part->genre != DataGenre) {
      if (part->genre != PointerGenre)
        zero((Array)start);
    } else if (part->category == RealCategory ||
               part->category == ComplexCategory) {
      memset(start, 0,
             sizeOfKind(part->category, part->kind) * countOfData(part));
    } else if (part->derived) {
      for (int64_t i = 0; i < countOfData(part); ++i)
        zeroRecord(part->derived, start + i * part->derived->size);
    }
  }
}

void zero(Array array) {
  for (int64_t i = 0, n = count(array); i < n; ++i) {
    if (array->type >= TypeReal2 && array->type <= TypeComplex16)
      memset(elementOf(array, i), 0, array->elementSize);
    else if (array->type == TypeDerived && derivedType(array))
      zeroRecord(derivedType(array), elementOf(array, i));
  }
}

static void *allocate(int64_t size) {
  void *memory = malloc(size > 0 ? size : 1);
  if (!memory)
    stop("EnzymeMLIR: ", "out of memory for the copy of an argument");
  return memory;
}

EXPORT(void, follow, Array value, Array shadow);

static bool isAlike(Array value, Array shadow) {
  bool same = value->elementSize == shadow->elementSize &&
              derivedType(value) == derivedType(shadow);
  for (int j = 0; j < value->rank; ++j)
    same &= value->dimensions[j].extent == shadow->dimensions[j].extent;
  return same;
}

/// The derivative has given the shadow new memory wherever the value got some,
/// but not its shape. Memory without derivatives may be shared, or missing.
EXPORT(void, followDescriptor, Array value, struct Descriptor *shadow) {
  if (!value || !shadow || value == shadow)
    return;
  void *base = value->base ? shadow->base : NULL;
  bool isOwner = value->attribute == IsAllocatable;
  bool hasChanged = !isAlike(value, shadow);

  bool isMissing =
      isOwner && value->base &&
      (!base || base == value->base || (hasChanged && !holdsFloats(value)));
  for (int j = 0; !isOwner && j < value->rank; ++j)
    hasChanged |= value->dimensions[j].stride != shadow->dimensions[j].stride;
  if (hasChanged || isMissing)
    memcpy(shadow, value,
           sizeof *value + value->rank * sizeof(struct Dimension) +
               (value->extra & 1) * sizeof(void *));
  shadow->base = isMissing
                     ? memcpy(allocate(bytes(value)), value->base, bytes(value))
                     : base;
  if (isOwner)
    follow(value, shadow);
  if (isMissing)
    zero(shadow);
}

EXPORT(void, followRecord, const struct DerivedType *type, const char *value,
       char *shadow) {
  for (int64_t k = 0;
       value && shadow && value != shadow && k < type->componentCount; ++k) {
    const struct Component *part = &type->components[k];
    const char *own = value + part->offset;
    char *other = shadow + part->offset;
    if (part->genre != DataGenre)
      followDescriptor((Array)own, (struct Descriptor *)other);
    else if (holdsDescriptors(part->derived))
      for (int64_t i = 0; i < countOfData(part); ++i)
        followRecord(part->derived, own + i * part->derived->size,
                     other + i * part->derived->size);
  }
}

void follow(Array value, Array shadow) {
  int64_t own = count(value), other = count(shadow);
  if (own <= 0 || value->type != TypeDerived ||
      !holdsDescriptors(derivedType(value)))
    return;
  for (int64_t i = 0; i < own && i < other; ++i)
    followRecord(derivedType(value), elementOf(value, i), elementOf(shadow, i));
}

// An outer request differentiates the rest, so each moves numbers of one type.
//
// `pack` returns null, or the elements of an array side by side with a second
// copy behind them. Where two shadows overlap, `unpack` can then add what the
// sweep has changed, rather than overwrite what the other has added.
//
// `lend` moves an allocatable to memory that the procedure may free, and
// `reclaim` moves it back, so that the caller's shadow meets the final values.
#define MOVES(Number, suffix)                                                  \
  EXPORT(void, copy##suffix, Number *to, const Number *from, int64_t size) {   \
    for (int64_t i = 0; i < size / (int64_t)sizeof(Number); ++i)               \
      to[i] = from[i];                                                         \
  }                                                                            \
                                                                               \
  EXPORT(void *, pack##suffix, Array array, int64_t when) {                    \
    if (!array || when == Never || (when != Always && isContiguous(array)))    \
      return NULL;                                                             \
    int64_t n = count(array), size = array->elementSize;                       \
    char *buffer = allocate(2 * n * size);                                     \
    for (int64_t i = 0; i < n; ++i)                                            \
      copy##suffix((Number *)(buffer + i * size),                              \
                   (Number *)elementOf(array, i), size);                       \
    copy##suffix((Number *)(buffer + n * size), (Number *)buffer, n * size);   \
    return buffer;                                                             \
  }                                                                            \
                                                                               \
  EXPORT(void, unpack##suffix, Array array, Number *buffer, int64_t way) {     \
    if (!buffer)                                                               \
      return;                                                                  \
    int64_t n = way == Discard ? 0 : count(array);                             \
    int64_t width = array->elementSize / (int64_t)sizeof(Number);              \
    for (int64_t i = 0; i < n * width; ++i) {                                  \
      Number *to = (Number *)elementOf(array, i / width) + i % width;          \
      Number old = buffer[n * width + i];                                      \
      bool isMet = way == Merge && (*to < old || *to > old);                   \
      if (way != Update ||                                                     \
          memcmp(&buffer[i], &buffer[n * width + i], sizeof old))              \
        *to = isMet ? buffer[i] + (*to - old) : buffer[i];                     \
    }                                                                          \
    free(buffer);                                                              \
  }                                                                            \
                                                                               \
  EXPORT(void *, lend##suffix, struct Descriptor *array, int64_t size) {       \
    Number *own = array->base;                                                 \
    if (!own || array->attribute != IsAllocatable)                             \
      return NULL;                                                             \
    array->base = allocate(size);                                              \
    copy##suffix(array->base, own, size);                                      \
    return own;                                                                \
  }                                                                            \
                                                                               \
  EXPORT(void, reclaim##suffix, struct Descriptor *array, Number *own,         \
         int64_t size, const char *message) {                                  \
    if (!own)                                                                  \
      return;                                                                  \
    if (!array->base || array->attribute != IsAllocatable ||                   \
        countOf(array, array->rank) * array->elementSize != size)              \
      stop(message, "");                                                       \
    copy##suffix(own, array->base, size);                                      \
    free(array->base);                                                         \
    array->base = own;                                                         \
  }

MOVES(double, Double)
MOVES(float, Float)
MOVES(long double, Extended)
MOVES(unsigned char, Bytes)
