// A function pointer that is passed down as an argument.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double midpointRule(double (*f)(double), double from, double to, int n) {
  double width = (to - from) / n, total = 0;
  for (int i = 0; i < n; ++i)
    total += f(from + (i + 0.5) * width) * width;
  return total;
}

static double bell(double x) { return exp(-x * x); }

static double area(double *x, int n) {
  return midpointRule(bell, x[0], x[1], 5 * n);
}

int main(void) { CHECK_DERIVATIVES(area, 2); }
