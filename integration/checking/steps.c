// The check passes a right gradient at any scale, fails one that is 0.1% off,
// and says when it cannot tell. None of this needs the plugin.
// RUN: clang -std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror -O1 -fsanitize=address,undefined \
// RUN:   -fno-sanitize-recover=all -I%S/../../include %s -lm -o %t && %t
// RUN: clang -O2 -ffast-math -DFAST -I%S/../../include %s -lm -o %t && %t

#include <enzyme/check.h>
#include <math.h>

static const enzyme_check_options quiet = {.quiet = true};
static int failures;

static void expect(int line, double x, enzyme_check_result result,
                   enzyme_check_status status) {
  if (result.status == status)
    return;
  printf("line %d at %g: status %d, not %d: %.9g and %.9g +- %g\n", line, x,
         result.status, status, result.gradient, result.difference,
         result.uncertainty);
  ++failures;
}

#define EXPECT(type, at, value, slope, status)                                 \
  do {                                                                         \
    type x = (type)(at), dx = (type)(slope);                                   \
    expect(                                                                    \
        __LINE__, x,                                                           \
        ENZYME_COMPARE_GRADIENT_WITH(&quiet, value, ENZYME_GIVEN(&x, 1, &dx)), \
        ENZYME_CHECK_##status);                                                \
  } while (0)

#define SMOOTH(type, at, value, slope)                                         \
  EXPECT(type, at, value, slope, PASSED);                                      \
  EXPECT(type, at, value, 1.001 * (slope), WRONG);                             \
  EXPECT(type, at, value, 0, WRONG)

static void scales(void) {
  for (double at = 1.3e-100; at < 1e100; at *= 7.7e3) {
    SMOOTH(double, at, x * x * x, 3 * x * x);
    SMOOTH(double, -at, 1 / x, -1 / (x * x));
    SMOOTH(double, at, log(x), 1 / x);
    SMOOTH(double, at, sqrt(x), 0.5 / sqrt(x));
  }
  for (double at = 1.3e-40; at < 300; at *= 3.1) {
    SMOOTH(double, at, exp(x), exp(x));
    SMOOTH(double, -at, 1e6 + 3 * x, 3);
  }
  for (double at = 0.7; at < 1e7; at *= 2.3) {
    SMOOTH(double, at, sin(x), cos(x));
    SMOOTH(double, at + 0.5, exp(-(x - at) * (x - at)), -exp(-0.25));
  }
  for (double at = 1.3e-10; at < 1e10; at *= 3.7) {
    SMOOTH(float, at, x * x * x, 3.0 * x * x);
    SMOOTH(float, at, 1 / x, -1.0 / x / x);
  }
  for (double at = 1.3e-20; at < 20; at *= 3.1) {
    SMOOTH(float, at, expf(x), expf(x));
    EXPECT(double, at, (double)expf((float)x), exp(x), PASSED);
  }
  SMOOTH(double, 0, sin(1e5 * x), 1e5);
  SMOOTH(double, 0, 1 + sin(1e-4 * x), 1e-4);
  SMOOTH(double, 1 - 1e-7, asin(x), 1 / sqrt((1 - x) * (1 + x)));
}

static void zeros(void) {
  EXPECT(double, 0, x *x, 0, PASSED);
  EXPECT(double, 0, x * x * x, 0, PASSED);
  EXPECT(double, 1, (x - 1) * (x - 1) * exp(x), 1e-17, PASSED);
  EXPECT(double, 1, (x - 1) * (x - 1) * exp(x), 1e-4, WRONG);
  EXPECT(double, acos(-1), cos(x), -sin(x), PASSED);
  EXPECT(float, 0, 5 + cosf(x), 0, PASSED);
  EXPECT(double, 2, 7.0, 0, PASSED);
  EXPECT(double, 2, 7.0, 1e-3, WRONG);
  EXPECT(double, 2.5, floor(x), 0, PASSED);
  EXPECT(double, -1e-5, 1 + fmax(x, 0), 0, PASSED);
  EXPECT(double, 0.01, 1 + fmax(fabs(x) - 0.02, 0), 0, PASSED);
}

static void roughness(void) {
  SMOOTH(double, 1 + 1e-6, fabs(x - 1), 1);
  EXPECT(double, 0, fabs(x), 0, KINK);
  EXPECT(double, 0, fabs(x), 1, KINK);
  EXPECT(double, 1, fmax(x, 1) + x * x, 3, KINK);
  EXPECT(float, 0, fmaxf(x, 0), 0, KINK);
  EXPECT(double, 0, fabs(x), 50, WRONG);
  EXPECT(double, 2, floor(x), 0, KINK);
  EXPECT(double, 0, pow(x, 1.5), 0, UNRELIABLE);
  EXPECT(double, 1, x + rand() * 1e-12, 1, NOT_REPEATABLE);
#ifndef FAST
  EXPECT(double, 1, 1e14 + x, 1, UNRELIABLE);
  EXPECT(double, 1, x, NAN, NOT_FINITE);
  EXPECT(double, 1, x, INFINITY, NOT_FINITE);
  EXPECT(double, -1, log(x), -1, NOT_FINITE);
#endif
}

// The smallest steps vanish in an intermediate, and see only the other terms.
static void cancellation(void) {
#ifndef FAST
  double r = 6.371e6, mu = 3.986e14;
  EXPECT(double, 0.7, mu / r - mu / (r + x) - 9.82 * x,
         mu / (r + x) / (r + x) - 9.82, UNRELIABLE);
  EXPECT(double, 0.7, mu / r - mu / (r + x) - 9.82 * x, 1e-3, WRONG);
  EXPECT(double, 0.7, mu / r - mu / (r + x) - 9.82 * x, -9.82, UNRELIABLE);
  EXPECT(double, 1e-4, (exp(x) - 1 - x) / (x * x), 1.0 / 6 + x / 12,
         UNRELIABLE);
  EXPECT(double, 1e-3, (1 - cos(x)) / (x * x), -x / 12, UNRELIABLE);
  EXPECT(double, 1e-5, log(1 + x) / x, -0.5 + 2 * x / 3, UNRELIABLE);
  EXPECT(double, 0.7, (double)((float)(1000 + x) - 1000) * x + x, 2 * x + 1,
         UNRELIABLE);
  EXPECT(double, 0.7, (double)((float)(1000 + x) - 1000) * x + x, 3, WRONG);
#endif
}

#define EXPECT_ALL(value, status, ...)                                         \
  expect(__LINE__, 0,                                                          \
         ENZYME_COMPARE_GRADIENT_WITH(&quiet, value, __VA_ARGS__),             \
         ENZYME_CHECK_##status)

enum { size = 2000 };

static double sum(const double *x) {
  double total = 0;
  for (int i = 0; i < size; ++i)
    total += x[i];
  return total;
}

// Each of these gradients is wrong, where something else is far larger.
static void drowned(void) {
  EXPECT(double, 1, 1e20 + x, 0, UNRELIABLE);
  EXPECT(double, 1e10, 7.0, 1e300, WRONG);
  double huge[] = {1e17, 1}, tiny[] = {1e-12, 1};
  double tooSteep[] = {1, 50}, missing[] = {1, 0}, invented[] = {1e12, 1e-3};
  EXPECT_ALL(huge[0] + huge[1], UNRELIABLE, ENZYME_GIVEN(huge, 2, tooSteep));
  EXPECT_ALL(huge[0] + huge[1], UNRELIABLE, ENZYME_GIVEN(huge, 2, missing));
  EXPECT_ALL(log(tiny[0]), WRONG, ENZYME_GIVEN(tiny, 2, invented));

  static double x[size], dx[size];
  for (int i = 0; i < size; ++i) {
    x[i] = 1e10;
    dx[i] = 1;
  }
  dx[1001] = 1e300;
  EXPECT_ALL(sum(x), UNRELIABLE, ENZYME_GIVEN(x, size, dx));
  for (int i = 0; i < size; ++i)
    x[i] = i == 1001 ? 1e-9 : 1;
  dx[1001] = 5;
  EXPECT_ALL(sum(x), WRONG, ENZYME_GIVEN(x, size, dx));
}

static double withGradient(const double *x, double *dx) {
  *dx = 2 * *x;
  return *x * *x;
}

static void arrays(void) {
  double x[] = {3, 4}, dx[] = {5, 1};
  EXPECT_ALL(withGradient(x, dx), WRONG, ENZYME_GIVEN(x, 1, dx));
  dx[0] = 1;
  EXPECT_ALL(x[0] + x[1], PASSED, ENZYME_GIVEN(x, 2, dx),
             ENZYME_GIVEN(x + 1, 0, dx));
  EXPECT_ALL(7.0, INVALID, ENZYME_GIVEN(x, 1, NULL));
}

int main(void) {
  drowned();
  arrays();
  scales();
  zeros();
  roughness();
  cancellation();
  return failures != 0;
}
