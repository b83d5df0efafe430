// Regions in checkpointed loops, in split mode, and around a request.
// RUN: %check-openmp %s O0,O2,tsan

#include "check.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

void __enzyme_checkpoint(long);
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);
extern int enzyme_nofree;

enum { N = 10 };

static double relax(double *x, int n) {
  double *v = malloc(n * sizeof(double)), misfit = 0;
  for (int step = 0; step < 9; ++step) {
    __enzyme_checkpoint(3);
    double mean = 0;
#pragma omp parallel
    {
      double *own = malloc(2 * sizeof(double));
#pragma omp for reduction(+ : mean) schedule(dynamic)
      for (int i = 0; i < n; ++i) {
        own[i % 2] = x[(i + 1) % n];
        v[i] = 0.5 * x[i] + 0.4 * sin(own[i % 2]);
        mean += v[i] / n;
      }
#pragma omp for
      for (int i = 0; i < n; ++i) {
        x[i] = v[i] * (1 + 0.1 * mean);
#pragma omp atomic
        misfit += x[i] * x[i];
      }
      free(own);
    }
  }
  free(v);
  return misfit;
}

static double cubes(double *x, int n) {
  double total = 0, scale = x[0];
#pragma omp parallel for reduction(+ : total) schedule(dynamic)
  for (int i = 1; i < n; ++i)
    total += scale * x[i] * x[i] * x[i];
  return total;
}

static void expectCubes(const double *dx, double at) {
  EXPECT(dx[0], (N - 1) * at * at * at);
  for (int i = 1; i < N; ++i)
    EXPECT(dx[i], 3 * at * at * at);
}

/// The reverse gets the threads of the forward sweep, whatever is set by then.
static void checkSplit(void) {
  double x[N], dx[N] = {0};
  for (int i = 0; i < N; ++i)
    x[i] = 2;
  void *tape = __enzyme_augmentfwd(cubes, x, dx, N);
  int threads = omp_get_max_threads();
  omp_set_num_threads(threads + 1);
  omp_set_dynamic(1);
  omp_set_max_active_levels(0);
  x[3] = 0;
  __enzyme_reverse(cubes, enzyme_nofree, x, dx, N, 0.25, tape);
  __enzyme_reverse(cubes, x, dx, N, 0.75, tape);
  omp_set_max_active_levels(1);
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
  expectCubes(dx, 2);
}

static void checkRequestsOfThreads(int levels) {
  double x[4][N], dx[4][N] = {0};
  omp_set_max_active_levels(levels);
#pragma omp parallel for
  for (int sample = 0; sample < 4; ++sample) {
    for (int i = 0; i < N; ++i)
      x[sample][i] = sample;
    __enzyme_autodiff(cubes, x[sample], dx[sample], N);
  }
  for (int sample = 0; sample < 4; ++sample)
    expectCubes(dx[sample], sample);
}

/// A loop that is fused with its reverse.
static double batches(double *x, int n) {
  double total = 0;
  for (int batch = 2; batch <= n; ++batch)
    total += cubes(x, batch);
  return total;
}

int main(void) {
  CHECK_DERIVATIVES(relax, N);
  CHECK_DERIVATIVES(batches, N);
  checkSplit();
  checkRequestsOfThreads(1);
  // Now and then ThreadSanitizer is not told that a nested team has joined.
#if !__has_feature(thread_sanitizer)
  checkRequestsOfThreads(2);
#endif
}
