// The check of a user's own functions, in C, and the faults that it finds.
// DEFINE: %{build} = clang -fpass-plugin=%plugin -I%S/../../include -I%S/Inputs %s -lm -o %t
// RUN: %{build} -O0 -std=c99 -pedantic -Wall -Wextra -Werror -fsanitize=address && %t 2>&1 | FileCheck %s
// RUN: %{build} -O2 && %t 2>&1 | FileCheck %s

#include "require.h"

#include <enzyme/check.h>
#include <enzyme/enzyme.h>
#include <math.h>

static double mixed(float a, const double *x, int n, double b, float *w,
                    const double *table, float c) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += sin(a * x[i]) * w[i % 2] + b * table[i] * x[i];
  return sum * c;
}

static double destroys(double *x, int n) {
  for (int i = 1; i < n; ++i)
    x[i] *= x[i - 1];
  return x[n - 1];
}

static void squares(const double *x, double *y, int n) {
  for (int i = 0; i < n; ++i)
    y[i] = x[i] * x[n - 1 - i];
}

static void normalize(double *x, int n) {
  double norm = 0;
  for (int i = 0; i < n; ++i)
    norm += x[i] * x[i];
  for (int i = 0; i < n; ++i)
    x[i] /= sqrt(norm);
}

static double noisy(double x, unsigned *state) {
  *state = *state * 1664525 + 1013904223;
  return x * x * (*state >> 16);
}

static void rightOnes(void) {
  double x[] = {0.5, -1.5, 2.5}, y[] = {1.25, 2.25, 1.25};
  const double table[] = {1, 2, 3};
  float w[] = {0.25F, 4};
  int evaluations = 0;
  // CHECK: gradient check of mixed passed, to a relative error of
  // CHECK-NEXT: worst: argument
  // CHECK-NEXT: compared 8 of 8 entries
  REQUIRE(ENZYME_CHECK_GRADIENT(mixed, ENZYME_FLOAT(0.5), ENZYME_INPUT(x, 3),
                                ENZYME_CONST(3), ENZYME_DOUBLE(++evaluations),
                                ENZYME_INPUT(w, 2), ENZYME_CONST(table),
                                ENZYME_FLOAT(3))
              .passed);
  REQUIRE(evaluations == 1);
  REQUIRE(ENZYME_CHECK_GRADIENT(
              mixed, ENZYME_FLOAT(0.5), ENZYME_INPUT(x, 3), ENZYME_CONST(3),
              ENZYME_DOUBLE((int[]){1, 2}[1]), ENZYME_INPUT(w, 2),
              ENZYME_CONST((double[]){1, 2, 3}), ENZYME_FLOAT(3))
              .passed);
  REQUIRE(ENZYME_CHECK_GRADIENT(destroys, ENZYME_INPUT(x, 3), ENZYME_CONST(3))
              .passed);
  REQUIRE(ENZYME_CHECK_GRADIENT(squares, ENZYME_INPUT(x, 3),
                                ENZYME_OUTPUT(y, 3), ENZYME_CONST(3))
              .passed);
  REQUIRE(ENZYME_CHECK_GRADIENT(squares, ENZYME_INPUT(x, 3),
                                ENZYME_OUTPUT(x, 3), ENZYME_CONST(3))
              .passed);
  REQUIRE(ENZYME_CHECK_GRADIENT(normalize, ENZYME_INOUT(x, 3), ENZYME_CONST(3))
              .passed);
  REQUIRE(x[0] == 0.5 && x[1] == -1.5 && x[2] == 2.5 && y[1] == 2.25);

  unsigned state = 7;
  REQUIRE(
      ENZYME_CHECK_GRADIENT(noisy, ENZYME_DOUBLE(2), ENZYME_STATE(&state, 1))
          .passed);
  REQUIRE(state == 7);
  // CHECK: gradient check of noisy is INCONCLUSIVE: the function gives different results
  REQUIRE(ENZYME_CHECK_GRADIENT(noisy, ENZYME_DOUBLE(2), ENZYME_CONST(&state))
              .status == ENZYME_CHECK_NOT_REPEATABLE);
  // CHECK: FAILED: the function returns no float, and no argument is marked as an output
  REQUIRE(!ENZYME_CHECK_GRADIENT(normalize, ENZYME_INPUT(x, 3), ENZYME_CONST(3))
               .passed);
  // CHECK: FAILED: two arguments overlap
  REQUIRE(!ENZYME_CHECK_GRADIENT(squares, ENZYME_INPUT(x, 2),
                                 ENZYME_OUTPUT(x + 1, 2), ENZYME_CONST(2))
               .passed);
  // CHECK: FAILED: an array is null, or has a negative length
  REQUIRE(!ENZYME_CHECK_GRADIENT(destroys, ENZYME_INPUT(x, -1), ENZYME_CONST(3))
               .passed);
}

static double cube(double x) { return x * x * x; }
static double cubeReverse(double x, double seed) {
  return 3.003 * x * x * seed;
}
static double cubeForward(double x) { return x * x * x; }
ENZYME_REGISTER_GRADIENT(cube, cubeForward, cubeReverse);

ENZYME_INACTIVE static double weight(double x) { return 1 + x * x; }

static double wrongRule(double k, const double *x) {
  return k * x[0] + cube(x[1]) + x[2];
}

static void wrongMark(const double *x, double *y) {
  y[0] = x[0] * x[1];
  y[1] = weight(x[2]);
}

static double root(const double *x) { return x[0] + sqrt(x[1] - 2); }

static void wrongOnes(void) {
  double x[] = {1, 2, 3}, y[] = {2, 10};
  // CHECK: gradient check of wrongRule FAILED: the gradient is wrong
  // CHECK-NEXT: worst: argument 2 (x), index 1: gradient 12.012, finite difference 12 +-
  // CHECK-NEXT: compared 4 of 4 entries: 1 wrong, 0 unreliable
  enzyme_check_result result =
      ENZYME_CHECK_GRADIENT(wrongRule, ENZYME_DOUBLE(2), ENZYME_INPUT(x, 3));
  REQUIRE(!result.passed && result.argument == 2 && result.index == 1);
  // CHECK: gradient check of wrongMark FAILED: the gradient is wrong
  // CHECK-NEXT: worst: argument 1 (x), index 2: gradient 0, finite difference
  ENZYME_CHECK_GRADIENT(wrongMark, ENZYME_INPUT(x, 3), ENZYME_OUTPUT(y, 2));
  // CHECK: gradient check of root FAILED: the gradient is not finite
  // CHECK-NEXT: worst: argument 1 (x), index 1: gradient inf
  ENZYME_CHECK_GRADIENT(root, ENZYME_INPUT(x, 2));
}

enum { size = 5000 };

static double energy(const double *x) {
  double sum = 0;
  for (int i = 0; i < size; ++i)
    sum += x[i] * x[i] * x[i];
  return sum;
}

static void largeOnes(void) {
  static double x[size], dx[size];
  for (int i = 0; i < size; ++i) {
    x[i] = 2 + sin(i);
    dx[i] = 3 * x[i] * x[i];
  }
  enzyme_check_options options = {.entries = 10};
  // CHECK: gradient check of energy(x) passed
  // CHECK: compared 10 of 5000 entries and 2 random directions
  enzyme_check_result result = ENZYME_COMPARE_GRADIENT_WITH(
      &options, energy(x), ENZYME_GIVEN(x, size, dx));
  REQUIRE(result.passed && result.runs < 100);
  // No sample hits this entry, so a direction must lead to it.
  dx[3217] *= 1.001;
  // CHECK: worst: argument 1 (x), index 3217:
  ENZYME_COMPARE_GRADIENT_WITH(&options, energy(x), ENZYME_GIVEN(x, size, dx));
}

int main(void) {
  rightOnes();
  wrongOnes();
  largeOnes();
}
