// Recurrences that the reverse sweep runs again, and calls that need few
// records or none.
// RUN: %check-c %s
// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -I%S/../Inputs -c %s \
// RUN:   -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O2 -ffast-math -fpass-plugin=%plugin -Rpass=enzyme \
// RUN:   -I%S/../Inputs -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=FAST
#include "check.h"

#include <math.h>

static void turn(double *x, int n) {
  if (n < 2)
    return;
  int half = n / 2;
  turn(x, half);
  turn(x + half, n - half);
  double c = cos(3.0 / n), s = sin(3.0 / n), re = 1, im = 0;
  // Fast math may round a second copy differently.
  // FAST-NOT: reruns.c:[[@LINE+2]]:{{.*}} loop rerun
  // CHECK: reruns.c:[[@LINE+1]]:{{.*}} loop rerun
  for (int i = 0; i < half; ++i) {
    double low = x[i], high = x[half + i];
    x[i] = 0.5 * low + re * high;
    x[half + i] = im * low - 0.5 * high;
    double next = re * c - im * s;
    im = re * s + im * c;
    re = next;
  }
}

static double transform(double *x, int n) {
  turn(x, n);
  return x[0];
}

// The data is still saved, beside the indices and weights that are not.
static double scatter(double *x, int n) {
  for (int round = 0; round < 3 + n % 2; ++round) {
    unsigned seed = round;
    double weight = 0.5;
    // CHECK: reruns.c:[[@LINE+1]]:{{.*}} loop rerun
    for (int i = 0; i < (n - 1) * round * round; ++i) {
      seed = seed * 1103515245 + 12345;
      weight = 0.9 * weight + 0.01;
      x[(seed >> 16) % n] += weight * sin(x[i % n]);
    }
  }
  return x[0];
}

static double constantCount(double *x, int n) {
  for (int round = 0; round < n; ++round) {
    double weight = 0.1;
    // CHECK: reruns.c:[[@LINE+1]]:{{.*}} loop rerun
    for (int i = 0; i < 300; ++i) {
      x[i % n] += weight * x[round];
      weight *= -0.99;
    }
  }
  return x[0];
}

// Which way a float has sent the recurrence must not be decided again.
static double decisions(double *x, int n) {
  for (int round = 0; round < n; ++round) {
    double weight = 0.1 * round;
    // CHECK-NOT: reruns.c:[[@LINE+1]]:{{.*}} loop rerun
    for (int i = 1; i < n; ++i) {
      weight = weight > 0.55 ? weight - 0.5 : weight + 0.2;
      x[i] += weight * x[i - 1];
    }
  }
  return x[n - 1];
}

// Only the calls that go on make a record.
NOINLINE static double product(const double *x, int n) {
  if (n < 2)
    return n ? x[0] : 1;
  return sin(product(x, n / 2)) * product(x + n / 2, n - n / 2);
}

NOINLINE static void down(double *x, int n);
NOINLINE static void up(double *x, int n) {
  if (n > 1) {
    x[1] += 0.5 * x[0];
    down(x + 1, n - 1);
  }
}
NOINLINE static void down(double *x, int n) {
  if (n > 1) {
    up(x + 1, n - 1);
    x[0] -= n * x[1];
  }
}

static double recursions(double *x, int n) {
  for (int i = 0; i < n; ++i)
    up(x + i, n - i);
  return product(x, n);
}

static double squared(double *x, int n) {
  turn(x, n);
  return x[0] * x[0] * x[n - 1];
}

static double gradient(double *x, int n) {
  double dx[8] = {0};
  __enzyme_autodiff(squared, x, dx, n);
  return dx[0] + 2 * dx[n - 1];
}

/// A difference in the last bit of `w` would grow into the first digit.
static double chaos(const double *x, double *y, int n) {
  for (int i = 0; i < n; ++i) {
    double w = 0.3;
    for (int j = 0; j < 32; ++j) {
      w = 1 - 1.99 * w * w;
      w = 1 - 1.99 * w * w;
      y[j] = w * x[j] + sin(x[32 + i + j]) + exp(y[j + 32] * x[j + 32]) +
             tanh(y[j + 33] / x[j + 34]);
    }
  }
  return y[31];
}

static void checkChaos(void) {
  double x[80], dx[80] = {0}, y[80] = {0}, dy[80] = {0};
  for (int i = 0; i < 80; ++i)
    x[i] = 1;
  double result = __enzyme_autodiff(chaos, enzyme_primal_return, x, dx, y, dy,
                                    opaqueInt(1));
  EXPECT(dx[31], result - sin(1) - 1);
}

int main(void) {
  for (int n = 1; n < 7; ++n) {
    CHECK_DERIVATIVES(transform, n);
    CHECK_DERIVATIVES(scatter, n);
    CHECK_DERIVATIVES(constantCount, n);
    CHECK_DERIVATIVES(decisions, n);
    CHECK_DERIVATIVES(recursions, n);
    CHECK_DERIVATIVES(gradient, n);
  }
  checkChaos();
  // These outgrow the stack's share of the tape.
  CHECK_DERIVATIVES(transform, 41);
  CHECK_DERIVATIVES(scatter, 21);
}
