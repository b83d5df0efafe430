// Shadows start at zero and mirror pointers and integers, memory lasts until
// the reverse sweep, and the caller sees what a plain call leaves.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

enum { Size = 24 };

/// Leaves nonzero bytes where the next stack frames and heap blocks will be.
NOINLINE static void litter(void) {
  volatile double stack[2048];
  for (int i = 0; i < 2048; ++i)
    stack[i] = 1e9;
  volatile double *blocks[8];
  for (int b = 0; b < 8; ++b) {
    blocks[b] = malloc(Size * sizeof(double));
    for (int i = 0; i < Size; ++i)
      blocks[b][i] = stack[i];
  }
  for (int b = 0; b < 8; ++b)
    free((void *)blocks[b]);
}

NOINLINE static void fill(double *v, double x) {
  for (int i = 0; i < Size; ++i)
    v[i] = x * i;
}
NOINLINE static double dot(const double *a, const double *b) {
  double total = 0;
  for (int i = 0; i < Size; ++i)
    total += a[i] * b[i];
  return total;
}

/// The sum of i^2 for i < Size.
static const double squares = (Size - 1) * Size * (2 * Size - 1) / 6;

static double freshMemory(double x) {
  double stack[Size], *heap = malloc(Size * sizeof(double));
  fill(stack, x);
  fill(heap, x);
  double result = dot(stack, heap);
  free(heap);
  return result;
}

/// The second block and the second array may take the place of the first.
static double reusedAddresses(double x) {
  double total = 0;
  for (int i = 1; i <= 2; ++i) {
    double *heap = malloc(Size * sizeof(double));
    fill(heap, i * x);
    total += dot(heap, heap);
    free(heap);
  }
  {
    double first[Size];
    fill(first, x);
    total += dot(first, first);
  }
  {
    double second[Size];
    fill(second, 3 * x);
    total += dot(second, second);
  }
  return total;
}

struct Span {
  double *data;
  long size;
};

static void narrow(struct Span *span, double *x, int n) {
  span->data = x + 1;
  span->size = n - 1;
  span->data[0] *= x[0];
}

static void checkMirroredStores(void) {
  double x[] = {2, 3, 5}, dx[] = {0, 1, 0};
  struct Span span = {0}, shadow = {0};
  __enzyme_fwddiff(narrow, &span, &shadow, x, dx, opaqueInt(3));
  EXPECT(shadow.data == dx + 1, 1);
  EXPECT(shadow.size, 2);
  EXPECT(dx[1], 2);

  shadow = (struct Span){0};
  __enzyme_autodiff(narrow, &span, &shadow, x, dx, opaqueInt(3));
  EXPECT(span.data == x + 1, 1);
  EXPECT(shadow.data == dx + 1, 1);
  EXPECT(shadow.size, 2);
  EXPECT(dx[0], 12);
}

static double repeatedlyOverwritten(double *x, int n) {
  for (int round = 0; round < n; ++round)
    for (int i = 0; i < n; ++i)
      x[i] = sin(x[i] * x[(i + round) % n]) + 0.5;
  return x[0];
}

static double advance(const double *x, double *weight, int *cursor) {
  double total = 0;
  for (; *cursor < 3; ++*cursor) {
    total += *weight * x[*cursor];
    *weight *= 2;
  }
  return total;
}

static void checkFinalConstants(void) {
  double x[] = {1, 1, 1}, dx[3] = {0}, weight = opaque(1);
  int cursor = opaqueInt(0);
  __enzyme_autodiff(advance, x, dx, enzyme_const, &weight, enzyme_const,
                    &cursor);
  for (int i = 0; i < 3; ++i)
    EXPECT(dx[i], 1 << i);
  EXPECT(weight, 8);
  EXPECT(cursor, 3);
}

int main(void) {
  for (int i = 0; i < 2; ++i) {
    litter();
    EXPECT_SLOPE(freshMemory, 2, 4 * squares);
  }
  EXPECT_SLOPE(reusedAddresses, 2, 4 * (1 + 4 + 1 + 9) * squares);
  checkMirroredStores();
  CHECK_DERIVATIVES(repeatedlyOverwritten, 4);
  checkFinalConstants();
}
