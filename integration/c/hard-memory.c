// Uses of memory that have broken other differentiators.
// RUN: %check-c %s

#include "check.h"

#include <stdlib.h>
#include <string.h>

static double partialCopy(const double *p) {
  double all[512], some[512] = {0}, total = 0;
  memcpy(all, p, sizeof(all));
  memcpy(some, all, 64 * sizeof(double));
  for (int i = 0; i < 512; ++i)
    total += some[i] * some[i];
  return total;
}

static void checkPartialCopy(void) {
  double p[512], dp[512] = {0}, ones[512];
  for (int i = 0; i < 512; ++i) {
    p[i] = i + 1;
    ones[i] = 1;
  }
  __enzyme_autodiff(partialCopy, p, dp);
  for (int i = 0; i < 512; ++i)
    EXPECT(dp[i], i < 64 ? 2 * p[i] : 0);
  EXPECT(__enzyme_fwddiff(partialCopy, p, ones), 64 * 65);
}

#define FOUR(i) i, i + 1, i + 2, i + 3
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SIXTY_FOUR(i)                                                          \
  SIXTEEN(i), SIXTEEN(i + 16), SIXTEEN(i + 32), SIXTEEN(i + 48)
static const unsigned char bytes[] = {SIXTY_FOUR(0), SIXTY_FOUR(64),
                                      SIXTY_FOUR(9), SIXTY_FOUR(128),
                                      SIXTY_FOUR(5)};
static const double reals[] = {SIXTY_FOUR(0.5)};

static double lookUp(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i] * reals[bytes[61 * i] % 64];
  return total;
}

static double sameCellDistances(double *x, int n) {
  int *cells = malloc(n * sizeof(int));
  for (int i = 0; i < n; ++i)
    cells[i] = (int)(x[i] + 2);
  double total = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      if (cells[i] == cells[j])
        total += (x[i] - x[j]) * (x[i] - x[j]);
  free(cells);
  return total;
}

int main(void) {
  checkPartialCopy();
  CHECK_DERIVATIVES(lookUp, 6);
  CHECK_DERIVATIVES(sameCellDistances, 12);
}
