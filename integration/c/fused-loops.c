// Loops whose iterations meet only in sums. The remarks show that each is
// fused.
// RUN: %check-c %s
// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -I%S/../Inputs -c %s \
// RUN:   -o %t.o 2>&1 | FileCheck %s
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double nest(double *x, int n) {
  double sum = x[0];
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      if (x[i] < x[j])
        sum -= exp(x[i] * x[j]);
  return sum * n + sin(x[1]);
}

static double twoSumsAndACounter(double *x, int n) {
  double a = 0, b = 0;
  unsigned seed = 1;
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i) {
    seed = seed * 1103515245 + 12345;
    a += tanh(x[(seed >> 16) % n]);
    b += a > 0 ? exp(x[i]) : 0;
  }
  x[0] = a;
  return a - 2 * b;
}

static double scratch(double *x, int n) {
  double *t = malloc(n * sizeof *t), sum = 0;
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      t[j] = x[j] * x[i];
    for (int j = 1; j < n; ++j)
      t[j] += sin(t[j - 1]);
    sum += t[n - 1] * t[i];
  }
  free(t);
  return sum;
}

static double clearedScratch(double *x, int n) {
  double t[3], sum = 0;
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i) {
    memset(t, 0, sizeof t);
    for (int j = 0; j < n; ++j)
      for (int k = 0; k < 3; ++k)
        t[k] = cos(t[k] + x[j] * x[i] + k);
    sum += t[i % 3];
  }
  return sum;
}

NOINLINE static double chain(const double *x, int n) {
  double *copy = malloc(n * sizeof *copy), last = 1;
  for (int j = 0; j < n; ++j)
    last = copy[j] = sin(last * x[j]);
  last *= copy[n / 2];
  free(copy);
  return last;
}

static double callsAndTheHeap(double *x, int n) {
  double sum = 0;
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 1; i <= n; ++i)
    sum += chain(x, i);
  return sum;
}

static double inBranches(double *x, int n) {
  double sum = x[0];
  if (x[0] < x[1] || n > 4) {
    double scale = exp(x[1]);
    if (n != 3) {
      // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
      for (int i = 0; i < n; ++i)
        sum += exp(scale * x[i]);
      sum += cos(scale) * x[2];
    } else {
      sum *= scale;
    }
  }
  x[1] = sum;
  return 2 * sum;
}

static void scatter(const double *restrict x, double *restrict bins, int n) {
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i)
    bins[i % 2] += exp(x[i]);
}

static void pairs(double *x, int n) {
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (long i = 0; i < n; ++i) {
    x[2 * i] = exp(x[2 * i] * x[2 * i + 1]);
    x[2 * i + 1] *= x[2 * i];
  }
}

/// The adjoint of the sum depends on the sum, so the loop runs twice.
static double rootMeanSquare(double *x, int n) {
  double *t = malloc(n * sizeof *t), sum = 0;
  // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      t[j] = exp(x[j] * x[i]);
    double product = 1;
    for (int j = 0; j < n; ++j)
      product *= t[j];
    sum += sin(product / 64) * sin(product / 64);
  }
  free(t);
  x[0] = sum;
  return sqrt(1 + sum / n);
}

static double logOfGuardedSum(double *x, int n) {
  double sum = 1;
  if (opaqueInt(n) > 1)
    // CHECK: fused-loops.c:[[@LINE+1]]:{{.*}} loop fused
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < i; ++j)
        sum += exp(x[i] * x[j]);
  return log(sum);
}

int main(void) {
  CHECK_DERIVATIVES(nest, 5);
  CHECK_DERIVATIVES(twoSumsAndACounter, 6);
  CHECK_DERIVATIVES(scratch, 4);
  CHECK_DERIVATIVES(scratch, 1);
  CHECK_DERIVATIVES(clearedScratch, 4);
  for (int n = 1; n <= 3; ++n) {
    CHECK_DERIVATIVES(rootMeanSquare, n);
    CHECK_DERIVATIVES(logOfGuardedSum, n);
  }
  CHECK_DERIVATIVES(callsAndTheHeap, 5);
  CHECK_DERIVATIVES_AT(inBranches, 0.1, 0.2, 0.3, 0.4);
  CHECK_DERIVATIVES_AT(inBranches, 0.1, 0.2, 0.3);
  CHECK_DERIVATIVES_AT(inBranches, 0.3, 0.2, 0.1);

  double x[] = {0.5, 1, 2}, dx[3] = {0}, bins[2] = {0}, seeds[] = {3, 5};
  __enzyme_autodiff(scatter, x, dx, bins, seeds, opaqueInt(3));
  EXPECT(bins[0], exp(0.5) + exp(2));
  for (int i = 0; i < 3; ++i)
    EXPECT(dx[i], (i % 2 ? 5 : 3) * exp(x[i]));

  double y[] = {1, 2, 0.5, 3}, dy[] = {1, 0, 0, 1};
  __enzyme_autodiff(pairs, y, dy, opaqueInt(2));
  EXPECT(dy[0], 2 * exp(2));
  EXPECT(dy[1], exp(2));
  EXPECT(dy[2], 9 * exp(1.5));
  EXPECT(dy[3], 2.5 * exp(1.5));
}
