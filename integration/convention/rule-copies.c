// A reverse rule gets a copy of a stack variable, however the pointer reaches
// it.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#include "check.h"

#include "../../include/enzyme/enzyme.h"

#include <math.h>

static double product(const double *p) { return p[0] * p[-1]; }
static double forward(const double *p, double *dp) { return product(p); }
static void reverse(const double *p, double *dp, double seed) {
  dp[0] += p[-1] * seed;
  dp[-1] += p[0] * seed;
}
ENZYME_REGISTER_GRADIENT(product, forward, reverse);

ENZYME_INACTIVE static int hidden(int value) { return value; }

NOINLINE static double helper(const double *p) { return sin(product(p)); }

static double throughCall(double *x, int n) {
  double work[4], sum = 0;
  for (int step = 1; step < n; ++step) {
    for (int i = 0; i < n; ++i)
      work[i] = x[i] * step;
    sum += helper(work + step);
  }
  return sum;
}

static double throughLoop(double *x, int n) {
  double work[4] = {x[0], x[1], x[2], x[3]}, sum = 0;
  for (double *p = work + 1; p < work + n; p += hidden(1)) {
    sum += product(p);
    *p = cos(*p);
  }
  return sum;
}

// So many levels are cut into parts.
#define FOUR(M) M M M M
static double throughCut(double *x, int n) {
  double work[4] = {x[0], x[1], x[2], x[3]}, sum = 0;
  for (int i = 1; i < n; ++i) {
    FOUR(FOUR(if (hidden(i)) if (hidden(n)))) { sum += product(work + i); }
    work[i] = cos(work[i]);
  }
  return sum;
}

static double inRecursion(double *x, int n) {
  double work[4] = {x[0], x[1], x[2], x[3]};
  if (n == 1)
    return 0;
  double term = helper(work + n - 1);
  work[n - 1] *= term;
  return term + inRecursion(work, n - 1) * work[n - 1];
}

int main(void) {
  CHECK_DERIVATIVES(throughCall, 4);
  CHECK_DERIVATIVES(throughLoop, 4);
  CHECK_DERIVATIVES(throughCut, 4);
  CHECK_DERIVATIVES(inRecursion, 4);
}
