// Generic code that moves elements byte by byte.
// RUN: %check-c --skip unoptimized %s

#include "check.h"

#include <stddef.h>

static void copyUp(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; ++i)
    ((char *)to)[i] = ((const char *)from)[i];
}

static void copyDown(void *to, const void *from, size_t size) {
  while (size-- > 0)
    ((char *)to)[size] = ((const char *)from)[size];
}

static void swap(void *first, void *second, size_t size) {
  char *a = first, *b = second;
  do {
    char held = *a;
    *a++ = *b;
    *b++ = held;
  } while (--size > 0);
}

static double shifted(double *x, int n) {
  double y[8];
  copyUp(y, x, n * sizeof *x);
  copyDown(y + 1, y, n * sizeof *x);
  copyUp(x, x + 1, (n - 1) * sizeof *x);
  return y[0] * y[1] * y[n] + x[0];
}

struct Entry {
  int rank;
  double value;
};

NOINLINE static void reverseAny(char *all, size_t count, size_t size) {
  for (size_t i = 0; i < count / 2; ++i)
    swap(all + i * size, all + (count - 1 - i) * size, size);
}

static double swapped(double *x, int n) {
  struct Entry entries[8];
  swap(x, x + 1, sizeof *x);
  for (int i = 0; i < n; ++i)
    entries[i] = (struct Entry){-i, x[i]};
  reverseAny((char *)entries, n, sizeof *entries);
  return entries[0].value * entries[1].rank * entries[n - 1].value;
}

/// A copy that reads what it has written repeats a pattern.
static double repeated(double *x, int n) {
  char text[8] = {1, 2};
  copyUp(text + 2, text, n);
  return x[0] * text[n] + x[1] * text[n + 1];
}

int main(void) {
  CHECK_DERIVATIVES(shifted, 4);
  CHECK_DERIVATIVES(swapped, 5);
  CHECK_DERIVATIVES(repeated, 4);
}
