// Worksharing and the clauses on data. Each function is compared with finite
// differences of itself, which no derivative has a part in.
// RUN: %check-openmp %s O0,O1,O3,unoptimized

#include "check.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

enum { N = 12 };

static double schedules(double *x, int n) {
  double a[N], b[N], sum = 0;
  omp_set_schedule(omp_sched_dynamic, 2);
#pragma omp parallel
  {
#pragma omp for schedule(static, 2)
    for (int i = 0; i < n; ++i)
      a[i] = x[i] * x[(i + 1) % n];
#pragma omp for schedule(dynamic)
    for (long i = n - 1; i >= 0; --i)
      b[i] = sin(a[n - 1 - i]) * x[0];
#pragma omp for schedule(guided)
    for (unsigned i = 0; i < n; i += 2)
      x[i] *= b[i + 1];
#pragma omp for schedule(runtime) reduction(+ : sum)
    for (int i = 0; i < n; ++i)
      sum += x[i] * b[i];
  }
  return sum;
}

static double collapsed(double *x, int n) {
  double out[3][N / 3], sum = 0;
#pragma omp parallel
  {
#pragma omp for collapse(2) schedule(static) nowait
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < n / 3; ++j)
        out[i][j] = x[i] * cos(x[i + j]);
#pragma omp for collapse(2) schedule(static) nowait reduction(+ : sum)
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < n / 3; ++j)
        sum += out[i][j] * out[i][j];
  }
  return sum;
}

typedef struct {
  double re, im;
} Pair;
#pragma omp declare reduction(                                                 \
        times:Pair : omp_out =                                                 \
            (Pair){omp_out.re * omp_in.re - omp_out.im * omp_in.im,            \
                       omp_out.re * omp_in.im + omp_out.im * omp_in.re})       \
    initializer(omp_priv = {1, 0})

static double reductions(double *x, int n) {
  double sum = x[0], product = x[1], least = x[2], most = -9, bins[3] = {x[3]};
  int count = 0;
  Pair z = {x[4], x[5]};
#pragma omp parallel for reduction(+ : sum, count, bins[ : 3])                 \
    reduction(* : product) reduction(min : least) reduction(max : most)        \
    reduction(times : z)
  for (int i = 0; i < n; ++i) {
    sum += x[i] * x[i];
    product *= x[i];
    least = fmin(least, 2 * x[i]);
    if (x[i] > most)
      most = x[i];
    bins[i % 3] += sin(x[i]);
    count += x[i] > 0;
    z = (Pair){z.re - z.im * x[i], z.im + z.re * x[i]};
  }
  return sum * count + product + least * most + bins[0] * bins[1] + bins[2] +
         0.01 * z.re;
}

static double clauses(double *x, int n) {
  double scale = x[0] * x[1], last = 0, both = x[2], own, table[2] = {x[3], 2};
  float narrow = 0.5f;
#pragma omp parallel for firstprivate(scale, narrow, table, both) private(own) \
    lastprivate(last, both)
  for (int i = 0; i < n; ++i) {
    own = x[i] * scale * narrow;
    last = own * table[i % 2];
    x[i] = last * own;
    if (i == n - 1)
      both *= own;
  }
  return last * both;
}

/// Steps in one region, whose barriers order the swaps.
static double steps(double *x, int n) {
  double *spare = malloc(n * sizeof(double));
#pragma omp parallel
  {
    double *u = x, *v = spare;
    for (int step = 0; step < 4; ++step) {
#pragma omp for
      for (int i = 0; i < n; ++i)
        v[i] = u[i] + 0.2 * u[i > 0 ? i - 1 : 0] * u[i < n - 1 ? i + 1 : i];
      double *old = u;
      u = v;
      v = old;
    }
  }
  double result = spare[n / 2];
  free(spare);
  return result;
}

NOINLINE static void orphan(double *y, const double *x, int n) {
#pragma omp for simd
  for (int i = 0; i < n; ++i)
    y[i] = x[i] * x[n - 1 - i];
}

NOINLINE static void meet(void) {
#pragma omp barrier
}

static double orphans(double *x, int n) {
  double y[N], z[N];
#pragma omp parallel
  {
    orphan(y, x, n);
    for (int i = omp_get_thread_num(); i < n; i += omp_get_num_threads())
      z[i] = y[i] * y[0];
    meet();
    orphan(x, z, n);
  }
  orphan(y, x, n);
  return y[3];
}

static double nested(double *x, int n) {
  double sum = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel for reduction(+ : sum) if (n > 4) num_threads(2)
  for (int i = 0; i < 3; ++i) {
    double inner = x[i];
#pragma omp parallel for reduction(* : inner) if (i != 1)
    for (int j = 0; j < n; ++j)
      inner *= 1 + 0.1 * x[j] * x[i];
    sum += inner * inner;
  }
  omp_set_max_active_levels(1);
  return sum;
}

/// Each thread has memory of its own, on the heap and in a shared block.
static double scratch(double *x, int n) {
  double sum = 0, *slices = malloc(omp_get_max_threads() * n * sizeof(double));
#pragma omp parallel reduction(+ : sum)
  {
    double *own = malloc(n * sizeof(double));
    double *slice = slices + omp_get_thread_num() * n;
#pragma omp for schedule(dynamic, 2)
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j)
        slice[j] = own[j] = x[j] - x[i];
#pragma omp simd reduction(+ : sum)
      for (int j = 0; j < n; ++j)
        sum += cos(own[j] * slice[n - 1 - j]);
    }
    free(own);
  }
  free(slices);
  return sum;
}

static double *behindGlobal, inGlobal[N];

static double globals(double *x, int n) {
  double sum = 0;
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; ++i)
      inGlobal[i] = behindGlobal[i] = x[i] * x[i];
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; ++i)
      sum += behindGlobal[n - 1 - i] * inGlobal[i / 2];
  }
  return sum;
}

int main(void) {
  behindGlobal = malloc(N * sizeof(double));
  CHECK_DERIVATIVES(schedules, N);
  CHECK_DERIVATIVES(collapsed, N);
  CHECK_DERIVATIVES(reductions, N);
  CHECK_DERIVATIVES(clauses, N);
  CHECK_DERIVATIVES(steps, N);
  CHECK_DERIVATIVES(orphans, N);
  CHECK_DERIVATIVES(nested, N);
  CHECK_DERIVATIVES(scratch, N);
  CHECK_DERIVATIVES(globals, N);
}
