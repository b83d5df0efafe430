// How the models of the array intrinsics walk an array: as a list of lines
// along one dimension. The loop over a line is tight, and a line's start
// follows from its number, so a reverse sweep has no counters to save.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_LINES_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_LINES_H

#include "Storage.h"

#include <string.h>

typedef const struct Descriptor *Array;

// An array `a` travels with its form, `aForm`.
#define ARRAY(a) Array a, Form a##Form
#define PASS(a) a, a##Form
#define RANK(a) rankOf(PASS(a))
#define TYPE(a) typeOf(PASS(a))

/// The last parameters of most functions of the runtime.
#define SOURCE const char *file, int line

#define UP_TO(i, end) for (int64_t i = 0, i##End = (end); i < i##End; ++i)

_Noreturn void reportError(const char *message,
                           SOURCE) __asm__("_FortranAReportFatalUserError");

#define REQUIRE(condition, message)                                            \
  if (!(condition))                                                            \
  reportError(message, file, line)

typedef struct {
  char *start;
  int64_t stride;
} Line;

#define AT(line, i) ((line).start + (i) * (line).stride)

/// A scalar counts as a line of one element, which stands for all of them.
HELPER int64_t extentAlong(ARRAY(a), int along) {
  int64_t extent = 1;
  int rank = RANK(a);
  EACH_DIMENSION(j, rank, int64_t own = a->dimensions[j].extent;
                 extent = j == along ? own : extent);
  return extent;
}

HELPER int64_t strideAlong(ARRAY(a), int along) {
  int64_t stride = 0;
  int rank = RANK(a);
  EACH_DIMENSION(j, rank, int64_t own = a->dimensions[j].stride;
                 stride = j == along ? own : stride);
  return stride;
}

HELPER int64_t countLines(ARRAY(a), int along) {
  int64_t count = 1;
  int rank = RANK(a);
  EACH_DIMENSION(j, rank, int64_t own = a->dimensions[j].extent;
                 count *= j == along ? 1 : own);
  return count;
}

HELPER int64_t sizeOf(ARRAY(a)) { return countLines(PASS(a), -1); }

/// Lines are numbered in the order of the other dimensions.
HELPER Line lineOf(ARRAY(a), int along, uint64_t number) {
  int rank = RANK(a), last = along == rank - 1 ? rank - 2 : rank - 1;
  int64_t offset = 0;
  EACH_DIMENSION(j, rank, {
    uint64_t extent = a->dimensions[j].extent;
    int64_t stride = a->dimensions[j].stride;
    if (j != along) {
      offset += (int64_t)(j == last ? number : number % extent) * stride;
      number = j == last ? 0 : number / extent;
    }
  });
  return (Line){(char *)a->base + offset, strideAlong(PASS(a), along)};
}

/// In array element order.
HELPER char *elementOf(ARRAY(a), int64_t number) {
  return lineOf(PASS(a), -1, number).start;
}

/// Whether `b` is absent, is a scalar or has the shape of `a`.
HELPER bool conforms(ARRAY(a), ARRAY(b)) {
  bool isSame = true;
  int rank = b ? RANK(b) : 0;
  EACH_DIMENSION(j, rank,
                 isSame &= a->dimensions[j].extent == b->dimensions[j].extent);
  return isSame;
}

/// An integer or a logical of any kind.
HELPER int64_t integerAt(const char *address, int type) {
  switch (type) {
  case TypeInteger1:
  case TypeLogical1:
    return *(const int8_t *)address;
  case TypeInteger2:
  case TypeLogical2:
    return *(const int16_t *)address;
  case TypeInteger4:
  case TypeLogical4:
    return *(const int32_t *)address;
  default:
    return *(const int64_t *)address;
  }
}

/// The line of a mask, which may be absent.
HELPER Line maskLineOf(ARRAY(mask), int along, int64_t number) {
  return mask ? lineOf(PASS(mask), along, number) : (Line){};
}

HELPER bool isChosen(ARRAY(mask), Line flags, int64_t i) {
  return !mask || integerAt(AT(flags, i), TYPE(mask)) != 0;
}

/// Makes `result`, whose extents are set, contiguous in new memory.
HELPER char *allocateResult(struct Descriptor *result, Form resultForm) {
  int rank = RANK(result);
  EACH_DIMENSION(j, rank, result->dimensions[j].lower = 1);
  allocateElements(PASS(result));
  return result->base;
}

void releaseItself(void *) REAL("free");

/// Moves a result that the runtime has allocated into memory that the engine
/// has seen being allocated.
HELPER void adoptResult(struct Descriptor *result, Form resultForm) {
  void *foreign = result->base;
  int64_t bytes = sizeOf(PASS(result)) * result->elementSize;
  result->base = memcpy(malloc(bytes > 0 ? bytes : 1), foreign, bytes);
  releaseItself(foreign);
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_LINES_H
