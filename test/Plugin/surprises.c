// Code whose derivative is unlikely to be what its author expects.
// RUN: clang -O2 -g -fpass-plugin=%plugin -c %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:

#include <math.h>
#include <stdlib.h>

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

static double factorial(double x) {
  static const double table[] = {1, 1, 2, 6};
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: this tests whether an active value is a whole number
  return floor(x) == x ? table[(int)x] : tgamma(x + 1);
}

static double grow(double **values) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: if this replaces the memory of argument 1
  *values = realloc(*values, 2 * sizeof(double));
  return (*values)[0] * 2;
}

static void produce(double x, double **result) {
  double *values = malloc(sizeof(double));
  *values = x * x;
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: if this replaces the memory of argument 2
  *result = values;
}

void requests(double **p, double **dp) {
  __enzyme_autodiff(factorial, 1.0);
  __enzyme_autodiff(grow, p, dp);
  __enzyme_autodiff(produce, 1.0, p, dp);
  __enzyme_fwddiff(grow, p, dp);
}
