// A pointer that libc finds in active memory has the shadow of that place.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#define _GNU_SOURCE
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Entry {
  char key[8];
  double value;
};

/// `find` yields a pointer `offset` bytes into the key of the first entry.
#define SEARCH(name, offset, find)                                             \
  static double name(double *x, int n) {                                       \
    struct Entry table[2] = {{"12 ab", x[0] * x[1]}, {"cd", x[1]}};            \
    char *key = table[n - 2].key, *end = NULL;                                 \
    struct Entry *entry = (struct Entry *)((char *)(find) - (offset));         \
    entry[1].value *= entry->value;                                            \
    return table[1].value + entry->value;                                      \
  }

static FILE *input(void) {
  static FILE *file;
  if (!file)
    file = fmemopen("text", 4, "r");
  rewind(file);
  return file;
}

SEARCH(byMemchr, 3, memchr(key, 'a', 3 * n))
SEARCH(byMemrchr, 3, memrchr(key, 'a', 3 * n))
SEARCH(byMemmem, 3, memmem(key, 3 * n, "ab", 2))
SEARCH(byStrchr, 4, strchr(key, 'b'))
SEARCH(byStrstr, 3, strstr(key, "ab"))
SEARCH(byStrpbrk, 3, strpbrk(key, "ba"))
SEARCH(byStpcpy, 2, stpcpy(key, n ? "xy" : "z"))
SEARCH(byStrtod, 2, (strtod(key, &end), end))
SEARCH(byStrtol, 2, (strtol(key, &end, 10), end))
SEARCH(byFgets, 0, fgets(key, 4, input()))

static double notFound(double *x, int n) {
  struct Entry entry = {"ab", x[0] * x[1]}, other = {"", x[1]};
  struct Entry *found = memchr(entry.key, 'a' + n, n);
  return (found ? found : &other)->value * entry.value;
}

int main(void) {
  CHECK_DERIVATIVES(byMemchr, 2);
  CHECK_DERIVATIVES(byMemrchr, 2);
  CHECK_DERIVATIVES(byMemmem, 2);
  CHECK_DERIVATIVES(byStrchr, 2);
  CHECK_DERIVATIVES(byStrstr, 2);
  CHECK_DERIVATIVES(byStrpbrk, 2);
  CHECK_DERIVATIVES(byStpcpy, 2);
  CHECK_DERIVATIVES(byStrtod, 2);
  CHECK_DERIVATIVES(byStrtol, 2);
  CHECK_DERIVATIVES(byFgets, 2);
  CHECK_DERIVATIVES(notFound, 2);
}
