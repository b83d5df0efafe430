// Variadic functions of the program's own.
// REQUIRES: x86
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

NOINLINE static double productOfList(int count, va_list factors) {
  double product = 1;
  while (count-- > 0)
    product *= va_arg(factors, double);
  return product;
}

static double productTwice(int count, ...) {
  va_list factors, again;
  va_start(factors, count);
  va_copy(again, factors);
  double result = productOfList(count, factors) + productOfList(2, again);
  va_end(again);
  va_end(factors);
  return result;
}

/// More than fit in registers.
static double many(double *x, int n) {
  return productTwice(10, x[0], x[1], 2.0, x[2], x[0], x[1], x[2], 0.5, x[0],
                      x[0] + 1);
}

struct Large {
  double values[3];
};

static void scaleInto(int unused, ...) {
  va_list arguments;
  va_start(arguments, unused);
  int index = va_arg(arguments, int);
  double *result = va_arg(arguments, double *);
  struct Large large = va_arg(arguments, struct Large);
  *result = large.values[index] * va_arg(arguments, double);
  va_end(arguments);
}

static double mixed(double *x, int n) {
  scaleInto(0, n - 1, x, (struct Large){{x[0], x[1], x[2] * x[1]}}, x[0]);
  return x[0] * x[1];
}

char lastMessage[64];
double lastValue;

static void report(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(lastMessage, sizeof(lastMessage), format, arguments);
  va_end(arguments);
}

static double logged(double x) {
  lastValue = x * x;
  report("%d %s %Lg %g", 1, "two", (long double)x, lastValue);
  return lastValue * x;
}

int main(void) {
  CHECK_DERIVATIVES(many, 3);
  CHECK_DERIVATIVES(mixed, 3);
  EXPECT_SLOPE(logged, 3, 27);
  EXPECT(strcmp(lastMessage, "1 two 3 9"), 0);
}
