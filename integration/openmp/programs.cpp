// Whole kernels, and reads whose sums must not go the usual way.
// RUN: %check-openmp %s O2

#include "check.h"

#include <cmath>
#include <omp.h>

constexpr int size = 12;

static double shared;

static double dot(const double *a, const double *b, int n) {
#pragma omp single
  shared = 0;
#pragma omp for reduction(+ : shared)
  for (int i = 0; i < n; ++i)
    shared += a[i] * b[i];
  double result = shared;
#pragma omp barrier
  return result;
}

/// Only the functions that the region calls have constructs of their own.
static double conjugateGradients(double *x, int n) {
  double u[size] = {}, r[size], p[size], q[size];
  for (int i = 0; i < n; ++i)
    r[i] = p[i] = x[n - 1 - i];
#pragma omp parallel
  for (int step = 0; step < 3; ++step) {
    double old = dot(r, r, n);
#pragma omp for schedule(guided)
    for (int i = 0; i < n; ++i)
      q[i] = (4 + x[i]) * p[i] - p[(i + 1) % n] - p[(i + n - 1) % n];
    double length = old / dot(p, q, n);
#pragma omp for simd
    for (int i = 0; i < n; ++i) {
      u[i] += length * p[i];
      r[i] -= length * q[i];
    }
    double turn = dot(r, r, n) / old;
#pragma omp for
    for (int i = 0; i < n; ++i)
      p[i] = r[i] + turn * p[i];
  }
  return u[0] * u[5];
}

/// One pointer may lead to shared memory, but leads to the thread's own.
static double either(double *x, int n) {
  double total = 0;
#pragma omp parallel reduction(+ : total)
  {
    double own[8];
    const double *p = n > 3 ? own : x;
#pragma omp for
    for (int i = 0; i < n - 8; ++i) {
      for (int k = 0; k < 8; ++k)
        own[k] = x[i + k] * x[i];
      for (int k = 0; k < n % 5 + 3; ++k)
        total += p[k] * p[k + 1];
    }
  }
  return total;
}

/// The clause of a region that never forks says nothing of the next.
static double teamSizes(double *x, int) {
  double total = 0;
#pragma omp parallel num_threads(7) if (false)
  total += x[0];
#pragma omp parallel reduction(+ : total)
  total += x[0] * x[1];
  return total;
}

static double allocators(double *x, int n) {
  double total = 0, own[4];
#pragma omp parallel reduction(+ : total) private(own) allocate(own)
  {
    auto *block = (double *)omp_alloc(sizeof(own), omp_default_mem_alloc);
#pragma omp for
    for (int i = 0; i < n; ++i) {
      for (int k = 0; k < 4; ++k)
        block[k] = own[k] = x[i] * x[k];
      total += own[i % 4] * block[i % 3];
    }
    omp_free(block, omp_default_mem_alloc);
  }
  return total;
}

double cell, dcell;
void *__enzyme_shadow_global_cell[] = {&cell, &dcell};

NOINLINE static double pickCell(bool isWanted, double other) {
  return isWanted ? cell : other;
}

static double pick(bool isWanted, const double &value, double other) {
  return isWanted ? value : other;
}

static void guarded(double *x, int wanted) {
#pragma omp parallel for
  for (int i = 0; i < size; i += 2)
    x[i] = pickCell(i == wanted, pick(i + 1 == wanted, x[i + 1], x[i]));
}

/// What the source does not read may be another thread's, so not even a zero
/// may be added to its shadow. That would change the sign of this one.
static void checkGuarded() {
  double x[size] = {1, 1}, dx[size] = {1, -0.0};
  dcell = -0.0;
  __enzyme_autodiff((void *)guarded, x, dx, opaqueInt(-2));
  EXPECT(dx[0], 1);
  EXPECT(std::copysign(1, dx[1]), -1);
  EXPECT(std::copysign(1, dcell), -1);
}

int main() {
  CHECK_DERIVATIVES(conjugateGradients, size);
  CHECK_DERIVATIVES(either, size);
  CHECK_DERIVATIVES(teamSizes, 2);
  CHECK_DERIVATIVES(allocators, size);
  checkGuarded();
}
