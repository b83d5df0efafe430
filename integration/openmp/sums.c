// Arrays so large that threads really meet in their shadows, against the
// gradient of the same code compiled without its pragmas.
// RUN: %check-openmp %s O2,tsan,unplanned

#ifndef NAME

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { Side = 96, Size = Side * Side };

#define NAME(name) name##Serial
#define OMP(text)
#include "sums.c"
#undef NAME
#undef OMP
#define NAME(name) name
#define OMP(text) _Pragma(#text)
#include "sums.c"

static double x[2][Size], dx[2][Size];

static void reset(void) {
  for (int i = 0; i < Size; ++i) {
    x[0][i] = x[1][i] = sin(i);
    dx[0][i] = dx[1][i] = cos(i);
  }
}

static void compare(int line) {
  double error = 0, largest = 0;
  for (int i = 0; i < Size; ++i) {
    error += fabs(dx[0][i] - dx[1][i]) / Size;
    largest = fmax(largest, fabs(dx[1][i]));
  }
  expectNear(line, "the mean error", error / largest, 0, 1e-14);
}

#define COMPARE(f, ...)                                                        \
  for (int run = 0; run < 3; ++run) {                                          \
    reset();                                                                   \
    __enzyme_autodiff(f, x[0], dx[0], __VA_ARGS__);                            \
    __enzyme_autodiff(f##Serial, x[1], dx[1], __VA_ARGS__);                    \
    compare(__LINE__);                                                         \
  }

int main(void) {
  int side = opaqueInt(Side), size = opaqueInt(Size);
  COMPARE(stencil, side);
  COMPARE(line, size);
  COMPARE(columns, side);
  COMPARE(indirect, size);
  COMPARE(triangle, 2 * side);
  COMPARE(collapsed, side / 2);
  COMPARE(pointers, size);
  for (int gap = 0; gap < 2; ++gap)
    COMPARE(product, side - 1, gap);

  // The gradients are all ones, and the softmax.
  reset();
  memset(dx, 0, sizeof(dx));
  __enzyme_autodiff(sum, x[0], dx[0], size);
  __enzyme_autodiff(logSumExp, x[1], dx[1], size);
  double total = logSumExpSerial(x[1], size);
  for (int i = 0; i < Size; i += 97) {
    EXPECT(dx[0][i], 1);
    EXPECT(Size * dx[1][i], Size * exp(x[1][i] - total));
  }
}

#else

double NAME(sum)(double *x, int n) {
  double total = 0;
  OMP(omp parallel for reduction(+ : total))
  for (int i = 0; i < n; ++i)
    total += x[i];
  return total;
}

double NAME(logSumExp)(double *x, int n) {
  double most = -INFINITY, total = 0;
  OMP(omp parallel for reduction(max : most))
  for (int i = 0; i < n; ++i)
    most = fmax(most, x[i]);
  OMP(omp parallel for reduction(+ : total))
  for (int i = 0; i < n; ++i)
    total += exp(x[i] - most);
  return most + log(total);
}

/// Neighbouring rows go to different threads.
static void NAME(stencil)(double *u, int n) {
  double *v = calloc(n * n, sizeof(double)), *spare = v;
  for (int step = 0; step < 4; ++step) {
    OMP(omp parallel for schedule(static, 1))
    for (int i = 1; i < n - 1; ++i)
      for (int j = 0; j < n; ++j)
        v[i * n + j] = 0.3 * (u[(i - 1) * n + j] + u[(i + 1) * n + j]) +
                       0.3 * u[i * n + j] * u[i * n + (j + 1) % n];
    double *old = u;
    u = v;
    v = old;
  }
  free(spare);
}

/// One loop of several stretches, with a factor that all iterations read.
static double NAME(line)(double *x, int n) {
  double total = 0;
  OMP(omp parallel for reduction(+ : total))
  for (int i = 1; i < n - 1; ++i)
    total += x[0] * x[i - 1] * x[i + 1];
  return total;
}

static double NAME(columns)(double *x, int n) {
  double total = 0;
  OMP(omp parallel for reduction(+ : total) schedule(dynamic))
  for (int j = 1; j < n; ++j)
    for (int i = 0; i < n; ++i)
      total += x[i * n + j] * x[i * n + j - 1];
  return total;
}

static double NAME(indirect)(double *x, int n) {
  double total = 0;
  OMP(omp parallel for reduction(+ : total))
  for (int i = 0; i < n; ++i)
    total += x[i] * x[(int)(3 + 3 * x[i])];
  return total;
}

static double NAME(triangle)(double *x, int n) {
  double total = 0;
  OMP(omp parallel for reduction(+ : total) schedule(dynamic, 3))
  for (int i = 0; i < n; ++i)
    for (int j = i + 1; j < n; ++j)
      total += sin(x[3 * i] - x[3 * j]);
  return total;
}

/// What is written begins right after what is read, and is then read in place.
NOINLINE static void NAME(sweep)(double *v, const double *u, int n, int shift) {
  OMP(omp parallel for collapse(2))
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      v[i * n + j] = u[i * n + j] * u[i * n + j - (i > 0 ? shift : 0)];
}

static void NAME(collapsed)(double *x, int n) {
  NAME(sweep)(x + n * n, x, n, n);
  NAME(sweep)(x, x, n, 0);
}

static double NAME(pointers)(double *x, int n) {
  double total = 0, *places[5] = {x, x + 1, x + 9, x + n / 2, x + n - 1};
  OMP(omp parallel for reduction(+ : total))
  for (int i = 0; i < n; ++i)
    total += *places[i % 5] * x[i];
  return total;
}

/// Without a gap, the row that is written lies among the elements that all
/// threads read.
NOINLINE static void NAME(multiply)(double *y, const double *a, const double *v,
                                    int n, int stride) {
  OMP(omp parallel for schedule(guided))
  for (int i = 0; i < n; ++i) {
    double total = 0;
    for (int j = 0; j < n; ++j)
      total += a[i * n + j] * v[j * stride];
    y[i * stride] = total * total;
  }
}

static void NAME(product)(double *x, int n, int gap) {
  double *v = x + n * n - 1;
  NAME(multiply)(gap ? v + n + 1 : v + 1, x, gap ? v + 1 : v, n, 2 - gap);
}

#endif
