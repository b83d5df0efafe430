// RUN: clang -O2 -fpass-plugin=%plugin -I%S/../../include %s -lm -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=SINGULAR
// RUN: not --crash %t far 2>&1 | FileCheck %s --check-prefix=FAR

// SINGULAR: solver 'stay': the Jacobian of its residual is singular
// FAR: solver 'stay': its result is not a zero of its residual

#include <enzyme/fixed_point.h>

static void stay(double *x, size_t n, double a) {}

static void square(double *r, const double *x, size_t n, double a) {
  *r = *x * *x - a;
}

ENZYME_FIXED_POINT(solve, double, stay, square, (double a), (a))

static double root(double a, double guess) {
  solve(&guess, 1, a);
  return guess;
}

int main(int count, char **arguments) {
  double guess = count - 1;
  return __enzyme_autodiff(root, 4 * guess, enzyme_const, guess) > 0;
}
