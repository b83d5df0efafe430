// Loops that --autodiff-gather reshapes, at lengths from 0 up, and with the
// output apart from the input, touching it, overlapping it and on top of it.
// RUN: %check-c %s
#include "check.h"

#include <math.h>
#include <stdio.h>

enum { Longest = 37, Input = Longest + 8, Size = Input + 256 };

/// From the input to the output.
static int distance;

static void threePoints(int n, const double *u, double *v) {
  for (int i = 1; i < n - 1; ++i)
    v[i] = 0.3 * u[i] * (u[i + 1] - u[i - 1]) + 0.2 * u[i];
}

static void downwardWithGaps(int n, const double *u, double *v) {
  for (int i = n - 1; i >= 0; --i)
    v[i] += 0.2 * u[i - 3] * u[i] - 0.1 * u[i + 4];
}

static void pairs(int n, const double *u, double *v) {
  for (int i = 0; i < n / 2; ++i) {
    v[2 * i] = 0.3 * u[2 * i + 2] * u[2 * i + 1];
    v[2 * i + 1] += 0.3 * v[2 * i] * u[2 * i - 1] + 0.2 * u[2 * i];
  }
}

static void parameters(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i)
    v[i] = 0.4 * v[i] * u[0] + 0.1 * u[n - 1];
}

static void recurrence(int n, const double *u, double *v) {
  double last = u[0];
  for (int i = 0; i < n; ++i)
    v[i] = last = 0.3 * last * u[i + 1] + 0.2 * u[i];
}

static void scattered(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i)
    v[i] = 0.2 * u[i * i % 7] * u[i] + 0.3 * u[i + 1] * u[2];
}

static void dataDependent(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i)
    if (u[i] > 0.01)
      v[i] = 0.3 * u[i + 1] * u[i - 1] - 0.5;
}

static int clamp(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

static void clamped(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i)
    v[i] = 0.3 * u[clamp(i - 2, n)] * u[clamp(i + 1, n)] + 0.2 * u[i];
}

static void periodic(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i)
    v[i] = 0.3 * u[i == 0 ? n - 1 : i - 1] * u[(i + 2) % n] +
           0.2 * u[(i + n - 1) % n];
}

static void mirrored(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i)
    v[i] =
        0.3 * u[i < 2 ? 2 - i : i - 2] * u[i + 1 < n ? i + 1 : 2 * n - 3 - i];
}

static void padded(int n, const double *u, double *v) {
  for (int k = -n / 8; k <= n / 8; ++k)
    for (int i = 0; i < n / 2; ++i)
      if (2 * i + k >= 0 && 2 * i + k < n)
        v[i] += 0.02 * u[2 * i + k] * u[k];
}

static void wrapsAround(int n, const double *u, double *v) {
  for (unsigned i = 0; i < (unsigned)n; ++i)
    v[i] = 0.3 * (u + 128)[(signed char)(i + 120)] * u[(int)(i - 2u)];
}

static void rows(int n, const double *u, double *v) {
  int m = n / 3;
  for (int i = 0; i < 3; ++i)
    for (int j = 1; j < m - 1; ++j)
      v[i * m + j] = 0.2 * u[clamp(i - 1, 3) * m + j] * u[i * m + j - 1] +
                     0.2 * u[clamp(i + 1, 3) * m + j] * u[i * m + j + 1];
}

static void flatRows(int n, const double *u, double *v) {
  for (int i = 6; i < n - 6; ++i)
    v[i] = 0.2 * u[i - 6] * u[i + 1] + 0.2 * u[i + 6] * u[i];
}

static void flatGrid(int n, const double *u, double *v) {
  int m = n / 3;
  for (int i = 0; i < n; ++i)
    v[i] = 0.2 * u[i - m] * u[i + 1] + 0.2 * u[i + m] * u[i - 2];
}

static void productIn(int n, const double *u, double *v) {
  int m = n / 3, depth = n % 5;
  for (int j = 0; j < m; ++j) {
    double sum = u[j];
    for (int k = 0; k < depth; ++k)
      sum += 0.2 * u[k] * u[k * m + j];
    v[j] = 0.3 * sum;
  }
}

static void filterIn(int n, const double *u, double *v) {
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int k = 0; k < n / 4; ++k)
      sum += 0.1 * u[-k] * u[i + k];
    v[i] += sum;
  }
}

typedef void Kernel(int n, const double *u, double *v);

/// Loops are swapped only if their loads can be repeated, as from a local.
#define ON_A_COPY(name, kernel)                                                \
  static void name(int n, const double *u, double *v) {                        \
    double copy[Size], *x = (double *)u - Input;                               \
    int output = distance + Input;                                             \
    for (int i = 0; i < Size; ++i)                                             \
      copy[i] = 0.9 * x[i];                                                    \
    kernel(n, copy + Input, copy + output);                                    \
    for (int i = 0; i < Size; ++i)                                             \
      x[i] = 0.9 * copy[i];                                                    \
  }

ON_A_COPY(product, productIn)
ON_A_COPY(filter, filterIn)

typedef void Request(int n, double *u, double *du, double *v, double *dv);

static double start(int i) { return sin(1.7 * i + 0.3); }
static double weight(int i) { return 1.5 + cos(2.3 * i); }
static double direction(int i) { return 1.5 + sin(0.9 * i * i); }

static double weightedOutput(Kernel *kernel, int n, int output, double step) {
  double x[Size], sum = 0;
  for (int i = 0; i < Size; ++i)
    x[i] = start(i) + step * direction(i);
  kernel(n, x + Input, x + output);
  for (int i = 0; i < Size; ++i)
    sum += weight(i) * x[i];
  return sum;
}

/// Compares with a finite difference, in a direction that moves every input.
static void checkAt(Kernel *kernel, Request *request, int n, int output) {
  double x[Size], dx[Size], value = 0, slope = 0, step = 1e-6;
  for (int i = 0; i < Size; ++i)
    x[i] = start(i), dx[i] = weight(i);
  request(n, x + Input, dx + Input, x + output, dx + output);
  for (int i = 0; i < Size; ++i)
    value += weight(i) * x[i], slope += direction(i) * dx[i];
  double rise = weightedOutput(kernel, n, output, step) -
                weightedOutput(kernel, n, output, -step);
  EXPECT_NEAR(value, weightedOutput(kernel, n, output, 0), 1e-10);
  EXPECT_NEAR(slope, rise / (2 * step), 1e-8);
}

NOINLINE static void check(const char *name, Kernel *kernel, Request *request) {
  puts(name);
  for (int n = 0; n <= Longest; n += n < 12 ? 1 : Longest - 12)
    for (distance = -n - 5; distance <= n + 5; ++distance)
      checkAt(kernel, request, n, Input + distance);
}

#define DEFINE_CHECK(kernel)                                                   \
  static void kernel##Request(int n, double *u, double *du, double *v,         \
                              double *dv) {                                    \
    __enzyme_autodiff((void *)kernel, enzyme_const, n, enzyme_dup, u, du,      \
                      enzyme_dup, v, dv);                                      \
  }                                                                            \
  static void kernel##Check(void) { check(#kernel, kernel, kernel##Request); }

DEFINE_CHECK(threePoints)
DEFINE_CHECK(downwardWithGaps)
DEFINE_CHECK(pairs)
DEFINE_CHECK(parameters)
DEFINE_CHECK(recurrence)
DEFINE_CHECK(scattered)
DEFINE_CHECK(dataDependent)
DEFINE_CHECK(clamped)
DEFINE_CHECK(periodic)
DEFINE_CHECK(mirrored)
DEFINE_CHECK(padded)
DEFINE_CHECK(wrapsAround)
DEFINE_CHECK(rows)
DEFINE_CHECK(flatRows)
DEFINE_CHECK(flatGrid)
DEFINE_CHECK(product)
DEFINE_CHECK(filter)

int main(void) {
  threePointsCheck();
  downwardWithGapsCheck();
  pairsCheck();
  parametersCheck();
  recurrenceCheck();
  scatteredCheck();
  dataDependentCheck();
  clampedCheck();
  periodicCheck();
  mirroredCheck();
  paddedCheck();
  wrapsAroundCheck();
  rowsCheck();
  flatRowsCheck();
  flatGridCheck();
  productCheck();
  filterCheck();
}
