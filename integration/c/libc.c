// The functions of the C library that have models.
// RUN: %check-c --skip O1 --skip fast-math --skip unplanned %s -- -D_GNU_SOURCE
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -D_GNU_SOURCE -fno-builtin -D_FORTIFY_SOURCE=3 -w

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double twoResults(double *x, int n) {
  int exponent, quotient, sign;
  sincos(x[0] * x[1], &x[0], &x[1]);
  double fraction = modf(7.3 * x[2], &x[2]);
  double mantissa = frexp(9 * x[3], &exponent);
  double rest = remquo(11 * x[4], x[5], &quotient);
  double gamma = lgamma_r(x[5] * x[5] - 2.9, &sign);
  return fraction * mantissa * exponent + rest * (quotient % 8) + sign * gamma;
}

static double aligned(double *x, int n) {
  double *copy;
  if (posix_memalign((void **)&copy, 64, n * sizeof(double)))
    return 0;
  memcpy(copy, x, n * sizeof(double));
  memmove(copy + 1, copy, (n - 1) * sizeof(double));
  memset(x, 0, n / 2 * sizeof(double));
  double result = copy[1] * copy[n - 1] + (size_t)copy % 64;
  free(copy);
  return result;
}

static int compareDoubles(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

static double median(double *x, int n) {
  qsort(x, n, sizeof(double), compareDoubles);
  return x[n / 2] * x[0];
}

struct Item {
  int key;
  double value;
  double *source;
};

static int compareKeys(const void *a, const void *b) {
  return ((const struct Item *)a)->key - ((const struct Item *)b)->key;
}

static double sortedRecords(double *x, int n) {
  struct Item items[11];
  for (int i = 0; i < 11; ++i)
    items[i] = (struct Item){i * 7 % 11, sin(i * x[0]), &x[i % n]};
  qsort(items, 11, sizeof(struct Item), compareKeys);
  double total = 0;
  for (int i = 0; i < 11; ++i)
    total = 0.5 * total + items[i].value * *items[i].source;
  return total;
}

static double parsed(double *x, int n) {
  char *text = strdup("scale=2.5;"), *end;
  double scale = strtod(strchr(text, '=') + 1, &end);
  double result = scale * x[0] * x[n - 1] * strlen(end);
  free(text);
  return result;
}

int main(void) {
  CHECK_DERIVATIVES(twoResults, 6);
  CHECK_DERIVATIVES(aligned, 6);
  CHECK_DERIVATIVES(median, 6);
  CHECK_DERIVATIVES(sortedRecords, 6);
  CHECK_DERIVATIVES(parsed, 6);
}
