// Code after a loop that must not move above it, or above a check.
// RUN: %check-c %s
#include "check.h"

#include <fenv.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

enum { refused = 7 };

static double checksInTheLoop(const double *x, int n, int divisor) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    if (x[i] > divisor)
      _exit(refused);
    sum += exp(x[i]);
  }
  return sum * (100 % divisor);
}

static double checksAfterTheLoop(const double *x, int n, int divisor) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += exp(x[i]);
  if (divisor == 0)
    _exit(refused);
  return sum * (100u % (unsigned)divisor);
}

static double checksBeforeASearch(const double *x, int n, int value) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    if (x[i] > value)
      _exit(refused);
    sum += exp(x[i]);
  }
  int steps = 0;
  for (; value != 1; ++steps)
    value = value % 2 ? 3 * value + 1 : value / 2;
  return sum * steps;
}

static int exitCodeOf(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

// `f` gives `factor` times the sum of exp(x[i]) for 8, and exits for 0.
#define EXPECT_CHECK(f, factor)                                                \
  do {                                                                         \
    double x[] = {0.5, 1}, dx[] = {0, 0};                                      \
    __enzyme_autodiff(f, x, dx, opaqueInt(2), opaqueInt(8));                   \
    EXPECT(dx[1], (factor) * exp(1));                                          \
    pid_t child = fork();                                                      \
    if (child == 0) {                                                          \
      alarm(5);                                                                \
      __enzyme_autodiff(f, x, dx, opaqueInt(2), opaqueInt(0));                 \
      _exit(dx[0] > 0);                                                        \
    }                                                                          \
    EXPECT(exitCodeOf(child), refused);                                        \
  } while (0)

static double roundsUp(const double *x, int n, double scale) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += exp(x[i]);
  fesetround(FE_UPWARD);
  return sum * rint(scale);
}

// Beside 1, `tiny` is lost unless it is rounded upwards.
static double addsUpwards(const double *x, int n, double tiny) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += exp(x[i]);
  fesetround(FE_UPWARD);
  return sum * (tiny / 3 + 1 > 1 ? 2 : 3);
}

// The slope at 0 divides by zero, but the function itself does not.
static double testsFlags(const double *restrict x, int n, int *restrict flags) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += sqrt(x[i]);
  *flags = fetestexcept(FE_DIVBYZERO);
  return sum;
}

int main(void) {
  EXPECT_CHECK(checksInTheLoop, 4);
  EXPECT_CHECK(checksAfterTheLoop, 4);
  EXPECT_CHECK(checksBeforeASearch, 3);

  double x[] = {0, 1}, dx[] = {0, 0};
  __enzyme_autodiff(roundsUp, x, dx, opaqueInt(2), enzyme_const, opaque(2.25));
  fesetround(FE_TONEAREST);
  EXPECT(dx[0], 3);

  dx[0] = 0;
  __enzyme_autodiff(addsUpwards, x, dx, opaqueInt(2), enzyme_const,
                    opaque(1e-20));
  fesetround(FE_TONEAREST);
#ifndef __FAST_MATH__
  EXPECT(dx[0], 2);
#endif

  int flags = -1;
  dx[1] = 0;
  feclearexcept(FE_ALL_EXCEPT);
  __enzyme_autodiff(testsFlags, x, dx, opaqueInt(2), enzyme_const, &flags);
  EXPECT(dx[1], 0.5);
#ifndef __FAST_MATH__
  EXPECT(flags, 0);
#endif
}
