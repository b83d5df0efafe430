// Addresses that are computed in integers from several objects.
// RUN: %check-c --skip O1 --skip fast-math --skip asan %s

#include "check.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

NOINLINE static double *copyOf(const double *x, int n) {
  return memcpy(malloc(n * sizeof(double)), x, n * sizeof(double));
}

static double rebased(double *x, int n) {
  double *old = copyOf(x, n), *mark = old + 1, *fresh = copyOf(old, n);
  mark = (double *)((uintptr_t)mark + ((uintptr_t)fresh - (uintptr_t)old));
  free(old);
  *mark *= x[0];
  double result = *mark * fresh[1];
  free(fresh);
  return result;
}

static double growing(double *x, int n) {
  double *items = copyOf(x, 1), *mark = items, *twin = items;
  for (int i = 1; i < 40; ++i) {
    double *fresh = malloc((i + 1) * sizeof(double));
    memcpy(fresh, items, i * sizeof(double));
    intptr_t moved = (intptr_t)fresh - (intptr_t)items;
    mark = (double *)((intptr_t)mark + moved) + (i % 3 == 0);
    twin += moved / (intptr_t)sizeof(double);
    free(items);
    items = fresh;
    items[i] = 0.5;
    items[i] = sin(items[i - 1] * x[i % n] + *mark * *twin);
  }
  double result = items[39] * *mark;
  free(items);
  return result;
}

static double alternating(double *x, int n) {
  double *other = copyOf(x, n), *current = x, total = 0;
  uintptr_t both = (uintptr_t)x + (uintptr_t)other;
  for (int i = 0; i < n; ++i) {
    current[0] *= current[i];
    total += current[0];
    current = (double *)(both - (uintptr_t)current);
  }
  free(other);
  return total;
}

struct Relative {
  intptr_t offset;
};

NOINLINE static void aim(struct Relative *link, double *to) {
  link->offset = (intptr_t)to - (intptr_t)link;
}

NOINLINE static double *follow(struct Relative *link) {
  return (double *)((intptr_t)link + link->offset);
}

static double selfRelative(double *x, int n) {
  struct Relative *links = malloc(n * sizeof(*links));
  for (int i = 0; i < n; ++i)
    aim(links + i, copyOf(x + i, 1));
  double product = 1;
  for (int i = 0; i < n; ++i) {
    product *= *follow(links + i);
    free(follow(links + i));
  }
  free(links);
  return product;
}

static const double constants[] = {2, 3, 5, 7};

static double masked(double *x, int n) {
  double *other = copyOf(x, n), total = 0;
  uintptr_t a = (uintptr_t)x, b = (uintptr_t)other, c = (uintptr_t)constants;
  other[0] *= x[1];
  for (int i = 0; i < n; ++i) {
    volatile uintptr_t hidden = -(uintptr_t)(i & 1);
    uintptr_t mask = hidden;
    total += *(double *)((a & ~mask) | (b & hidden)) * x[i];
    total += *(double *)(a ^ ((a ^ c) & mask)) * x[i];
    total += *(double *)(c ^ ((b ^ c) & mask)) * x[i];
  }
  free(other);
  return total;
}

static double ordered(double *x, int n) {
  double *other = copyOf(x, n);
  uintptr_t a = (uintptr_t)x, b = (uintptr_t)other, c = (uintptr_t)constants;
  other[0] *= x[1];
  double result = *(double *)(a < b ? a : b) * *(double *)(a < b ? b : a) *
                  *(double *)(a < c ? a : c) * *(double *)(a < c ? c : a);
  free(other);
  return result;
}

static double alignedAtRunTime(double *x, int n) {
  uintptr_t unit = 16 * (uintptr_t)n;
  char *raw = malloc(512);
  uintptr_t late = (uintptr_t)raw + 200;
  double *first = (double *)(late - late % unit);
  double *second = (double *)(late + (-late & (unit - 1)) + unit);
  *first = x[0] * x[1];
  *second = x[n - 1];
  double result = *(double *)(raw + ((char *)first - raw)) *
                  *(double *)((late + 2 * unit - 1) & -unit);
  free(raw);
  return result;
}

static double tagged(double *x, int n) {
  volatile intptr_t word = (uintptr_t)(x + 1) << 16 | (uint16_t)n;
  return x[0] * *(double *)(word >> 16);
}

int main(void) {
  CHECK_DERIVATIVES(tagged, 4);
  CHECK_DERIVATIVES(rebased, 4);
  CHECK_DERIVATIVES(growing, 4);
  CHECK_DERIVATIVES(alternating, 4);
  CHECK_DERIVATIVES(selfRelative, 4);
  CHECK_DERIVATIVES(masked, 4);
  CHECK_DERIVATIVES(ordered, 4);
  CHECK_DERIVATIVES(alignedAtRunTime, 4);
}
