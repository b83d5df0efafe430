// The option that stops at the first derivative that is NaN or infinite.
// DEFINE: %{clang} = clang -fpass-plugin=%plugin -mllvm -enzyme-check-finite %s -lm
// RUN: %{clang} -O0 -g -o %t.0 && %{clang} -O2 -ffast-math -o %t.2
// RUN: %t.0 fine && %t.2 fine
// RUN: not --crash %t.0 reverse 2>&1 | FileCheck %s --check-prefixes=ROOT,REVERSE
// RUN: not --crash %t.2 reverse 2>&1 | FileCheck %s --check-prefixes=ROOT,REVERSE
// RUN: not --crash %t.0 tangent 2>&1 | FileCheck %s --check-prefixes=ROOT,FORWARD
// RUN: not --crash %t.2 tangent 2>&1 | FileCheck %s --check-prefixes=ROOT,FORWARD
// RUN: not --crash %t.2 memory 2>&1 | FileCheck %s --check-prefix=MEMORY
// RUN: not --crash %t.2 lanes 2>&1 | FileCheck %s --check-prefix=LANES
// RUN: not --crash %t.2 nested 2>&1 | FileCheck %s --check-prefix=NESTED
#include <math.h>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

static double length(double a, double b) {
  // ROOT: EnzymeMLIR: {{.*}}check-finite.c:[[@LINE+3]]:
  // REVERSE-SAME: the gradient of an operand of this operation is NaN or infinite
  // FORWARD-SAME: the tangent of this operation is NaN or infinite
  return sqrt(a * a + b * b);
}

static double path(const double *x, int n) {
  double total = 0;
  for (int i = 0; i + 3 < n; i += 2)
    // ROOT-NEXT: called from {{.*}}check-finite.c:[[@LINE+1]]
    total += length(x[i + 2] - x[i], x[i + 3] - x[i + 1]);
  return total;
}

static double square(const double *x) {
  // MEMORY: check-finite.c:[[@LINE+1]]: the gradient of the memory that is read here
  return *x * *x;
}

/// The infinite slope is on a path that is not taken.
static double guarded(double x) { return x > 0 ? sqrt(x) : 3 * x; }

typedef double Pair __attribute__((vector_size(16)));

static void roots(Pair *x) {
  // LANES: check-finite.c:[[@LINE+1]]: the gradient of an operand
  *x = __builtin_elementwise_sqrt(*x);
}

/// Its first derivative is finite at 0, and its second is not.
// NESTED: check-finite.c:[[@LINE+1]]: the tangent
static double kink(double x) { return pow(x, 1.5); }
static double slope(double x) { return __enzyme_autodiff(kink, x); }

int main(int argc, char **argv) {
  volatile double zero = 0, infinity = 1 / zero;
  double x[] = {0, 0, 3, 4, 3 + zero, 4}, dx[] = {0, 0, 0, 0, 1, 0};
  Pair pair = {1, zero}, seeds = {1, 1};
  switch (argv[argc - 1][0]) {
  case 'r':
    return __enzyme_autodiff(path, x, dx, 6);
  case 't':
    return __enzyme_fwddiff(path, x, dx, 6);
  case 'm':
    dx[2] = infinity;
    return __enzyme_autodiff(square, x + 2, dx + 2);
  case 'l':
    return __enzyme_autodiff(roots, &pair, &seeds);
  case 'n':
    return __enzyme_fwddiff(slope, zero, 1.0);
  default:
    __enzyme_autodiff(path, x, dx, 4);
    return fabs(dx[2] - 0.6) > 1e-12 || __enzyme_autodiff(guarded, zero) != 3 ||
           __enzyme_fwddiff(guarded, zero, 1.0) != 3 || slope(zero) != 0;
  }
}
