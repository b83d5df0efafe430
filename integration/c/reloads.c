// Loads of overwritten memory that the reverse sweep repeats: from one copy, or
// after undoing the writes. The remarks show which.
// RUN: %check-c %s
// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -I%S/../Inputs -c %s \
// RUN:   -o %t.o 2>&1 | FileCheck %s
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double dot(int n, const double *a, const double *b) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += a[i] * b[i];
  return total;
}

/// The caller must find the factor in `a` afterwards.
static double cholesky(double *a, int size) {
  int n = (int)sqrt(size);
  for (int i = 0; i < n; ++i) {
    double *row = &a[i * n];
    for (int j = 0; j < i; ++j)
      // CHECK-DAG: reloads.c:[[@LINE+2]]:{{.*}} what this write replaces
      // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} to write it again
      row[j] = (row[j] - dot(j, row, &a[j * n])) / a[j * n + j];
    row[i] = sqrt(9 + row[i] - dot(i, row, row));
  }
  return a[size - 1];
}

static double copyBack(double *x, int n) {
  double *u = malloc(n * sizeof *u), *next = malloc(n * sizeof *u);
  memcpy(u, x, n * sizeof *u);
  for (int step = 0; step < n; ++step) {
    for (int i = 0; i < n; ++i) {
      double total = 0;
      for (int j = 0; j < n; ++j)
        total += x[j] * u[(i * j + step) % n];
      next[i] = sin(total / n);
    }
    // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} what this write replaces
    memcpy(u, next, n * sizeof *u);
  }
  double result = u[0] * u[n - 1];
  memset(u, 0, n * sizeof *u);
  free(u);
  free(next);
  return result;
}

/// The write follows the loads in their block, and may or may not hit them.
static double stencil(double *x, int n) {
  double *a = malloc(n * sizeof *a), *b = calloc(n, sizeof *b);
  memcpy(a, x, n * sizeof *a);
  double *u = a, *next = n % 2 ? a : b;
  for (int step = 0; step < n; ++step) {
    for (int i = 1; i < n - 1; ++i)
      // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} what this write replaces
      next[i] = 0.3 * u[i] * u[i + 1] + 0.5 * u[i - 1] * u[i] + 0.4;
    double *old = u;
    u = next;
    next = old;
  }
  double result = u[n / 2] * next[n / 2];
  free(a);
  free(b);
  return result;
}

static NOINLINE void shift(double *t, int i, double by) { t[i] += by; }

/// The writes are in a callee, and to memory without derivatives.
static double inactiveTable(double *x, int n) {
  double table[8] = {1, 2, 3, 4, 5, 6, 7, 8}, total = 1;
  for (int step = 0; step < n; ++step) {
    for (int j = 0; j < n; ++j)
      total = sin(total) + x[j] * table[(j + step) % 8];
    shift(table, step % 8, 0.5);
  }
  return total;
}

struct Body {
  double position, force;
};

/// Only the rare writes to one field are undone.
static double fields(double *x, int n) {
  struct Body *bodies = malloc(n * sizeof *bodies);
  for (int i = 0; i < n; ++i)
    bodies[i] = (struct Body){x[i], 0};
  for (int step = 0; step < n; ++step) {
    for (int i = 0; i < n; ++i)
      for (int j = i + 1; j < n; ++j)
        bodies[j].force += bodies[i].position * bodies[j].position / 8;
    for (int i = 0; i < n; ++i)
      // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} what this write replaces
      bodies[i].position += 0.1 * sin(bodies[i].force);
  }
  double result = bodies[n - 1].position;
  free(bodies);
  return result;
}

/// Its stack is gone before the reverse sweep, so nothing can be undone there.
static NOINLINE double layer(const double *x, int n, int rows, double t) {
  double in[8], total = 0;
  for (int j = 0; j < n; ++j)
    in[j] = sin(t * x[j]);
  // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} a copy of an input
  for (int i = 0; i < rows; ++i) {
    double sum = 0;
    for (int j = 0; j < n; ++j)
      sum += in[j] * x[(i + j) % n];
    total += tanh(sum);
  }
  return total;
}

static double layers(double *x, int n) {
  double t = layer(x, n, n, 1);
  t = layer(x, n, opaqueInt(0), t) + layer(x, opaqueInt(-1), n, t) + t;
  return layer(x, n, 1, t);
}

/// Two loops move the address, and the loop between them does not.
static double matrices(double *x, int n) {
  double *m = malloc(n * n * sizeof *m), total = 0;
  for (int i = 0; i < n * n; ++i)
    m[i] = x[i % n] * x[i / n];
  for (int pass = 0; pass < n; ++pass)
    for (int i = 0; i < n; ++i)
      for (int k = 0; k < n; ++k)
        for (int j = 0; j < n; ++j)
          total = sin(total) / 2 + m[j * n + i] * x[(pass + k + j) % n];
  for (int i = 0; i < n * n; ++i)
    m[i] = total * m[i];
  total = m[0] + m[n * n - 1];
  free(m);
  return total;
}

/// The result may overwrite an input, but only after the fused loop.
static double resultInMemory(double *x, int n) {
  double sum = 0;
  // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      sum += exp(x[i] * x[(i + j) % n]);
  // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} to write it again
  x[n / 2] = sum;
  return 0;
}

/// Row `k` is read for each row below it. With an odd `size` the rows overlap,
/// and each needs a copy of its own.
static double eliminate(double *a, int size) {
  int n = (int)sqrt(size), stride = size % 2 ? n - 1 : n;
  for (int k = 0; k < n; ++k) {
    // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} a copy of an input
    for (int i = k + 1; i < n; ++i) {
      double factor = a[i * stride + k] / 4;
      for (int j = 0; j < n; ++j)
        a[i * stride + j] -= factor * a[k * stride + j];
    }
  }
  return a[0];
}

/// The sum stays in a register, unless the loop reads it back.
static double sumsInMemory(double *x, int n) {
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < (i * 3) % n; ++j)
      x[i] += 0.2 * x[j] * x[n - 1 - j];
  return x[0];
}

/// Fusion reverses the whole branch before the last store runs.
static double updateBesideFusedLoop(double *a, int n) {
  double sum = 0;
  if (n > 2) {
    a[0] *= 2;
    for (int i = 1; i < n - 1; ++i)
      a[i] = dot(i, a, a + 1) / 4;
    for (int i = 0; i < 400; ++i)
      sum += a[i % 3] * a[i % 3] / 400;
  }
  a[n / 2] = sum;
  return sum;
}

/// The same with a light loop, whose fusion gives way.
static double updateBesideLightLoop(double *a, int n) {
  double sum = 0;
  if (n > 2) {
    a[0] *= 2;
    for (int i = 1; i < n - 1; ++i)
      // CHECK-DAG: reloads.c:[[@LINE+1]]:{{.*}} what this write replaces
      a[i] = dot(i, a, a + 1) / 4;
    for (int i = 0; i < 20; ++i)
      sum += a[i % 3] * a[i % 3] / 20;
  }
  a[n / 2] = sum;
  return sum;
}

// The identity. Its reverse rule scales by what the forward sweep leaves in
// `w`.
NOINLINE double hook(double x, const double *w) { return x + 0 * *w; }
double hookForward(double x, const double *w, double *dw) { return x; }
double hookReverse(double x, const double *w, double *dw, double seed) {
  return seed * *w;
}
void *__enzyme_register_gradient_hook[] = {hook, hookForward, hookReverse};

static double hooked(double x, double *a, int n) {
  double y = hook(x, a + 2);
  for (int i = 1; i < n; ++i)
    a[i] = dot(i, a, a + 1);
  return y + a[n - 1];
}

int main(void) {
  for (int n = 1; n <= 4; ++n) {
    CHECK_DERIVATIVES(cholesky, n * n);
    CHECK_DERIVATIVES(eliminate, n * n);
    CHECK_DERIVATIVES(sumsInMemory, 2 * n);
  }
  for (int n = 1; n <= 6; ++n) {
    CHECK_DERIVATIVES(copyBack, n);
    CHECK_DERIVATIVES(stencil, n);
    CHECK_DERIVATIVES(inactiveTable, n);
    CHECK_DERIVATIVES(fields, n);
    CHECK_DERIVATIVES(layers, n);
    CHECK_DERIVATIVES(matrices, n);
    CHECK_DERIVATIVES(resultInMemory, n);
    CHECK_DERIVATIVES(updateBesideFusedLoop, n);
    CHECK_DERIVATIVES(updateBesideLightLoop, n);
  }
  double a[] = {0.5, 0.6, 0.7, 0.8}, da[4] = {0};
  double scale = __enzyme_autodiff(hooked, 1.0, a, da, opaqueInt(4));
  EXPECT(scale, a[2]);
}
