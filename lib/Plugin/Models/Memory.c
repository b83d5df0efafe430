// The functions of the C and C++ libraries that allocate or move memory.

#include "Model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void *memalign(size_t alignment, size_t size);
_Noreturn void throwBadAlloc(void) __asm__("_ZSt17__throw_bad_allocv");

// Clang turns these calls into the intrinsics that the engine has rules for.

INLINED MODEL("memcpy", void *, copy, void *to, const void *from, size_t size) {
  return memcpy(to, from, size);
}

INLINED MODEL("memmove", void *, move, void *to, const void *from,
              size_t size) {
  return memmove(to, from, size);
}

INLINED MODEL("memset", void *, fill, void *to, int byte, size_t size) {
  return memset(to, byte, size);
}

INLINED MODEL("mempcpy", void *, copyToEnd, void *to, const void *from,
              size_t size) {
  return (char *)memcpy(to, from, size) + size;
}

INLINED MODEL("bzero", void, clear, void *to, size_t size) {
  memset(to, 0, size);
}

INLINED MODEL("explicit_bzero", void, wipe, void *to, size_t size) {
  memset(to, 0, size);
}

INLINED MODEL("bcopy", void, moveFrom, const void *from, void *to,
              size_t size) {
  memmove(to, from, size);
}

static size_t checked(size_t size, size_t room) {
  _Noreturn void __chk_fail(void);
  if (size > room)
    __chk_fail();
  return size;
}

INLINED MODEL("__memcpy_chk", void *, checkedCopy, void *to, const void *from,
              size_t size, size_t room) {
  return memcpy(to, from, checked(size, room));
}

INLINED MODEL("__memmove_chk", void *, checkedMove, void *to, const void *from,
              size_t size, size_t room) {
  return memmove(to, from, checked(size, room));
}

INLINED MODEL("__memset_chk", void *, checkedFill, void *to, int byte,
              size_t size, size_t room) {
  return memset(to, byte, checked(size, room));
}

INLINED MODEL("strdup", char *, duplicate, const char *text) {
  char *result = malloc(strlen(text) + 1);
  return result ? strcpy(result, text) : NULL;
}

INLINED MODEL("strndup", char *, duplicateStart, const char *text,
              size_t size) {
  size = strnlen(text, size);
  char *result = calloc(size + 1, 1);
  return result ? strncpy(result, text, size) : NULL;
}

MODEL("strtok_r", char *, nextToken, char *text, const char *delimiters,
      char **rest) {
  char *token = text ? text : *rest;
  token += strspn(token, delimiters);
  *rest = token + strcspn(token, delimiters);
  if (*rest == token)
    return NULL;
  if (**rest)
    *(*rest)++ = 0;
  return token;
}

INLINED MODEL("reallocarray", void *, resizeArray, void *block, size_t count,
              size_t size) {
  if (size != 0 && count > (size_t)-1 / size)
    return NULL;
  return realloc(block, count * size);
}

INLINED MODEL("posix_memalign", int, allocateAligned, void **result,
              size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || (alignment & (alignment - 1)) != 0)
    return EINVAL;
  void *block = memalign(alignment, size);
  if (!block)
    return ENOMEM;
  *result = block;
  return 0;
}

// A free that waits for the reverse sweep keeps only the address, which is not
// enough for the aligned `operator delete`. So both ends use the C allocator.
#define ALIGNED_OPERATORS(newCode, deleteCode)                                 \
  INLINED MODEL("_Z" #newCode "mSt11align_val_t", void *, newCode##Aligned,    \
                size_t size, size_t alignment) {                               \
    void *block = memalign(alignment, size);                                   \
    if (!block)                                                                \
      throwBadAlloc();                                                         \
    return block;                                                              \
  }                                                                            \
  INLINED MODEL("_Z" #newCode "mSt11align_val_tRKSt9nothrow_t", void *,        \
                newCode##AlignedOrNull, size_t size, size_t alignment,         \
                void *tag) {                                                   \
    return memalign(alignment, size);                                          \
  }                                                                            \
  INLINED MODEL("_Z" #deleteCode "PvSt11align_val_t", void,                    \
                deleteCode##Aligned, void *block, size_t alignment) {          \
    free(block);                                                               \
  }                                                                            \
  INLINED MODEL("_Z" #deleteCode "PvmSt11align_val_t", void,                   \
                deleteCode##SizedAligned, void *block, size_t size,            \
                size_t alignment) {                                            \
    free(block);                                                               \
  }

ALIGNED_OPERATORS(nw, dl)
ALIGNED_OPERATORS(na, da)

typedef int Compare(const void *, const void *);
typedef int CompareWith(const void *, const void *, void *context);

/// Keeps equal elements in order. Elements move whole, so
/// that the engine can tell their floats from their pointers.
INLINED static void mergeSort(char *items, size_t count, size_t size,
                              bool hasContext, void *compare, void *context) {
  if (count < 2)
    return;
  char *merged = malloc(count * size);
  if (!merged)
    abort();
  for (size_t width = 1; width < count; width *= 2) {
    for (size_t start = 0; start < count; start += 2 * width) {
      size_t middle = count - start > width ? start + width : count;
      size_t end = count - middle > width ? middle + width : count;
      for (size_t i = start, left = start, right = middle; i < end; ++i) {
        char *a = items + left * size, *b = items + right * size;
        bool takesLeft = right == end ||
                         (left < middle &&
                          (hasContext ? ((CompareWith *)compare)(a, b, context)
                                      : ((Compare *)compare)(a, b)) <= 0);
        memcpy(merged + i * size, items + (takesLeft ? left++ : right++) * size,
               size);
      }
    }
    for (size_t i = 0; i < count; ++i)
      memcpy(items + i * size, merged + i * size, size);
  }
  free(merged);
}

INLINED MODEL("qsort", void, sort, char *items, size_t count, size_t size,
              Compare *compare) {
  mergeSort(items, count, size, false, compare, NULL);
}

INLINED MODEL("qsort_r", void, sortWith, char *items, size_t count, size_t size,
              CompareWith *compare, void *context) {
  mergeSort(items, count, size, true, compare, context);
}

INLINED MODEL("bsearch", void *, search, const void *key, char *items,
              size_t count, size_t size, Compare *compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    int order = compare(key, items + middle * size);
    if (order == 0)
      return items + middle * size;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}

void *realDynamicCast(void *, void *, void *, ptrdiff_t) REAL("__dynamic_cast");

/// Shows that the result lies in the same object, so that it has a shadow.
MODEL("__dynamic_cast", void *, dynamicCast, char *object, void *from, void *to,
      ptrdiff_t hint) {
  char *found = realDynamicCast(object, from, to, hint);
  return found ? object + (found - object) : NULL;
}

/// Makes reference counts atomic, which is how the engine knows them.
MODEL("_ZN9__gnu_cxx20__is_single_threadedEv", bool, isSingleThreaded, void) {
  return false;
}
