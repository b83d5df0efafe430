// Functions that are cut into parts, or lifted a subgraph at a time.
// RUN: %check-c %s --skip O1 --skip O2 --skip O3 --skip fast-math --skip asan --skip unplanned
#include "check.h"
#include <math.h>

#define FOUR(M, k) M(4 * (k)) M(4 * (k) + 1) M(4 * (k) + 2) M(4 * (k) + 3)
#define SIXTEEN(M, k)                                                          \
  FOUR(M, 4 * (k))                                                             \
  FOUR(M, 4 * (k) + 1) FOUR(M, 4 * (k) + 2) FOUR(M, 4 * (k) + 3)
#define SIXTY_FOUR(M, k)                                                       \
  SIXTEEN(M, 4 * (k))                                                          \
  SIXTEEN(M, 4 * (k) + 1) SIXTEEN(M, 4 * (k) + 2) SIXTEEN(M, 4 * (k) + 3)
#define MANY(M)                                                                \
  SIXTY_FOUR(M, 0) SIXTY_FOUR(M, 1) SIXTY_FOUR(M, 2) SIXTY_FOUR(M, 3)

// Each of the three ways out of a level is taken at some step.
static double exitsInLoop(double *x, int n) {
  double sum = 0;
  for (int step = 0;; ++step) {
#define LEVEL(k)                                                               \
  if (step * 9 * n < (k)) {                                                    \
    sum += sin(x[(k) % 3] * ((k) + 1) / 256);                                  \
    if (step == n)                                                             \
      return sum * x[1];                                                       \
    continue;                                                                  \
  }
    MANY(LEVEL)
    break;
  }
  return sum * x[2];
}

static double manyCases(double *x, int n) {
  double t = x[0];
  for (int step = -40; step < 10 * n; ++step) {
    switch (step) {
#define CASE(k)                                                                \
  case (k) - 30:                                                               \
    t = 0.9 * t + sin(x[(k) % 3] + (k));                                       \
    break;
      SIXTY_FOUR(CASE, 0)
    default:
      for (int i = 1; i < n; ++i)
        t = 0.9 * t + x[i] * x[i - 1];
    }
  }
  return t;
}

// The array on the stack, and the inputs, are overwritten in every part.
static double overwrites(double *x, int n) {
  double work[8] = {0}, sum = 0;
#define UPDATE(k)                                                              \
  work[(k) * n % 8] = 0.5 * work[((k) + n) % 8] + sin(x[(k) % 3]);             \
  x[(k) % n] = 0.5 * x[(k) % 2] + 0.1 * work[(k) % 8];                         \
  sum += x[0];
  MANY(UPDATE)
  return sum;
}

int main(void) {
  CHECK_DERIVATIVES(exitsInLoop, 4);
  CHECK_DERIVATIVES(exitsInLoop, 7);
  CHECK_DERIVATIVES(manyCases, 5);
  CHECK_DERIVATIVES(overwrites, 5);
}
